/* A borrowed piece of text, not terminated. */
#pragma once

#include <stdbool.h>
#include <string.h>

typedef struct {
    const char *at;
    size_t size;
} span;

/* The arguments for "%.*s", cut to a length that suits a message. */
#define SPAN_SHOWN(s) (int)((s).size < 120 ? (s).size : 120), (s).size ? (s).at : ""

/* NULL is empty. */
static inline span span_of(const char *text) {
    return text ? (span){text, strlen(text)} : (span){"", 0};
}

static inline bool span_equal(span a, span b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.at, b.at, a.size) == 0);
}

static inline bool span_is(span s, const char *text) {
    return span_equal(s, span_of(text));
}

static inline span span_from(span s, size_t offset) {
    return offset ? (span){s.at + offset, s.size - offset} : s;
}

bool span_is_caseless(span s, const char *text);
bool span_starts(span s, const char *prefix);
bool span_ends(span s, const char *suffix);
bool span_has(span s, const char *part);
/* True if `s` is not empty and has no character outside `allowed`. */
bool span_only(span s, const char *allowed);
span span_trim(span s);
/* What comes before the first of any of `separators`; all of `s` if it has none. */
span span_before_first(span s, const char *separators);
/* What follows the last of any of `separators`; all of `s` if it has none. */
span span_after_last(span s, const char *separators);

/* These shorten `*rest`, and leave it alone when they return false. */
bool span_drop_prefix(span *rest, const char *prefix);
bool span_drop_suffix(span *rest, const char *suffix);
bool span_skip_past(span *rest, const char *part);
/* Takes the text up to the next `separator`, or all that is left. False when nothing is left. */
bool span_next(span *rest, char separator, span *piece);
/* Takes the next run of non-blanks; empty at the end. */
span span_word(span *rest);

/* The whole of `s` must be the number. */
bool span_number(span s, double *number);
bool span_integer(span s, long *integer);

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
