#include "hub/import.h"

#include <event2/event.h>
#include <math.h>

#include "base/text.h"
#include "base/worker.h"
#include "fleet/jobs.h"
#include "fleet/outcomes.h"
#include "fleet/runs.h"
#include "source/slurm/history.h"
#include "store/import.h"
#include "store/restore.h"

/* A window grows while slurmdbd answers it easily, and each call is followed by as long a rest. */
#define FIRST_WINDOW_SECONDS 86400
#define SHORTEST_WINDOW_SECONDS 900
#define LONGEST_WINDOW_SECONDS (7 * 86400)
#define EASY_CALL_SECONDS 2
#define EASY_CALL_JOBS 5000
#define SHORTEST_REST_SECONDS 0.1
#define LONGEST_REST_SECONDS 600

struct import {
    hub *hub;
    slurm_history *history;
    struct event *timer;
    period wanted;  /* it ends when the live ledger has begun */
    period covered; /* so far */
    double window_seconds, rest_seconds, asked_at;
    bool has_started, has_met_gpus;
    const char *doubt; /* a literal, or NULL */
    error trouble;

    /* Being written. */
    worker *worker;
    import_batch batch;
    arena memory;
    bool is_written;
    error failure;
    atomic_bool stopping;
};

static imported_part part_on(import *im, const placement *p) {
    arena *a = &im->memory;
    const fleet_node *node = fleet_find_node(&im->hub->engine.fleet, p->node);
    imported_part part = {arena_string(a, p->node), .model = arena_string(a, p->model),
                          .at_least = p->unit_share < 1 && !p->mig_profile};
    if (!node || !node->devices.count)
        return part;
    /* A node may have had other GPUs then. */
    bool was_another =
        p->model && node->listing.model && !span_starts(span_of(p->model), node->listing.model);
    part.node_id = arena_string(a, node->id);
    part.model =
        was_another ? part.model : arena_string(a, text_or(node->devices.items[0]->gpu->model, p->model));
    part.instance_type = arena_string(a, node->cloud.type);
    return part;
}

static void add_job(import *im, fleet_workload w) {
    arena *a = &im->memory;
    imported_job *job = ARENA_NEW(a, imported_job);
    imported_part *part = NULL;
    w.nodes = (string_array){0};
    EACH(p, w.job->placements) {
        if (p->units <= 0)
            continue;
        if (!part || !text_equal(part->node_name, p->node)) {
            *(part = ARRAY_PUSH(a, job->parts)) = part_on(im, p);
            ARRAY_ADD(a, w.nodes, part->node_name);
        }
        part->share += p->units * p->unit_share;
    }
    workload_outcome outcome = w.outcome ? *w.outcome : outcome_judge(a, &w, NULL, (clue_list){0});
    w.outcome = &outcome;
    memcpy(&job->workload, &w, offsetof(fleet_workload, gpus));
    fleet_own_texts(a, &job->workload);
    if (part)
        ARRAY_ADD(a, im->batch.jobs, job);
}

static fleet_workload workload_of(const import *im, const listed_job *j) {
    fleet_workload w = fleet_workload_of_job(j);
    w.start_is_exact = true;
    w.stats = (workload_stats){j->started_at.value, .most_gpus = j->gpus_requested,
                               .gpu_wait_seconds = waits_of_job(j, 0)};
    fleet_apply_groups(&im->hub->engine.fleet, &w);
    return w;
}

static int first_to_end(const void *a, const void *b) {
    return maybe_compare((*(imported_job *const *)a)->workload.ended_at,
                         (*(imported_job *const *)b)->workload.ended_at);
}

static void write_jobs(void *context) {
    import *im = context;
    do
        im->is_written = store_commit(im->hub->view.store, import_write, &im->batch, &im->failure);
    while (im->is_written && im->batch.jobs_done < im->batch.jobs.count && !im->stopping);
}

static void try_later(import *im, const char *failure) {
    error_write(&im->trouble, "%s; it is tried again", failure);
    clock_arm(im->timer, im->rest_seconds = fmin(LONGEST_REST_SECONDS, fmax(1, 2 * im->rest_seconds)));
}

static void on_written(void *context) {
    import *im = context;
    hub *h = im->hub;
    period covered = im->batch.covered;
    im->worker = NULL;
    im->batch = (import_batch){0};
    arena_free(&im->memory);
    if (!im->is_written) {
        EACH(w, h->engine.fleet.workloads)
            (*w)->stats.is_imported = false;
        try_later(im, im->failure.message);
        return;
    }
    if (covered.end > covered.start)
        im->covered = covered;
    else
        store_restore_imported(h->view.store, &h->engine.fleet, h->engine.prices);
    clock_arm(im->timer, im->rest_seconds);
}

