#include "hub/sample_fill.h"

#include <event2/event.h>
#include <math.h>
#include <pthread.h>

#include "base/text.h"
#include "base/worker.h"
#include "hub/replay.h"
#include "store/ledger/stretches.h"
#include "store/restore.h"

#define FIRST_SAMPLES_SECONDS 300

struct sample_fill {
    hub *hub;
    replay_config config;
    loop loop;
    struct event *watcher;
    worker *worker;
    double waits_until; /* on the steady clock */
    bool has_started;
    atomic_bool stopping;

    /* The worker's. */
    double live_since;
    gap_to_fill gap;
    period stretch; /* what is left of it */
    double all_seconds;

    pthread_mutex_t mutex;
    double done_part;
    error trouble;
    bool succeeded;
    arena memory;
    joined_runs joined;
};

static void end_open_stretch(db *d, void *context) {
    gaps_end_open(d, SAMPLES_SOURCE, ((const sample_fill *)context)->live_since);
}

static void report(void *context, double at, const char *trouble) {
    sample_fill *fill = context;
    pthread_mutex_lock(&fill->mutex);
    fill->done_part = 1 - (fill->gap.left_seconds - (at - fill->stretch.start)) / fill->all_seconds;
    error_write(&fill->trouble, "%s%s", text_or(trouble, ""), trouble ? "; it is tried again" : "");
    pthread_mutex_unlock(&fill->mutex);
}

typedef struct {
    sample_fill *fill;
    bool is_whole;
    arena memory;
    joined_runs joined;
} stretch_end;

static void end_stretch(db *d, void *context) {
    stretch_end *end = context;
    const sample_fill *fill = end->fill;
    stretches_join_runs(d, &end->memory, fill->config.prices, fill->stretch.start, &end->joined);
    if (!end->is_whole)
        return;
    stretches_join_runs(d, &end->memory, fill->config.prices, fill->stretch.end, &end->joined);
    stretches_finish(d, &fill->gap);
}

static bool fill_stretch(sample_fill *fill, error *err) {
    fill->stretch = (period){.start = fill->gap.reached, .end = fill->gap.when.end};
    fill->all_seconds = fmax(fill->all_seconds, fill->gap.left_seconds);
    fill->config.is_downtime = fill->gap.cause == GAP_UNREAD;
    stretch_end end = {.fill = fill, .is_whole = replay_stretch(&fill->config, fill->stretch, err)};
    bool written = store_commit(fill->config.store, end_stretch, &end, err);
    pthread_mutex_lock(&fill->mutex);
    arena_absorb(&fill->memory, &end.memory);
    EACH(run, end.joined)
        if (written)
            ARRAY_ADD(&fill->memory, fill->joined, *run);
    pthread_mutex_unlock(&fill->mutex);
    return written && end.is_whole;
}

static void fill_all(void *context) {
    sample_fill *fill = context;
    error err = {0};
    bool going = store_commit(fill->config.store, end_open_stretch, fill, &err);
    while (going) {
        db *d = store_begin_reading(fill->config.store);
        fill->gap = gaps_next(d, SAMPLES_SOURCE);
        going = store_end_reading(fill->config.store, d, &err);
        if (!fill->gap.id)
            break;
        going = going && fill_stretch(fill, &err);
    }
    pthread_mutex_lock(&fill->mutex);
    fill->succeeded = going;
    error_write(&fill->trouble, "%s%s",
                going ? "" : "the import has stopped; restart the hub to resume it. The cause: ",
                going ? "" : err.message);
    pthread_mutex_unlock(&fill->mutex);
}

static void take_joined_runs(sample_fill *fill) {
    AUTO_ARENA arena a = {0};
    AUTO_MAP map present = {0};
    fleet *f = &fill->hub->engine.fleet;
    if (fill->joined.count)
        EACH(w, f->workloads)
            map_put(&present,
                    span_of(arena_format(&a, "%s %.3f", (*w)->record.run_of, (*w)->record.stats.run)), *w);
    EACH(run, fill->joined) {
        fleet_workload *w = map_get(&present, span_of(arena_format(&a, "%s %.3f", run->workload, run->run)));
        if (!w)
            continue;
        w->record.started_at = known(fmin(w->record.started_at.value, run->started_at));
        w->record.ended_at.value =
            w->record.ended_at.known ? fmax(w->record.ended_at.value, run->ended_at.value) : 0;
        tally_add(&w->record.stats.tally, &run->gained, 1);
    }
    fill->joined.count = 0;
}

