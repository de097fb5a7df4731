/* The ledger's figures. */
#pragma once

#include "base/maybe.h"

/* The first four are a workload's, and the rest a node's. */
typedef enum {
    TIME_HELD,
    TIME_BUSY,
    TIME_IDLE,
    TIME_UNOBSERVED,
    TIME_FREE,
    TIME_UNAVAILABLE,
    TIME_UNKNOWN,
    TIME_KIND_COUNT
} time_kind;

extern const char *const time_kind_names[TIME_KIND_COUNT];

typedef enum { ACTIVITY_SM, ACTIVITY_TENSOR, ACTIVITY_MEMORY, ACTIVITY_COUNT } activity_kind;

typedef struct {
    maybe gpu_seconds[TIME_KIND_COUNT];
    maybe energy_joules, cost, idle_cost, unpriced_gpu_seconds;
    mean activity[ACTIVITY_COUNT]; /* weighed by the GPU time in which each was measured */
} tally;

void tally_add(tally *sum, const tally *more, double part);
/* Makes each figure at least that of `other`. */
void tally_raise(tally *t, const tally *other);
/* Of the time that was observed. */
maybe tally_utilization(const tally *t);
maybe tally_idle_share(const tally *t);
maybe tally_activity(const tally *t, activity_kind kind);
