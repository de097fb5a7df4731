#include "hub/backfill.h"

#include <event2/event.h>
#include <math.h>
#include <pthread.h>

#include "base/log.h"
#include "base/text.h"
#include "base/worker.h"
#include "hub/import.h"
#include "hub/replay.h"
#include "store/restore.h"
#include "store/stretches.h"

struct backfill {
    hub *hub;
    period wanted;
    replay_config config;
    loop loop;
    struct event *watcher;
    worker *worker;
    bool plays, has_started; /* the first, that there is a Prometheus */
    import *import;          /* may be NULL */
    atomic_bool stopping;
    source_state line; /* among the sources */
    error shown;
    bool is_announced;

    /* The worker's. */
    period stretch;
    double all_seconds, left_seconds;

    pthread_mutex_t turn;
    double done_part;
    error trouble;
    bool succeeded;
    arena memory;
    joined_runs joined;
};

static void note_downtime(db *d, void *context) {
    stretches_note_downtime(d, *(const maybe *)context);
}

static void plan(db *d, void *context) {
    stretches_plan(d, ((const backfill *)context)->wanted);
}

static void report(void *context, double at, const char *trouble) {
    backfill *b = context;
    pthread_mutex_lock(&b->turn);
    b->done_part = 1 - (b->left_seconds - (at - b->stretch.start)) / b->all_seconds;
    error_write(&b->trouble, "%s%s", text_or(trouble, ""), trouble ? "; it is tried again" : "");
    pthread_mutex_unlock(&b->turn);
}

typedef struct {
    backfill *backfill;
    bool is_whole;
    arena memory;
    joined_runs joined;
} stretch_end;

static void end_stretch(db *d, void *context) {
    stretch_end *end = context;
    const backfill *b = end->backfill;
    stretches_join_runs(d, &end->memory, b->config.prices, b->stretch.start, &end->joined);
    if (!end->is_whole)
        return;
    stretches_join_runs(d, &end->memory, b->config.prices, b->stretch.end, &end->joined);
    stretches_finish(d, b->stretch);
}

static bool fill_stretch(backfill *b, error *err) {
    stretch_end end = {b, replay_stretch(&b->config, b->stretch, err)};
    bool written = store_commit(b->config.store, end_stretch, &end, err);
    pthread_mutex_lock(&b->turn);
    arena_absorb(&b->memory, &end.memory);
    EACH(run, end.joined)
        if (written)
            ARRAY_ADD(&b->memory, b->joined, *run);
    pthread_mutex_unlock(&b->turn);
    return written && end.is_whole;
}

static void fill_all(void *context) {
    backfill *b = context;
    error err = {0};
    bool going = store_commit(b->config.store, plan, b, &err), has_next = true;
    while (going && has_next) {
        db *d = store_begin_reading(b->config.store);
        has_next = stretches_next(d, &b->stretch, &b->left_seconds);
        b->all_seconds = fmax(b->all_seconds, b->left_seconds);
        going = store_end_reading(b->config.store, d, &err) && (!has_next || fill_stretch(b, &err));
    }
    pthread_mutex_lock(&b->turn);
    b->succeeded = going;
    error_write(&b->trouble, "%s%s",
                going ? "" : "it has stopped, and the same command resumes it: ", going ? "" : err.message);
    pthread_mutex_unlock(&b->turn);
}

static void take_joined_runs(backfill *b) {
    AUTO_ARENA arena a = {0};
    AUTO_MAP map present = {0};
    fleet *f = &b->hub->engine.fleet;
    if (b->joined.count)
        EACH(w, f->workloads)
            map_put(&present, span_of(arena_format(&a, "%s %.3f", (*w)->run_of, (*w)->stats.run)), *w);
    EACH(run, b->joined) {
        fleet_workload *w = map_get(&present, span_of(arena_format(&a, "%s %.3f", run->workload, run->run)));
        if (!w)
            continue;
        w->started_at = known(fmin(w->started_at.value, run->started_at));
        w->ended_at.value = w->ended_at.known ? fmax(w->ended_at.value, run->ended_at.value) : 0;
        tally_add(&w->stats.tally, &run->gained, 1);
    }
    b->joined.count = 0;
}

