#include "model/price.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/gpu.h"
#include "model/money.h"
#include "model/names.h"

static int compare_names(const void *name, const void *item) {
    return strcasecmp(name, *(const char *const *)item);
}

static bool names_node(const price *p, const char *name) {
    EACH(pattern, p->node_patterns)
        if (fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return p->node_names.count &&
           bsearch(name, p->node_names.items, p->node_names.count, sizeof name, compare_names);
}

static bool has_nodes(const price *p) {
    return p->node_names.count || p->node_patterns.count;
}

bool price_names_node(const price *p, const char *node) {
    char short_name[256];
    span shortened = names_shorten(node);
    snprintf(short_name, sizeof short_name, "%.*s", (int)shortened.size, shortened.at);
    return names_node(p, node) || names_node(p, short_name);
}

static bool fits_name(const char *wanted, const char *own) {
    return !wanted || span_is_caseless(span_of(own), wanted);
}

static bool fits_place(const price *p, const price_terms *terms) {
    bool has_cluster = span_of(terms->cluster).size;
    if (!fits_name(p->partition, terms->partition) || !fits_name(p->qos, terms->qos) ||
        !fits_name(p->instance_type, terms->instance_type))
        return false;
    if (!fits_name(p->cluster, terms->cluster) && (has_cluster || !p->is_of_own_cluster))
        return false;
    return !has_nodes(p) || (terms->node && price_names_node(p, terms->node));
}

static int count_columns(const price *p) {
    if (!p->is_dated)
        return -1;
    return !!p->model + !!p->partition + !!p->qos + !!p->cluster + !!p->instance_type + has_nodes(p);
}

/* The most columns win, then the latest day, then the most words of the model, then the last line. */
static maybe best_of(price_array prices, const price_terms *terms, double at) {
    const price *best = NULL;
    int most_words = 0;
    EACH(p, prices) {
        int order = best ? count_columns(p) - count_columns(best) : 1;
        order = order ? order : COMPARE(p->from, best->from);
        int words = order < 0 || (p->is_dated && p->from > at) ? -1 : gpu_model_words(p->model, terms->model);
        if (words >= (order ? 0 : most_words) && fits_place(p, terms)) {
            best = p;
            most_words = words;
        }
    }
    return best ? known(best->hourly) : UNKNOWN;
}

/* What had no price when its month was closed takes the first that it was given afterwards. */
static maybe price_at(const price_list *list, const price_terms *terms, double at) {
    bool is_closed = false;
    EACH(closed, list->closed) {
        is_closed |= at >= closed->when.start && at < closed->when.end;
        maybe found = is_closed && text_equal(closed->currency, list->currency)
                          ? best_of(closed->prices, terms, at)
                          : UNKNOWN;
        if (found.known)
            return found;
    }
    return best_of(list->prices, terms, at);
}

static size_t count_changes_up_to(const price_list *list, double at) {
    size_t count = list->changes.count;
    while (count && list->changes.items[count - 1] > at)
        count--;
    return count;
}

double price_list_next_change(const price_list *list, double at) {
    size_t past = count_changes_up_to(list, at);
    return past < list->changes.count ? list->changes.items[past] : INFINITY;
}

void price_terms_set_run(price_terms *terms, const char *partition, const char *qos) {
    if (text_equal(terms->partition, partition) && text_equal(terms->qos, qos))
        return;
    terms->partition = partition;
    terms->qos = qos;
    terms->valid = (period){0};
}

void price_apply(const price_list *list, price_terms *terms, period when, tally *t) {
    double held = t->gpu_seconds[TIME_HELD].value, idle = t->gpu_seconds[TIME_IDLE].value, at = when.start;
    t->cost = t->idle_cost = UNKNOWN;
    t->unpriced_gpu_seconds = known(0);
    /* Time that was never read may have been idle or not. */
    bool is_read = fabs(held - t->gpu_seconds[TIME_UNOBSERVED].value) > 1e-6 || idle != 0;
    do {
        if (!(at >= terms->valid.start && at < terms->valid.end)) {
            terms->hourly = price_at(list, terms, at);
            terms->valid = (period){at, price_list_next_change(list, at)};
        }
        maybe hourly = terms->hourly;
        double part =
            when.end > when.start ? (fmin(when.end, terms->valid.end) - at) / (when.end - when.start) : 1;
        maybe_add(&t->cost, (maybe){part * held * hourly.value / 3600, hourly.known});
        maybe_add(&t->idle_cost, (maybe){part * idle * hourly.value / 3600, hourly.known && is_read});
        t->unpriced_gpu_seconds.value += hourly.known ? 0 : part * held;
        at = terms->valid.end;
    } while (at < when.end);
}

price_list *price_list_new(const char *currency) {
    price_list *list = memory_new(sizeof *list);
    char *own = currency ? arena_copy(&list->memory, span_trim(span_of(currency))) : NULL;
    for (char *c = own; own && strlen(own) == 3 && *c; c++)
        *c = (char)toupper((unsigned char)*c);
    list->currency = own;
    list->holders = 1;
    return list;
}

static void note_change(price_list *list, double at) {
    size_t place = count_changes_up_to(list, at);
    if (place && list->changes.items && list->changes.items[place - 1] == at)
        return;
    ARRAY_ADD(&list->memory, list->changes, at);
    double *there = list->changes.items + place;
    memmove(there + 1, there, (list->changes.count - 1 - place) * sizeof at);
    *there = at;
}

static void note_price(price_list *list, const price *p) {
    if (p->is_dated)
        note_change(list, p->from);
    list->depends_on_nodes |= has_nodes(p);
    list->depends_on_clusters |= p->cluster != NULL;
}

price_list *price_list_reopen(const price_list *other) {
    const price_list *base = price_list_hold(other->base ? other->base : other);
    price_list *list = memory_new(sizeof *list);
    *list = (price_list){.prices = base->prices,
                         .currency = base->currency,
                         .kilowatt_hour_price = base->kilowatt_hour_price,
                         .kilowatt_hour_grams = base->kilowatt_hour_grams,
                         .budgets = base->budgets,
                         .base = base,
                         .holders = 1};
    EACH(p, list->prices)
        note_price(list, p);
    return list;
}

static int caseless_order(const void *a, const void *b) {
    return compare_names(*(const char *const *)a, b);
}

void price_list_add_dated(price_list *list, price dated) {
    dated.is_dated = true;
    ARRAY_SORT(dated.node_names, caseless_order);
    ARRAY_ADD(&list->memory, list->prices, dated);
    note_price(list, &dated);
}

void price_list_add_closed(price_list *list, closed_month closed) {
    ARRAY_ADD(&list->memory, list->closed, closed);
    note_change(list, closed.when.start);
    note_change(list, closed.when.end);
    EACH(p, closed.prices)
        note_price(list, p);
}

const price_list *price_list_hold(const price_list *list) {
    ((price_list *)list)->holders++;
    return list;
}

void price_list_release(const price_list *list) {
    for (price_list *own = (price_list *)list, *base; own && --own->holders == 0; own = base) {
        base = (price_list *)own->base;
        arena_free(&own->memory);
        free(own);
    }
}

const closed_month *price_list_closed(const price_list *list, int month) {
    EACH(closed, list->closed)
        if (closed->month == month)
            return closed;
    return NULL;
}

period price_list_month(const price_list *list, int month) {
    const closed_month *own = price_list_closed(list, month), *before = price_list_closed(list, month - 1),
                       *after = price_list_closed(list, month + 1);
    period usual = calendar_month(month);
    return own ? own->when
               : (period){before ? before->when.end : usual.start, after ? after->when.start : usual.end};
}

maybe price_list_budget(const price_list *list, const char *group) {
    maybe own = UNKNOWN, usual = UNKNOWN;
    EACH(b, list->budgets) {
        own = text_equal(b->group, group) ? known(b->amount) : own;
        usual = text_equal(b->group, "*") ? known(b->amount) : usual;
    }
    return maybe_or(own, usual);
}

/* Of `NAME=AMOUNT`. An amount alone is for `*`, if nothing came before it; else it is half of a decimal
 * comma. */
static bool read_entry(price_list *list, span entry, bool is_first, span *name, maybe *amount, error *err) {
    *name = span_of(is_first ? "*" : "");
    if (span_has(entry, "="))
        span_next(&entry, '=', name);
    *name = span_trim(*name);
    entry = span_trim(entry);
    span_drop_suffix(&entry, "/h");
    if (!money_take_currency(&list->memory, &entry, &list->currency, err))
        return false;
    double number = 0;
    *amount =
        name->size && span_number(entry, &number) && number >= 0 && number < 1e12 ? known(number) : UNKNOWN;
    return true;
}

bool price_list_add(price_list *list, span text, error *err) {
    maybe hourly = UNKNOWN;
    for (span entry, model; span_next(&text, ',', &entry);) {
        if (!(entry = span_trim(entry)).size)
            continue;
        if (!read_entry(list, entry, !list->prices.count, &model, &hourly, err))
            return false;
        const char *words = arena_text(&list->memory, model);
        if (!hourly.known || (!span_is(model, "*") && gpu_model_words(words, words) < 1))
            return error_set(
                err, "'%.*s' is not a price; write MODEL=PRICE with a decimal point, as in 'H100=3.50,*=1'",
                SPAN_SHOWN(entry));
        EACH(earlier, list->prices)
            if (!earlier->is_dated && span_is_caseless(model, earlier->model) &&
                earlier->hourly != hourly.value)
                return error_set(err, "'%.*s' has two prices, %g and %g; remove one", SPAN_SHOWN(model),
                                 earlier->hourly, hourly.value);
        ARRAY_ADD(&list->memory, list->prices, ((price){.model = words, .hourly = hourly.value}));
    }
    return true;
}

bool price_list_add_budgets(price_list *list, span text, error *err) {
    maybe amount = UNKNOWN;
    for (span entry, group; span_next(&text, ',', &entry);) {
        if (!(entry = span_trim(entry)).size)
            continue;
        if (!read_entry(list, entry, !list->budgets.count, &group, &amount, err))
            return false;
        if (!amount.known)
            return error_set(err,
                             "'%.*s' is not a budget; write GROUP=AMOUNT with no comma in the amount, as in "
                             "'vision=5000,*=1000'",
                             SPAN_SHOWN(entry));
        EACH(earlier, list->budgets)
            if (span_is(group, earlier->group) && earlier->amount != amount.value)
                return error_set(err, "'%.*s' has two budgets, %.15g and %.15g; remove one",
                                 SPAN_SHOWN(group), earlier->amount, amount.value);
        ARRAY_ADD(&list->memory, list->budgets, ((budget){arena_text(&list->memory, group), amount.value}));
    }
    return true;
}
