/* Why `free` found nothing, in a sentence. */
#pragma once

#include "base/arena.h"
#include "base/maybe.h"

/* "Such" GPUs are those of the kind that was asked for, on the nodes that were. */
typedef struct {
    size_t gpus; /* these three were asked for */
    double memory_bytes;
    const char *model; /* may be NULL */
    size_t such, held, unknown;
    size_t most_on_a_node, most_free, most_fitting; /* on one node */
    maybe largest_bytes;                            /* unknown unless the size of each is known */
    maybe most_unused_bytes;                        /* on a free one */
} shortage_facts;

const char *shortage_reason(arena *a, const shortage_facts *facts);
