/* A workload as the API shows it: what the picture says of it, joined with what the store has. */
#pragma once

#include "api/request.h"
#include "fleet/diagnosis/sweep.h"
#include "model/columns.h"

typedef struct {
    const workload_record *record; /* first, so that a column can reach into it */
    /* Of the present. */
    maybe gpus_allocated, gpu_share, memory_used_bytes, utilization, cpu_cores, host_memory_bytes;
    bool is_waiting;
    const sweep *folded; /* where the item stands for several tasks; else NULL */
} workload_item;

/* It is pending, or it runs while some of its pods wait for GPUs. */
bool workload_is_waiting(const fleet_workload *w);
/* It borrows from the picture. */
workload_item workload_item_of_live(const fleet_workload *w);
/* With a record of its own, for a worker. */
const workload_item *workload_item_copy(arena *a, const fleet_workload *w);

/* Either may be NULL, and with both it gives NULL. The live one says how the workload is now, and the stored
 * one what the ledger has booked for it, if it is of the same run. */
const workload_item *workload_item_join(arena *a, const hub_view *hub, const workload_item *live,
                                        const workload_record *stored);
bool workload_is_same_run(const workload_record *live, const workload_record *stored);

column_list workload_columns(arena *a);
/* Whether a stored run needs its tally, or its other figures, for this column. */
bool workload_column_reads_stats(const column *c);
