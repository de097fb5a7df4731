/* The Xid events of one GPU, from a gauge of the last code and from counts by code. */
#pragma once

#include "fleet/findings/counter.h"
#include "model/gpu.h"

/* The latest event of a code. Times are on the steady clock. */
typedef struct {
    int code;
    bool is_live, is_old; /* an old one was there when we first looked */
    double at;
    uint64_t holder;     /* a hash of the id of the workload that it hit */
    unsigned occurrence; /* counts on when the code comes back, or hits another workload */
    fault_counter count;
} xid_event;

/* Zeroed, it is empty and ready. */
typedef struct {
    xid_event *events; /* one for each code that it has had; each keeps its place */
    size_t count;
    int last_gauge;
    bool was_heard;
    fault_counter total;
} xid_log;

void xids_follow(xid_log *log, const gpu *g, uint64_t holder, double now);
/* Finds or adds a code's event. */
xid_event *xids_event(xid_log *log, int code);
bool xids_is_recent(const xid_event *event, double now);
