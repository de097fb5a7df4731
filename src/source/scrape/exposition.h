/* The Prometheus text format, a line at a time, with no allocation. */
#pragma once

#include "base/arena.h"

#define MOST_LABELS 256

typedef struct {
    span name, labels, value; /* `labels` is what stands between the braces */
} sample_line;

/* False for a line that is not a sample. Comments and blank lines give an empty name. */
bool exposition_split(span line, sample_line *out);

typedef struct {
    span name, value; /* the value is still escaped */
} label;

typedef struct {
    label items[MOST_LABELS];
    size_t count;
    size_t longest; /* of the names and values */
} label_set;

/* Also reads values that are not escaped, as dcgm-exporter writes them. */
bool exposition_labels(span text, label_set *out);

/* Empty if there is no such label. Inline, so that the name's length is a constant. */
static inline __attribute__((always_inline)) span exposition_find(const label_set *labels, const char *name) {
    span wanted = span_of(name);
    for (size_t i = 0; i < labels->count; i++)
        if (span_equal(wanted, labels->items[i].name))
            return labels->items[i].value;
    return span_of("");
}

/* The value unescaped and made valid UTF-8; NULL if it is empty. */
const char *exposition_text(arena *a, span value);
