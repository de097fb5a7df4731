/* What one interval adds to the store, copied so that another thread can write it in one transaction. */
#pragma once

#include "fleet/findings/findings.h"
#include "fleet/ledger.h"
#include "store/findings.h"
#include "store/metrics.h"

typedef struct {
    span series; /* its name, as in a frame */
    const char *instance;
} held_gpu;

typedef struct {
    fleet_workload workload; /* with nothing of the present */
    ARRAY(held_gpu) gpus;
} changed_run;

/* A scheduler's last word on what a job held of one node. */
typedef struct {
    const char *workload, *node;
    double run, from, to, share;
    bool at_least; /* it shared a GPU, and had more of it while alone */
} settlement;

typedef struct batch {
    struct batch *next;
    arena memory;
    double at;
    bool of_the_past;
    buffer frame, accounts;
    ledger_page page;
    ARRAY(changed_run *) runs;
    ARRAY(settlement) settlements;
    finding_list findings;
    const char *fact; /* with one, it is only to set that to `at` */
} batch;

/* Takes the ledger's page, and marks the workloads as recorded. With no `stored` it has no frame. */
batch *batch_new(fleet *f, ledger *l, const stored_metric *stored);
/* Adds those that have changed, and marks them as stored. */
void batch_add_findings(batch *b, findings *all);
void batch_free(batch *b);
