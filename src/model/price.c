#include "model/price.h"

#include <ctype.h>

#include "base/text.h"
#include <stdlib.h>

static span next_word(span *rest) {
    while (rest->size && !isalnum((unsigned char)rest->at[0]))
        *rest = span_from(*rest, 1);
    span word = {rest->at, 0};
    while (word.size < rest->size && isalnum((unsigned char)word.at[word.size]))
        word.size++;
    *rest = span_from(*rest, word.size);
    return word;
}

static bool has_word(const char *model, span wanted) {
    for (span rest = span_of(model), word; (word = next_word(&rest)).size;)
        if (word.size == wanted.size && strncasecmp(word.at, wanted.at, word.size) == 0)
            return true;
    return false;
}

/* Of the prices whose words are all in the model's name, the one with the most. */
static maybe price_of(const price_list *list, const char *model) {
    maybe found = UNKNOWN;
    int most = 0;
    EACH(p, list->prices) {
        int words = 0;
        for (span rest = span_of(p->words), word; words >= 0 && (word = next_word(&rest)).size;)
            words = has_word(model, word) ? words + 1 : -1;
        if (words >= most) {
            most = words;
            found = known(p->hourly);
        }
    }
    return found;
}

void price_apply(const price_list *list, price_terms *terms, tally *t) {
    if (!terms->is_looked_up)
        terms->hourly = price_of(list, terms->model);
    terms->is_looked_up = true;
    maybe hourly = terms->hourly;
    t->cost = (maybe){t->gpu_seconds[TIME_HELD].value * hourly.value / 3600, hourly.known};
    t->idle_cost = (maybe){t->gpu_seconds[TIME_IDLE].value * hourly.value / 3600, hourly.known};
}

price_list *price_list_new(const char *currency) {
    price_list *list = memory_new(sizeof *list);
    list->currency = arena_string(&list->memory, currency);
    list->holders = 1;
    return list;
}

const price_list *price_list_hold(const price_list *list) {
    ((price_list *)list)->holders++;
    return list;
}

void price_list_release(const price_list *list) {
    price_list *own = (price_list *)list;
    if (!own || --own->holders > 0)
        return;
    arena_free(&own->memory);
    free(own);
}

static bool take_currency(price_list *list, span *amount, error *err) {
    static const char *const signs[][2] = {{"$", "USD"},   {"€", "EUR"},   {"£", "GBP"},   {"₹", "INR"},
                                           {"USD", "USD"}, {"EUR", "EUR"}, {"GBP", "GBP"}, {"CHF", "CHF"},
                                           {"JPY", "JPY"}, {"CNY", "CNY"}};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (!span_drop_prefix(amount, signs[i][0]) && !span_drop_suffix(amount, signs[i][0]))
            continue;
        bool other_dollar = i == 0 && span_ends(span_of(list->currency), "D");
        if (list->currency && !text_equal(list->currency, signs[i][1]) && !other_dollar)
            return error_set(err, "prices are in both %s and %s; use one currency", list->currency,
                             signs[i][1]);
        list->currency = text_or(list->currency, signs[i][1]);
    }
    return true;
}

bool price_list_add(price_list *list, span text, error *err) {
    arena *a = &list->memory;
    for (span entry, model; span_next(&text, ',', &entry);) {
        span amount = entry = span_trim(entry);
        double hourly = 0;
        if (!entry.size)
            continue;
        if (span_has(entry, "="))
            span_next(&amount, '=', &model);
        else
            model = span_of(list->prices.count ? "" : "*");
        amount = span_trim(amount);
        span_drop_suffix(&amount, "/h");
        if (!take_currency(list, &amount, err))
            return false;
        model = span_trim(model);
        span words = model;
        if ((!span_is(model, "*") && !next_word(&words).size) || !span_number(span_trim(amount), &hourly) ||
            !(hourly >= 0 && hourly < 1e9))
            return error_set(
                err, "'%.*s' is not a price; write MODEL=PRICE with a decimal point, as in 'H100=3.50,*=1'",
                SPAN_SHOWN(entry));
        ARRAY_ADD(a, list->prices, ((price){arena_text(a, model), hourly}));
    }
    return true;
}
