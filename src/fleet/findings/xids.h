/* The Xid events of one GPU, from a gauge of the last code and from counts by code.
 *
 * An event lasts until the GPU is shown to have been reset. That an exporter has forgotten it shows nothing,
 * unless the exporter gives no other sign to go by.
 */
#pragma once

#include "fleet/findings/counter.h"
#include "fleet/fleet.h"

/* The latest event of a code. Times are on the steady clock. */
typedef struct {
    int code;
    bool is_live, is_old;  /* an old one was there when we first looked */
    double at, dropped_at; /* the second, of its count */
    uint64_t holder;       /* a hash of the id of the workload that it hit */
    unsigned occurrence;   /* counts on when the code comes back, or hits another workload */
    fault_counter count;
} xid_event;

/* Zeroed, it is empty and ready. */
typedef struct {
    xid_event *events; /* one for each code that it has had; each keeps its place */
    size_t count;
    int last_gauge;
    bool was_heard, was_lost;
    fault_counter total;
    double most_joules, low_since; /* of the energy counter; the second is 0 unless it has fallen */
    maybe booted_at;
} xid_log;

void xids_follow(xid_log *log, const fleet_gpu *g, uint64_t holder, moment now);
/* Finds or adds a code's event. */
xid_event *xids_event(xid_log *log, int code);
bool xids_is_recent(const xid_event *event, double now);
