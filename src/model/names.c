#include "model/names.h"

#include <ctype.h>

span names_shorten(const char *name) {
    span whole = span_of(name);
    return span_only(whole, DIGITS ".") ? whole : span_before_first(whole, ".");
}

name_fit names_fit(const char *a, const char *b) {
    if (!a || !b)
        return FITS_NOT;
    if (span_is_caseless(span_of(a), b))
        return FITS_EXACTLY;
    return span_is_caseless(names_shorten(a), b) || span_is_caseless(names_shorten(b), a) ? FITS_SHORTENED
                                                                                          : FITS_NOT;
}

bool names_are_local(const char *name) {
    return span_is_caseless(names_shorten(name), "localhost");
}

bool names_look_generated(const char *name) {
    span whole = span_of(name), suffix = span_after_last(whole, "-");
    /* Kubernetes draws five characters from these, so as to spell no word. */
    bool is_a_pods = suffix.size == 5 && suffix.size < whole.size &&
                     span_only(suffix, "bcdfghjklmnpqrstvwxz2456789") && !span_only(suffix, DIGITS);
    return is_a_pods || (whole.size == 12 && span_only(whole, HEX_DIGITS)) || span_has(whole, "exporter");
}

static span stem_of(const char *name) {
    span stem = names_shorten(name);
    size_t whole = stem.size;
    while (stem.size && isdigit((unsigned char)stem.at[stem.size - 1]))
        stem.size--;
    stem.size -= stem.size == whole && whole > 0;
    return stem;
}

bool names_are_of_a_series(const char *a, const char *b) {
    return a && b && span_equal(stem_of(a), stem_of(b));
}
