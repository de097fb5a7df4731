/* What holds GPUs. */
#pragma once

#include "base/arena.h"
#include "base/maybe.h"

typedef enum {
    SCHEDULER_NONE, /* a display server or a daemon, which holds nothing */
    SCHEDULER_SLURM,
    SCHEDULER_KUBERNETES,
    SCHEDULER_GENV,
    SCHEDULER_CONTAINER,
    SCHEDULER_PROCESS,
    SCHEDULER_UNATTRIBUTED,
    SCHEDULER_COUNT
} scheduler;

typedef enum {
    WORKLOAD_PENDING,
    WORKLOAD_RUNNING,
    WORKLOAD_SUCCEEDED,
    WORKLOAD_FAILED,
    WORKLOAD_CANCELLED,
    WORKLOAD_ENDED,
    WORKLOAD_SUSPENDED, /* only shown: to the ledger it is running */
    WORKLOAD_STATE_COUNT
} workload_state;

extern const char *const scheduler_names[SCHEDULER_COUNT];
extern const char *const workload_state_names[WORKLOAD_STATE_COUNT];

/* A workload as one node knows it. */
typedef struct {
    scheduler scheduler;
    const char *key; /* a job id, a pod's name, a pid: unique within its scheduler, group and node */
    /* Any of these may be NULL. */
    const char *name, *user, *group, *pod_uid, *container;
    maybe started_at, gpus_requested, memory_requested_bytes;
    bool unsure;           /* the host would not say more, so a scheduler's word on that GPU is better */
    const char *id, *type; /* as another hub has them; else NULL */
} owner;

owner owner_copy(arena *a, const owner *o);
/* True if both are one workload on one node. */
bool owner_same(const owner *a, const owner *b);
const char *workload_id(arena *a, const owner *o, const char *node);
/* Slurm's own id for a workload; any other id is given whole. */
const char *workload_job_number(const char *id);
/* What `type` is until a scheduler says more. */
const char *workload_default_type(scheduler s);
