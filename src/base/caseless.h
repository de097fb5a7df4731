/* Finding one text in another, whatever the case of its letters and however its accents are composed. */
#pragma once

#include "base/arena.h"

/* The nearest first. */
typedef enum { CASELESS_SAME, CASELESS_BEGINS, CASELESS_HAS, CASELESS_LACKS } caseless_fit;

/* What is looked for, folded once. */
typedef struct {
    const char *folded;
} caseless_part;

/* It may point into `text`. */
caseless_part caseless_part_of(arena *a, const char *text);
/* NULL lacks everything. */
caseless_fit caseless_find(const char *text, caseless_part part);
