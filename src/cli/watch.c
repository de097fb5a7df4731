#include "cli/watch.h"

#define SHORTEST_INTERVAL_SECONDS 0.05
/* Longer than any wait for a slow source, so that the others are neither read again nor go stale. */
#define ONCE_SECONDS 3600
/* A picture also ages when nothing arrives, since silence makes readings stale. */
#define PICTURE_LIFE_SECONDS 0.1

int watch_source_origin(const settings *s) {
    int strongest = -1;
    EACH(value, s->values)
        if (value->option->names_source && (value->option->kind != OPTION_SWITCH || value->number != 0) &&
            (int)value->origin > strongest)
            strongest = (int)value->origin;
    return strongest;
}

bool watch_open(watch *w, settings *s, bool once, error *err) {
    static const option local = {"local", OPTION_SWITCH};
    const setting *interval = settings_next(s, "interval", NULL);
    double interval_seconds = interval ? interval->number : 5;
    if (interval && (interval_seconds < SHORTEST_INTERVAL_SECONDS || interval_seconds > 3600))
        return error_set(err, "%s: an interval of %s is out of range; give one from 50ms to 1h",
                         interval->place, interval->text);
    if (watch_source_origin(s) < 0 && !settings_add(s, &local, "true", FROM_DEFAULT, "the default", err))
        return false;
    loop_open(&w->loop);
    w->fleet.demo = settings_on(s, "demo");
    w->collector = collector_new(
        w->loop.events, (collector_config){source_types, s, once ? ONCE_SECONDS : interval_seconds, !once},
        err);
    return w->collector;
}

void watch_close(watch *w) {
    fleet_free(&w->fleet);
    collector_free(w->collector);
    loop_close(&w->loop);
}

const fleet *watch_picture(watch *w) {
    moment now = clock_now();
    if (w->version != collector_version(w->collector) ||
        now.steady - w->fleet.now.steady > PICTURE_LIFE_SECONDS) {
        w->version = collector_version(w->collector);
        fleet_update(&w->fleet, collector_sources(w->collector), now);
    }
    return &w->fleet;
}

bool watch_try_each_source(watch *w, error *err) {
    while (!w->loop.interrupted && !collector_all_tried(w->collector))
        event_base_loop(w->loop.events, EVLOOP_ONCE);
    return !w->loop.interrupted || error_set(err, "interrupted before every source had answered");
}
