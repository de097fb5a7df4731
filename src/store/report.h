/* Reading the ledger. Costs are at today's prices. */
#pragma once

#include "model/price.h"
#include "model/tally.h"
#include "store/db.h"

typedef enum { BY_USER, BY_GROUP, BY_WORKLOAD, BY_NODE, BY_MODEL, GROUPING_COUNT } grouping;
extern const char *const grouping_names[GROUPING_COUNT];

typedef struct {
    const char *key;
    const char *name, *user, *group; /* of a workload */
    tally tally;                     /* its energy is that of the held time */
    maybe utilization, idle_share, unpriced_gpu_seconds, unheld_energy_joules;
} report_row;

typedef struct {
    ARRAY(report_row *) rows; /* those that held most come first */
    report_row total;
} report;

typedef struct {
    grouping by;
    double from, to;
    const char *user, *group; /* filters; may be NULL */
} report_query;

/* An hour's line that the period cuts counts by the part of its own span that is inside. */
report report_make(db *d, arena *a, const price_list *prices, report_query q);
tally report_of_run(db *d, const price_list *prices, int64_t run);

/* The id that a run's row goes by: the workload's for the latest, else with its start. */
#define RUN_NAME_SQL                                                                                         \
    "iif(ended_at IS NOT NULL AND EXISTS (SELECT 1 FROM runs later WHERE later.workload = runs.workload "    \
    "AND (later.ended_at IS NULL OR later.run > runs.run)), workload || '@' || CAST(coalesce(started_at, "   \
    "run) AS INTEGER), workload)"
