/* What findings are about: each GPU, node and workload, and what is being waited out on it. */
#pragma once

#include "fleet/findings/onset.h"
#include "fleet/findings/state.h"

/* One rule's result on one subject, while it is waited out and while its finding is open. */
typedef struct tracker {
    struct tracker *next;
    finding_kind kind;
    finding *finding;
    double present_seconds, clear_seconds, first_at;
    double other_fault_seconds; /* for which a fault that its open finding has not had has been present */
    uint64_t about;             /* which GPU of a workload */
    int variant;                /* which Xid */
    unsigned occurrence;
} tracker;

typedef struct {
    tracker *trackers;
    double seen_at, held_at;
    char *holder_id; /* its block has the other three as well */
    const char *holder_user, *holder_group, *holder_name;
    union {
        gpu_trend gpu;               /* if `is_gpu` */
        struct {                     /* of anything else */
            uint64_t unchecked;      /* a bit for each kind */
            const finding *repaired; /* until fleet/findings/missing.c has acted on it; only ever compared */
            maybe unread_since;      /* of a node, on the steady clock; see unwatched.c */
            bool is_heard;           /* of a scheduler, in the last round */
            node_hearing hearing;
            node_trend node;
        };
    };
    bool is_gpu;
    char key[];
} subject;

/* Finds or adds it. Keys other than a GPU's have a letter and a colon first. */
subject *subject_of(findings *all, const char *key);
void subject_set_holder(subject *s, const fleet_workload *w);
void subject_free(findings *all, subject *s, double now);
tracker *tracker_add(subject *s, finding_kind kind);
/* Also closes its finding. */
void tracker_close(findings *all, subject *s, tracker *w, double now);