static void on_done(void *context) {
    sample_fill *fill = context;
    fill->worker = NULL;
    store_restore_records(fill->hub->view.store, &fill->hub->engine.findings.offenders, clock_now().at);
    store_restore_loads(fill->hub->view.store, &fill->hub->engine.findings.loads,
                        fill->hub->engine.fleet.now);
}

static void watch_for_stop(evutil_socket_t fd, short what, void *context) {
    sample_fill *fill = context;
    fill->loop.interrupted = fill->stopping;
    if (fill->loop.interrupted)
        event_base_loopbreak(fill->loop.events);
    clock_arm(fill->watcher, 0.1);
}

sample_fill *sample_fill_new(hub *h, const settings *s, bool awaits_samples) {
    sample_fill *fill = memory_new(sizeof *fill);
    *fill = (sample_fill){.hub = h,
                          .config = {.loop = &fill->loop,
                                     .settings = s,
                                     .prices = price_list_hold(h->engine.prices),
                                     .groups_by_user = &h->groups_by_user,
                                     .cluster = h->engine.fleet.lasting.cluster,
                                     .separate_clusters = h->engine.fleet.lasting.separate_clusters,
                                     .store = h->view.store,
                                     .report = report,
                                     .context = fill},
                          .loop = {.events = memory_checked(event_base_new())},
                          .waits_until = clock_now().steady + (awaits_samples ? FIRST_SAMPLES_SECONDS : 0),
                          .mutex = PTHREAD_MUTEX_INITIALIZER};
    fill->watcher = memory_checked(evtimer_new(fill->loop.events, watch_for_stop, fill));
    clock_arm(fill->watcher, 0);
    return fill;
}

/* The live ledger begins at the samples of its first reading, so the last stretch ends at the newest of them.
 */
static void start(sample_fill *fill, const source_state *prometheus) {
    double youngest = INFINITY;
    EACH(node, prometheus->reading->nodes)
        youngest = fmin(youngest, (*node)->is_stale ? INFINITY : (*node)->age_seconds);
    if (!isfinite(youngest) && clock_now().steady < fill->waits_until)
        return;
    fill->live_since = ceil(1000 * (prometheus->read_at.at - (isfinite(youngest) ? youngest : 0))) / 1000;
    fill->config.skew_seconds = prometheus->reading->skew_seconds;
    fill->hub->engine.ledger.leaves_gaps = false;
    fill->has_started = true;
    if (!(fill->worker = worker_start(fill->hub->loop.events, fill_all, on_done, fill)))
        error_write(&fill->trouble, "cannot start a thread; raise `ulimit -u`");
}

void sample_fill_poke(sample_fill *fill) {
    const fleet *f = &fill->hub->engine.fleet;
    EACH(each, f->sources)
        if (!fill->has_started && (*each)->offers & OFFERS_PAST && source_is_fresh(*each, f->now))
            start(fill, *each);
    pthread_mutex_lock(&fill->mutex);
    take_joined_runs(fill);
    pthread_mutex_unlock(&fill->mutex);
}

double sample_fill_progress(sample_fill *fill, error *trouble) {
    pthread_mutex_lock(&fill->mutex);
    *trouble = fill->trouble;
    double done_part =
        fill->succeeded && !fill->worker && !fill->joined.count ? 1 : fmin(0.999, fill->done_part);
    pthread_mutex_unlock(&fill->mutex);
    return done_part;
}

void sample_fill_free(sample_fill *fill) {
    if (!fill)
        return;
    fill->stopping = true;
    if (fill->worker)
        worker_wait(fill->worker);
    take_joined_runs(fill);
    price_list_release(fill->config.prices);
    event_free(fill->watcher);
    event_base_free(fill->loop.events);
    arena_free(&fill->memory);
    free(fill);
}
