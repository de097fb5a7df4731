/* Something that a person should act on. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/maybe.h"

/* Health comes before FIRST_WASTE. */
typedef enum {
    FINDING_XID,
    FINDING_ECC,
    FINDING_ROW_REMAP,
    FINDING_THERMAL,
    FINDING_POWER_BRAKE,
    FINDING_PCIE,
    FINDING_NVLINK,
    FINDING_FABRIC,
    FINDING_GPU_MISSING,
    FINDING_NODE_DOWN,
    FINDING_IDLE,
    FINDING_UNUSED_GPUS,
    FINDING_STRAGGLER,
    FINDING_HUNG,
    FINDING_OVERSIZED,
    FINDING_STRAY_PROCESS,
    FINDING_KIND_COUNT
} finding_kind;
#define FIRST_WASTE FINDING_IDLE

typedef enum { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITY_COUNT } finding_severity;

extern const char *const finding_kind_names[FINDING_KIND_COUNT], *const severity_names[SEVERITY_COUNT];

/* The unused have no name. */
typedef struct {
    struct {
        const char *name;
        double value;
    } figures[4];
} finding_evidence;

typedef struct {
    const char *id, *subject;                 /* the second is what it is about, as one key */
    const char *node, *gpu, *workload, *note; /* may be NULL */
    const char *summary, *action;
    const char *state; /* open or closed */
    string_array workloads, users;
    finding_kind kind;
    finding_severity severity;
    finding_evidence evidence;
    maybe since, closed_at, cost, acknowledged_at, silenced_until;
    maybe times_before; /* of its kind, on its subject */
    maybe baseline;     /* what its rule must remember across a restart */
    maybe told;         /* a bit for each message that has been delivered */
    bool silenced, is_stored;
    arena memory;
} finding;

/* A copy with its own memory. */
finding *finding_copy(const finding *f);
/* Accepts NULL. */
void finding_free(finding *f);
