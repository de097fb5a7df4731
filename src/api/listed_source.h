/* An item of the list of sources. */
#pragma once

#include "model/reading.h"

typedef struct {
    source_state state; /* first, so that its members' offsets hold */
    size_t nodes;
    const char *node; /* where there is just one */
} listed_source;
