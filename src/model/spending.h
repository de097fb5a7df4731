/* What a group has spent of this month's budget. */
#pragma once

#include "base/arena.h"
#include "base/maybe.h"

typedef struct {
    const char *group;
    maybe budget, spent, forecast, unpriced_gpu_seconds;
} spending;

typedef struct {
    arena memory;
    const char *month;
    ARRAY(spending *) groups;
} spending_list;
