#include "model/money.h"

#include <math.h>

#include "base/buffer.h"
#include "base/text.h"
#include "model/currency.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* A sign, and the currencies that it may mean. Alone it means the first. */
static const char *const signs[][2] = {
    {"US$", "USD"},   {"R$", "BRL"},     {"$", "USD CAD AUD NZD SGD HKD TWD MXN CLP COP ARS"},
    {"€", "EUR"},     {"£", "GBP"},      {"₹", "INR"},
    {"¥", "JPY CNY"}, {"￥", "JPY CNY"}, {"₩", "KRW"},
    {"₪", "ILS"},     {"zł", "PLN"},     {"Kč", "CZK"}};

/* Three letters are a currency only if they are a national one or the one in use, and not `hrs`. */
static const char *take_meanings(arena *a, span *amount, const char *in_use) {
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (span_drop_prefix(amount, signs[i][0]) || span_drop_suffix(amount, signs[i][0]))
            return signs[i][1];
    for (int at_end = 0; at_end < 2 && amount->size >= 3; at_end++) {
        span code = {at_end ? amount->at + amount->size - 3 : amount->at, 3},
             rest = {at_end ? amount->at : amount->at + 3, amount->size - 3};
        if (span_only(code, LETTERS) && (!rest.size || span_only(rest, DIGITS " .,'"))) {
            char *capitals = arena_copy(a, code);
            for (char *c = capitals; *c; c++)
                *c = (char)(*c & ~0x20);
            if (!currency_is_national(capitals) && !text_equal(capitals, in_use))
                continue;
            *amount = rest;
            return capitals;
        }
    }
    return NULL;
}

bool money_take_currency(arena *a, span *amount, const char **currency, error *err) {
    *amount = span_trim(*amount);
    const char *meanings = take_meanings(a, amount, *currency);
    *amount = span_trim(*amount);
    if (meanings && !*currency)
        *currency = arena_copy(a, (span){meanings, 3});
    bool is_dollar = meanings == signs[2][1] && span_ends(span_of(*currency), "D");
    return !meanings || is_dollar || span_has(span_of(meanings), *currency) ||
           error_set(err, "prices are in both %s and %.3s; use one currency", *currency, meanings);
}

static bool is_in_thousands(span whole, const char *marks) {
    size_t first = span_before_first(whole, marks).size;
    for (size_t i = 0; i < whole.size; i++)
        if (!strchr(i < first || (i - first) % 4 ? DIGITS : marks, whole.at[i]))
            return false;
    return first == whole.size || (first >= 1 && first <= 3 && (whole.size - first) % 4 == 0);
}

/* As a spreadsheet writes it: 3.50E+00, or 3,50E+00. One digit comes before the mark, so it is no thousand.
 */
static bool parse_scientific(span text, double *amount) {
    AUTO_BUFFER buffer plain = {0};
    if (span_before_first(text, "eE").size == text.size || !span_only(text, DIGITS ".,eE+-") ||
        span_before_first(text, ".,eE").size != 1)
        return false;
    for (size_t i = 0; i < text.size; i++)
        buffer_add_char(&plain, (char)(text.at[i] == ',' ? '.' : text.at[i]));
    return span_number(buffer_span(&plain), amount) && *amount < 1e12;
}

bool money_parse(span text, char usual_mark, double *amount, error *err) {
    if (parse_scientific(text, amount))
        return true;
    AUTO_BUFFER buffer plain = {0};
    span decimals = span_after_last(text, ".,"), whole = text;
    char mark = '\0';
    if (decimals.size < text.size) {
        whole.size -= decimals.size + 1;
        mark = text.at[whole.size];
    }
    if (mark && mark != usual_mark && decimals.size == 3 && whole.size <= 3 && span_only(whole, DIGITS) &&
        whole.at[0] != '0')
        return error_set(err, "'%.*s' is ambiguous; write %.*s%.*s or %.*s%c%.*s", SPAN_SHOWN(text),
                         SPAN_SHOWN(whole), SPAN_SHOWN(decimals), SPAN_SHOWN(whole), usual_mark,
                         SPAN_SHOWN(decimals));
    for (size_t i = 0; i < text.size; i++)
        if (i == whole.size || strchr(DIGITS, text.at[i]))
            buffer_add_char(&plain, (char)(i == whole.size ? '.' : text.at[i]));
    return (span_only(text, DIGITS " .,'") && (!mark || span_only(decimals, DIGITS)) &&
            is_in_thousands(whole, mark == '.' ? " ,'"
                                   : mark      ? " .'"
                                               : " '") &&
            span_number(buffer_span(&plain), amount) && *amount < 1e12) ||
           error_set(err, "'%.*s' is not an amount; write one from 0 up, such as 3.50", SPAN_SHOWN(text));
}

/* From ISO 4217. */
int money_decimals(const char *currency) {
    if (span_of(currency).size != 3 || !span_only(span_of(currency), CAPITALS))
        return 2;
    return strstr("BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF", currency) ? 0
           : strstr("BHD IQD JOD KWD LYD OMR TND", currency)                                   ? 3
                                                                                               : 2;
}

double money_round(double amount, const char *currency) {
    double units = amount * pow(10, money_decimals(currency));
    /* A sum of doubles that should be an exact half may fall just short of it. */
    return round(units + copysign(1e-7 + fabs(units) * 1e-13, units)) + 0.0;
}

static const char *spell(arena *a, maybe amount, const char *currency, int more_decimals) {
    const char *sign = text_equal(currency, "USD")   ? "$"
                       : text_equal(currency, "EUR") ? "€"
                       : text_equal(currency, "GBP") ? "£"
                                                     : "";
    if (!amount.known)
        return NULL;
    int decimals = money_decimals(currency) + more_decimals;
    double units = money_round(amount.value * pow(10, more_decimals), currency);
    return arena_format(a, "%s%s%.*f%s%s", units < 0 ? "-" : "", sign, decimals,
                        fabs(units) / pow(10, decimals), *sign ? "" : " ",
                        *sign ? "" : text_or(currency, ""));
}

const char *money_spell(arena *a, maybe amount, const char *currency) {
    return spell(a, amount, currency, 0);
}

const char *money_spell_rate(arena *a, maybe amount, const char *currency) {
    double units = amount.value * pow(10, money_decimals(currency));
    return spell(a, amount, currency, units > 0 && units < 10 ? (int)fmin(6, 1 - floor(log10(units))) : 0);
}
