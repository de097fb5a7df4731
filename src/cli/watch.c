#include "cli/watch.h"

#include <math.h>
#include <sys/resource.h>

#include "cli/books.h"

#define SHORTEST_INTERVAL_SECONDS 0.05
#define OWN_OPEN_FILES 56
#define FILES_OF_A_CHILD 2
/* Longer than any wait for a slow source, so that the others are neither read again nor go stale. */
#define ONCE_SECONDS 3600
/* A picture also ages when nothing arrives, since silence makes readings stale. */
#define PICTURE_LIFE_SECONDS 0.1
/* A costly one is shown for longer, so that readers take a bounded part of the loop's time. */
#define PICTURE_LIFE_COSTS 20
#define CHEAP_PICTURE_SECONDS 0.005

int watch_source_origin(const settings *s) {
    int strongest = -1;
    EACH(value, s->values)
        if (value->option->names_source && (value->option->kind != OPTION_SWITCH || value->number != 0) &&
            (int)value->origin > strongest)
            strongest = (int)value->origin;
    return strongest;
}

bool watch_check_open_files(const watch *w, error *err) {
    struct rlimit files = {0};
    size_t needed = OWN_OPEN_FILES;
    source_list sources = collector_sources(w->collector);
    EACH(each, sources)
        needed += (*each)->sole ? FILES_OF_A_CHILD : 1;
    return getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= needed ||
           error_set(err,
                     "%zu sources need about %zu open files, but the limit is %zu; raise it with `ulimit "
                     "-n`, or LimitNOFILE in systemd",
                     sources.count, needed, (size_t)files.rlim_cur);
}

static const fleet *picture(void *context) {
    return watch_picture(context);
}

bool watch_open(watch *w, settings *s, watch_mode mode, error *err) {
    static const option local = {"local", OPTION_SWITCH};
    const setting *interval = settings_next(s, "interval", NULL);
    double interval_seconds = interval ? interval->number : 5;
    if (interval && (interval_seconds < SHORTEST_INTERVAL_SECONDS || interval_seconds > 3600))
        return error_set(err, "%s: an interval of %s is out of range; give one from 50ms to 1h",
                         interval->place, interval->text);
    if (watch_source_origin(s) < 0 && !settings_add(s, &local, "true", FROM_DEFAULT, "the default", err))
        return false;
    if (!books_read_billing(s, &w->prices, &w->fleet.groups_by_user, err) ||
        !books_read_findings(s, &w->findings, interval_seconds, err))
        return false;
    w->findings.prices = w->ledger.prices = &w->prices;
    w->view =
        (hub_view){picture, w, NULL, &w->ledger, interval_seconds, settings_on(s, "demo"), &w->findings};
    w->version = ~0UL;
    long shard = 0, shards = 0;
    span count = span_of(settings_text(s, "shard")), own;
    if (span_next(&count, '/', &own) &&
        !(span_integer(own, &shard) && span_integer(count, &shards) && shard >= 1 && shard <= shards))
        return error_set(err, "--shard: '%s' is not a shard; write 2/4 for the second of four",
                         settings_text(s, "shard"));
    loop_open(&w->loop);
    w->fleet.demo = settings_on(s, "demo");
    w->collector = collector_new(w->loop.events,
                                 (collector_config){source_types, s,
                                                    mode == WATCH_ONCE ? ONCE_SECONDS : interval_seconds,
                                                    mode == WATCH_AND_LOG, shard, shards},
                                 err);
    return w->collector;
}

void watch_close(watch *w) {
    store_close(w->view.store);
    ledger_free(&w->ledger);
    findings_free(&w->findings);
    fleet_free(&w->fleet);
    collector_free(w->collector);
    loop_close(&w->loop);
}

void watch_renew(watch *w) {
    moment now = clock_now();
    w->version = collector_version(w->collector);
    fleet_update(&w->fleet, collector_sources(w->collector), now);
    findings_mark(&w->findings, &w->fleet);
    w->picture_cost_seconds = clock_now().steady - now.steady;
}

const fleet *watch_picture(watch *w) {
    double life = PICTURE_LIFE_COSTS * w->picture_cost_seconds;
    if (!w->is_replaying && (w->version != collector_version(w->collector) ||
                             clock_now().steady - w->fleet.now.steady > fmax(PICTURE_LIFE_SECONDS, life))) {
        watch_renew(w);
        collector_lend(w->collector, w->picture_cost_seconds > CHEAP_PICTURE_SECONDS ? life : 0);
    }
    return &w->fleet;
}

bool watch_try_each_source(watch *w, error *err) {
    while (!w->loop.interrupted && !collector_all_tried(w->collector))
        event_base_loop(w->loop.events, EVLOOP_ONCE);
    findings_advance(&w->findings, watch_picture(w));
    w->version = ~0UL;
    return !w->loop.interrupted || error_set(err, "interrupted before every source had answered");
}

void watch_record(watch *w, bool waits) {
    store *s = w->view.store;
    ledger_advance(&w->ledger, &w->fleet);
    unsigned long before = w->findings.version;
    findings_advance(&w->findings, &w->fleet);
    w->version = before == w->findings.version ? w->version : ~0UL;
    if (!s) {
        ledger_page unwanted = ledger_take_page(&w->ledger);
        arena_free(&unwanted.memory);
        return;
    }
    if (waits && !store_has_room(s))
        store_drain(s);
    if (!waits && !store_has_room(s))
        return;
    batch *b = batch_new(&w->fleet, &w->ledger, store_metrics(s));
    batch_add_findings(b, &w->findings);
    store_write(s, b);
}
