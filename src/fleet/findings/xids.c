#include "fleet/findings/xids.h"

#include "model/xid.h"

xid_event *xids_event(xid_log *log, int code) {
    for (size_t i = 0; i < log->count; i++)
        if (log->events[i].code == code)
            return &log->events[i];
    log->events = memory_resize(log->events, (log->count + 1) * sizeof *log->events);
    log->events[log->count] = (xid_event){code, .count.last = {0, log->was_heard}};
    return &log->events[log->count++];
}

bool xids_is_recent(const xid_event *event, double now) {
    return event->is_live && now - event->at <= (xid_find(event->code)->cause == XID_FATAL ? 86400 : 3600);
}

static void note(xid_log *log, int code, uint64_t holder, double now) {
    xid_cause cause = xid_find(code)->cause;
    bool is_explained = cause == XID_HARMLESS;
    for (size_t i = 0; cause == XID_AFTERMATH && i < log->count; i++)
        is_explained |= log->events[i].code != code && xids_is_recent(&log->events[i], now);
    xid_event *event = is_explained ? NULL : xids_event(log, code);
    if (!event || (event->is_live && !log->was_heard))
        return;
    event->occurrence += !xids_is_recent(event, now) || event->holder != holder;
    event->is_live = true;
    event->is_old = !log->was_heard;
    event->at = now;
    event->holder = holder;
}

void xids_follow(xid_log *log, const gpu *g, uint64_t holder, double now) {
    maybe gauge = gpu_get(&g->values, GPU_XID);
    /* Causes come before their aftermath. */
    for (int aftermath = 0; aftermath < 2; aftermath++)
        EACH(seen, g->xids)
            if ((xid_find(seen->code)->cause == XID_AFTERMATH) == aftermath &&
                counter_gain(&xids_event(log, seen->code)->count, known(seen->count)) > 0)
                note(log, seen->code, holder, now);
    /* The gauge is the last code, so only a change is an event, unless a count tells of a repeat. */
    bool repeats = counter_gain(&log->total, gpu_get(&g->values, GPU_XID_COUNT)) > 0;
    if (gauge.known && ((int)gauge.value != log->last_gauge || repeats))
        note(log, (int)gauge.value, holder, now);
    log->was_heard = true;
    for (size_t i = 0; gauge.known && gauge.value == 0 && !g->xids.count && i < log->count; i++)
        log->events[i].is_live = false;
    log->last_gauge = gauge.known ? (int)gauge.value : log->last_gauge;
}