static void show(backfill *b) {
    pthread_mutex_lock(&b->turn);
    take_joined_runs(b);
    const char *trouble = NULL;
    double played = b->succeeded ? 1 : b->done_part,
           imported = b->import ? import_progress(b->import, &trouble) : played;
    trouble = b->trouble.message[0] ? b->trouble.message : trouble;
    if (trouble && !text_equal(trouble, b->shown.message))
        log_line("backfill: %s", trouble);
    error_write(&b->shown, "%s", text_or(trouble, ""));
    maybe progress = known(floor(1000 * (b->plays ? (played + imported) / 2 : imported)) / 1000);
    if (b->succeeded && progress.value == 1 && !b->is_announced)
        log_line("the backfill is done");
    b->is_announced |= b->succeeded && progress.value == 1;
    b->line.progress = progress;
    pthread_mutex_unlock(&b->turn);
    b->line.error = b->shown.message[0] ? b->shown.message : NULL;
    b->line.up = !b->line.error;
}

static void on_done(void *context) {
    backfill *b = context;
    b->worker = NULL;
    show(b);
    store_restore_records(b->hub->view.store, &b->hub->engine.findings.offenders, clock_now().at);
}

static void watch_for_stop(evutil_socket_t fd, short what, void *context) {
    backfill *b = context;
    b->loop.interrupted = b->stopping;
    if (b->loop.interrupted)
        event_base_loopbreak(b->loop.events);
    clock_arm(b->watcher, 0.1);
}

backfill *backfill_new(hub *h, const settings *s) {
    maybe from = {clock_now().at - settings_number(s, "backfill"), settings_text(s, "backfill") != NULL};
    error ignored; /* the store reports its own trouble */
    bool plays = settings_text(s, "prometheus");
    store_commit(h->view.store, note_downtime, &(maybe){from.value, from.known && plays}, &ignored);
    if (!from.known)
        return NULL;
    backfill *b = memory_new(sizeof *b);
    *b = (backfill){
        h,
        {from.value},
        {&b->loop, s, price_list_hold(h->engine.prices), &h->groups_by_user, h->engine.fleet.cluster,
         h->view.store, .report = report, b},
        {memory_checked(event_base_new())},
        .line = {"backfill", settings_text(s, "backfill"), .tried = true, .up = true, .progress = known(0)},
        .turn = PTHREAD_MUTEX_INITIALIZER,
        .plays = plays,
        .succeeded = !plays,
        .import = import_new(h, s, from.value)};
    b->watcher = memory_checked(evtimer_new(b->loop.events, watch_for_stop, b));
    clock_arm(b->watcher, 0);
    h->engine.ledger.leaves_gaps = plays;
    h->engine.fleet.own_line = &b->line;
    return b;
}

/* The live ledger begins at the samples of its first reading, so the backfill ends at the newest of them. */
static void start(backfill *b, const source_state *prometheus) {
    double youngest = prometheus->reading->nodes.count ? INFINITY : 0;
    EACH(node, prometheus->reading->nodes)
        youngest = fmin(youngest, (*node)->is_stale ? INFINITY : (*node)->age_seconds);
    b->wanted.end = ceil(1000 * (prometheus->read_at.at - (isfinite(youngest) ? youngest : 0))) / 1000;
    b->config.skew_seconds = prometheus->reading->skew_seconds;
    b->hub->engine.ledger.leaves_gaps = false;
    b->has_started = true;
    if (!(b->worker = worker_start(b->hub->loop.events, fill_all, on_done, b)))
        error_write(&b->trouble, "cannot start a thread; raise `ulimit -u`");
}

void backfill_poke(backfill *b) {
    if (!b)
        return;
    const fleet *f = &b->hub->engine.fleet;
    EACH(each, f->sources)
        if (!b->has_started && (*each)->offers & OFFERS_PAST && source_is_fresh(*each, f->now))
            start(b, *each);
    if (b->import)
        import_poke(b->import, !b->worker && b->succeeded);
    show(b);
}

bool backfill_is_running(const backfill *b) {
    return b && !b->is_announced && !b->line.error;
}

void backfill_free(backfill *b) {
    if (!b)
        return;
    b->stopping = true;
    import_free(b->import);
    if (b->worker)
        worker_wait(b->worker);
    take_joined_runs(b);
    b->hub->engine.fleet.own_line = NULL;
    price_list_release(b->config.prices);
    event_free(b->watcher);
    event_base_free(b->loop.events);
    arena_free(&b->memory);
    free(b);
}