static void begin_writing(import *im) {
    im->batch.watched_since = im->wanted.end;
    ARRAY_SORT(im->batch.jobs, first_to_end);
    if ((im->worker = worker_start(im->hub->loop.events, write_jobs, on_written, im)))
        return;
    im->is_written = error_set(&im->failure, "cannot start a thread; raise `ulimit -u`");
    on_written(im);
}

static void on_jobs(void *context, reading *jobs, const char *failure) {
    import *im = context;
    double took = clock_now().steady - im->asked_at,
           load = jobs ? fmax(took / EASY_CALL_SECONDS, (double)jobs->jobs.count / EASY_CALL_JOBS) : INFINITY;

    im->window_seconds =
        fmax(SHORTEST_WINDOW_SECONDS, fmin(LONGEST_WINDOW_SECONDS, im->window_seconds * (load < 1   ? 2
                                                                                         : load > 4 ? 0.5
                                                                                                    : 1)));
    if (!jobs) {
        im->batch = (import_batch){0};
        try_later(im, failure);
        return;
    }
    im->rest_seconds = fmax(SHORTEST_REST_SECONDS, took);
    im->has_met_gpus |= jobs->jobs.count > 0;
    im->doubt = im->has_met_gpus ? NULL : text_or(jobs->warning, im->doubt);
    im->trouble = (error){0};
    hub_picture(im->hub);
    EACH(j, jobs->jobs)
        add_job(im, workload_of(im, *j));
    reading_free(jobs);
    begin_writing(im);
}

static bool is_done(const import *im) {
    return im->has_started && im->covered.end >= im->wanted.end;
}

static void ask_for_next(evutil_socket_t fd, short what, void *context) {
    import *im = context;
    if (is_done(im))
        return;
    period window = {im->covered.end, fmin(im->wanted.end, im->covered.end + im->window_seconds)};
    im->batch.covered = (period){im->covered.start, window.end};
    im->batch.is_last = window.end == im->wanted.end;
    im->asked_at = clock_now().steady;

    slurm_history_ask(im->history, window);
}

import *import_new(hub *h, const settings *s, double from){import *im = memory_new(sizeof *im);
*im = (import){h,
               slurm_history_new(h->loop.events, s, on_jobs, im),
               memory_checked(evtimer_new(h->loop.events, ask_for_next, im)),
               {from},
               .window_seconds = FIRST_WINDOW_SECONDS};
if (im->history)
    return im;
import_free(im);
return NULL;
}

static void start(import *im) {
    db *d = store_begin_reading(im->hub->view.store);
    period before = import_covered(d);
    bool goes_on = store_end_reading(im->hub->view.store, d, &(error){0}) &&
                   before.start <= im->wanted.start && before.end >= im->wanted.start;
    im->covered = goes_on ? before : (period){im->wanted.start, im->wanted.start};
    im->has_started = true;
    clock_arm(im->timer, 0);
}

static void import_just_ended(import *im) {
    EACH(each, im->hub->engine.fleet.workloads) {
        fleet_workload *w = *each;
        if (w->job && w->job->bills_exactly && w->stats.times_settled >= TIMES_SETTLED &&
            !w->stats.is_imported && w->started_at.value < im->wanted.end &&
            w->ended_at.value > im->wanted.start) {
            w->stats.is_imported = true;
            add_job(im, *w);
        }
    }
    if (im->batch.jobs.count)
        begin_writing(im);
}

void import_poke(import *im, bool may_start) {
    const fleet *f = &im->hub->engine.fleet;
    EACH(each, f->sources)
        if (im->wanted.end == 0 && (*each)->offers & OFFERS_PARTITIONS && source_is_fresh(*each, f->now))
            im->wanted.end = f->now.at;
    if (!im->has_started && may_start && im->wanted.end > 0)
        start(im);
    if (is_done(im) && !im->worker)
        import_just_ended(im);
}

double import_progress(const import *im, const char **trouble) {
    *trouble = im->trouble.message[0] ? im->trouble.message : is_done(im) ? im->doubt : NULL;
    return is_done(im)       ? 1
           : im->has_started ? (im->covered.end - im->wanted.start) / (im->wanted.end - im->wanted.start)
                             : 0;
}

void import_free(import *im) {
    if (!im)
        return;
    im->stopping = true;
    if (im->worker)
        worker_wait(im->worker);
    slurm_history_free(im->history);
    event_free(im->timer);
    arena_free(&im->memory);
    free(im);
}
