#include "base/span.h"

#include <stdint.h>
#include <stdlib.h>
#include <strings.h>

static bool is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_among(char c, const char *set) {
    return c && strchr(set, c);
}

bool span_is_caseless(span s, const char *text) {
    return s.size == strlen(text) && (s.size == 0 || strncasecmp(s.at, text, s.size) == 0);
}

bool span_starts(span s, const char *prefix) {
    return span_drop_prefix(&s, prefix);
}

bool span_ends(span s, const char *suffix) {
    return span_drop_suffix(&s, suffix);
}

bool span_has(span s, const char *part) {
    return span_skip_past(&s, part);
}

bool span_only(span s, const char *allowed) {
    for (size_t i = 0; i < s.size; i++)
        if (!is_among(s.at[i], allowed))
            return false;
    return s.size > 0;
}

span span_trim(span s) {
    while (s.size && is_blank(s.at[0]))
        s = span_from(s, 1);
    while (s.size && is_blank(s.at[s.size - 1]))
        s.size--;
    return s;
}

span span_before_first(span s, const char *separators) {
    size_t end = 0;
    while (end < s.size && !is_among(s.at[end], separators))
        end++;
    return (span){s.at, end};
}

span span_after_last(span s, const char *separators) {
    size_t start = s.size;
    while (start && !is_among(s.at[start - 1], separators))
        start--;
    return span_from(s, start);
}

bool span_drop_prefix(span *rest, const char *prefix) {
    size_t size = strlen(prefix);
    if (rest->size < size || !span_is((span){rest->at, size}, prefix))
        return false;
    *rest = span_from(*rest, size);
    return true;
}

bool span_drop_suffix(span *rest, const char *suffix) {
    size_t size = strlen(suffix);
    if (rest->size < size || !span_is(span_from(*rest, rest->size - size), suffix))
        return false;
    rest->size -= size;
    return true;
}

bool span_skip_past(span *rest, const char *part) {
    size_t size = strlen(part);
    const char *found = rest->size ? memmem(rest->at, rest->size, part, size) : NULL;
    if (found)
        *rest = span_from(*rest, (size_t)(found - rest->at) + size);
    return found;
}

bool span_next(span *rest, char separator, span *piece) {
    if (!rest->size) {
        *piece = span_of("");
        return false;
    }
    const char *end = memchr(rest->at, separator, rest->size);
    *piece = (span){rest->at, end ? (size_t)(end - rest->at) : rest->size};
    *rest = span_from(*rest, piece->size + (end != NULL));
    return true;
}

span span_word(span *rest) {
    *rest = span_trim(*rest);
    span word = {rest->at, 0};
    while (word.size < rest->size && !is_blank(word.at[word.size]))
        word.size++;
    *rest = span_trim(span_from(*rest, word.size));
    return word;
}

/* Up to 15 digits and a power of ten are both exact in a double, so one division rounds as strtod does. */
static bool short_decimal(span s, double *number) {
    static const double tens[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
    if (s.size > 15)
        return false;
    int64_t digits = 0;
    size_t decimals = 0;
    for (size_t i = 0; i < s.size; i++) {
        if (s.at[i] >= '0' && s.at[i] <= '9')
            digits = digits * 10 + (s.at[i] - '0');
        else if (s.at[i] == '.' && !decimals && i + 1 < s.size)
            decimals = s.size - i - 1;
        else
            return false;
    }
    *number = (double)digits / tens[decimals];
    return true;
}

bool span_number(span s, double *number) {
    char text[64], *end = NULL;
    if (!s.size || s.size >= sizeof text || is_blank(s.at[0]))
        return false;
    if (short_decimal(s, number))
        return true;
    memcpy(text, s.at, s.size);
    text[s.size] = '\0';
    double parsed = strtod(text, &end);
    if (end != text + s.size)
        return false;
    *number = parsed;
    return true;
}

bool span_integer(span s, long *integer) {
    double number = 0;
    if (!span_only(s, DIGITS) || !short_decimal(s, &number))
        return false;
    *integer = (long)number;
    return true;
}
