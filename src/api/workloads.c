/* The list of workloads, present and past. */
#include "api/listing.h"

#include "api/filter.h"
#include "api/folds.h"
#include "api/route_table.h"
#include "api/workload_item.h"
#include "base/text.h"
#include "fleet/picture/runs.h"
#include "model/sweep_name.h"
#include "store/ledger/run_search.h"
#include "store/ledger/run_values.h"
#include "store/ledger/task_runs.h"
#include <math.h>

/* A key is a run's row in the store, or below 0 the place of a live one among the request's present items. */
typedef struct {
    request *request;
    listing *listing;
    folds *folds;                       /* NULL unless sweeps are folded */
    map live_by_run;                    /* to its place in the present items */
    const workload_record *listed_task; /* of the array whose earlier tasks are being read */
    bool needs_tally;
    bool is_by_gpu; /* only the store knows which GPUs a run has held */
} workload_scan;

/* What the loop tells the worker. */
typedef struct {
    bool folds_sweeps;
    bool wants_whole_arrays; /* with no period, a listed array brings its earlier tasks, as its card does */
    bool is_all_live;        /* the store has nothing else to add */
} list_wish;

static void offer(const workload_scan *scan, const workload_item *item, int64_t key) {
    if (scan->folds)
        folds_offer(scan->folds, item, key);
    else
        listing_offer(scan->listing, item, key);
}

static span run_key(arena *a, const workload_record *w, double start) {
    return span_of(arena_format(a, "%s %.3f", w->run_of, start));
}

static void offer_stored(void *context, workload_record *stored, int64_t id) {
    AUTO_ARENA arena a = {0};
    const workload_scan *scan = context;
    const request *r = scan->request;
    const void *const *live = map_get(&scan->live_by_run, run_key(&a, stored, stored->stats.run));
    if (!live)
        live = map_get(&scan->live_by_run, run_key(&a, stored, stored->started_at.value));
    if (live && scan->is_by_gpu)
        offer(scan, *live, ~(int64_t)(live - r->present_items.items));
    if (live)
        return;
    if (scan->needs_tally)
        runs_add_tally(r->db, r->prices, id, stored);
    offer(scan, workload_item_join(&a, r->hub, NULL, stored), id);
}

static const void *fetch(void *context, arena *memory, int64_t key) {
    const request *r = context;
    const workload_item *live = key < 0 ? r->present_items.items[~key] : NULL;
    const workload_record *stored = key < 0 ? NULL : runs_read(r->db, memory, r->prices, key);
    return workload_item_join(memory, r->hub, live, stored);
}

static bool ran_within(const workload_record *w, period when) {
    return maybe_or(w->started_at, w->submitted_at).value <= when.end &&
           maybe_or(w->ended_at, known(INFINITY)).value >= when.start;
}

static int list_with_count_of_past(request *r) {
    listing *l = listing_open(r, workload_columns(&r->memory), &(error){0});
    for (size_t i = 0; i < r->present_items.count; i++)
        listing_offer(l, r->present_items.items[i], ~(int64_t)i);
    listing_count_rest(l, r->present_rest);
    listing_count_more(l, runs_count_ended(r->db, r->when, r->viewer));
    return listing_finish(l, fetch, r, NULL);
}

/* Gives the time since which a run that ended may be among them. */
static double offer_live(workload_scan *scan) {
    request *r = scan->request;
    const list_wish *wish = r->written;
    double recent_since = r->now;
    for (size_t i = 0; i < r->present_items.count; i++) {
        const void **place = &r->present_items.items[i];
        const workload_item *item = *place;
        const workload_record *w = item->record;
        if (w->ended_at.known)
            recent_since = fmin(recent_since, w->ended_at.value - 1);
        map_put(&scan->live_by_run, run_key(&r->memory, w, w->stats.run), place);
        if (w->started_at.known)
            map_put(&scan->live_by_run, run_key(&r->memory, w, w->started_at.value), place);
        if (!scan->is_by_gpu && (wish->is_all_live || ran_within(w, r->when)))
            offer(scan, item, ~(int64_t)i);
    }
    return recent_since;
}

static void offer_stored_task(void *context, workload_record *stored, int64_t id) {
    const workload_scan *scan = context;
    if (ran_within(stored, scan->request->when))
        offer_stored(context, stored, id);
}

static void count_value(void *l, const char *value) {
    listing_count_value(l, value);
}

/* A list of values needs only one field of the runs that are too old to be live. Gives the period of the
 * rest. */
static period count_old_values(const workload_scan *scan, run_search search) {
    const char *field = listing_field_counted_in_all(scan->listing);
    if (search.gpu || !run_values_has(field))
        return search.when;
    run_values_visit(scan->request->db, field, search.when, search.recent_since, count_value, scan->listing);
    return (period){.start = fmax(search.when.start, search.recent_since), .end = search.when.end};
}

/* One array's tasks are found by their aliases, with no look at the rest of the period. */
static void offer_past(workload_scan *scan, run_search search) {
    span array = span_of(listing_required(scan->listing, "sweep"));
    db *d = scan->request->db;
    search.when = count_old_values(scan, search);
    if (!search.gpu && span_drop_prefix(&array, "slurm:"))
        task_runs_visit(d, array.at, false, offer_stored_task, scan);
    else
        listing_count_more(scan->listing, runs_scan(d, search, offer_stored, scan));
}

static void offer_earlier_task(void *context, workload_record *stored, int64_t id) {
    const workload_scan *scan = context;
    const list_wish *wish = scan->request->written;
    bool was_offered = !wish->is_all_live && ran_within(stored, scan->request->when);
    if (!was_offered && sweep_is_same_array(stored, scan->listed_task))
        offer_stored(context, stored, id);
}

static void offer_earlier_tasks(workload_scan *scan) {
    request *r = scan->request;
    AUTO_MAP map seen = {0};
    EACH(each, r->present_items) {
        const workload_item *item = *each;
        task_name name;
        if (!sweep_has_as_task(item->record) || !task_name_read(item->record->alias, &name) ||
            map_get(&seen, name.array))
            continue;
        map_put(&seen, name.array, scan);
        scan->listed_task = item->record;
        task_runs_visit(r->db, arena_text(&r->memory, name.array), false, offer_earlier_task, scan);
    }
}

static int list_with_past(request *r) {
    static const char *const known_to_store[] = {"name", "user", "group", NULL};
    error err;
    const char *gpu_uuid = query_take(&r->parameters, "gpu");
    listing *l = listing_open(r, workload_columns(&r->memory), &err);
    if (!l)
        return request_refuse(r, &err);
    const list_wish *wish = r->written;
    /* A sweep's last task may be anywhere in the period. */
    bool reads_all = gpu_uuid || (wish->folds_sweeps && task_runs_ended_since(r->db, r->when.start));
    workload_scan scan = {.request = r,
                          .folds = wish->folds_sweeps ? folds_open(r, l, fetch, r) : NULL,
                          .listing = l,
                          .needs_tally = listing_reads(l, workload_column_reads_stats),
                          .is_by_gpu = gpu_uuid};
    double recent_since = offer_live(&scan);
    if (r->present_rest)
        listing_count_rest(l, r->present_rest);
    run_search search = {.when = r->when,
                         .viewer = r->viewer,
                         .name = listing_required(l, "name"),
                         .user = listing_required(l, "user"),
                         .group = listing_required(l, "group"),
                         .part = listing_search(l),
                         .gpu = gpu_uuid,
                         .enough = reads_all ? 0 : listing_page_end(l, known_to_store, "ended_at"),
                         .recent_since = recent_since,
                         .skips_open = r->present_rest};
    if (!wish->is_all_live)
        offer_past(&scan, search);
    if (wish->wants_whole_arrays)
        offer_earlier_tasks(&scan);
    map_free(&scan.live_by_run);
    return scan.folds ? folds_finish(scan.folds) : listing_finish(l, fetch, r, NULL);
}

static bool wants_only_open(const request *r) {
    bool is_asked = false;
    EACH(p, r->parameters) {
        if (!text_equal(p->name, "state"))
            continue;
        if (!text_equal(p->value, "running") && !text_equal(p->value, "pending") &&
            !text_equal(p->value, "suspended"))
            return false;
        is_asked = true;
    }
    return is_asked;
}

/* Some workloads of the picture, as items. */
typedef struct {
    item_list workloads;
    workload_item last;
} live_items;

static const void *fetch_live(void *context, arena *memory, int64_t key) {
    live_items *live = context;
    live->last = workload_item_of_live(live->workloads.items[key]);
    return &live->last;
}

static item_source source_of(live_items *live) {
    return (item_source){.count = live->workloads.count, .fetch = fetch_live, .context = live};
}

/* The open ones come first in a picture. */
static size_t count_open(const fleet *f) {
    size_t open = f->workloads.count;
    while (open && f->workloads.items[open - 1]->record.state > WORKLOAD_RUNNING)
        open--;
    return open;
}

static item_list open_within(request *r, const fleet *f, size_t open, bool has_period) {
    if (!has_period)
        return (item_list){.items = ITEMS(f->workloads).items, .count = open};
    ARRAY(const void *) within = {0};
    for (size_t i = 0; i < open; i++)
        if (ran_within(&f->workloads.items[i]->record, r->when))
            ARRAY_ADD(&r->memory, within, f->workloads.items[i]);
    return ITEMS(within);
}

static void copy_for_worker(request *r, const fleet_workload *w) {
    ARRAY_ADD(&r->memory, r->present_items, workload_item_copy(&r->memory, w));
}

static bool has_tasks(const fleet *f) {
    EACH(w, f->workloads)
        if (sweep_has_as_task(&(*w)->record))
            return true;
    return false;
}

static int list_live_folded(request *r, item_source live) {
    error err;
    listing *l = listing_open(r, workload_columns(&r->memory), &err);
    if (!l)
        return request_refuse(r, &err);
    folds *rows = folds_open(r, l, live.fetch, live.context);
    for (int64_t key = 0; key < (int64_t)live.count; key++)
        folds_offer(rows, live.fetch(live.context, &r->memory, key), key);
    return folds_finish(rows);
}

/* A large fleet has too many open workloads to copy for each request. */
static int hand_over_present(request *r, const fleet *f, bool has_period) {
    size_t open = count_open(f);
    live_items live = {.workloads = open_within(r, f, open, has_period)};
    shortlist few = {0};
    const list_wish *wish = r->written;
    bool needs_each = query_get(r->parameters, "gpu") || query_get(r->parameters, "sweep");
    if (!needs_each && !(wish->folds_sweeps && has_tasks(f)))
        few = listing_shortlist(r, workload_columns(&r->memory), source_of(&live));
    r->present_rest = few.rest;
    bool only_counts =
        few.fills_page && !wish->folds_sweeps && r->hub->store && store_is_up_to_date(r->hub->store);
    EACH(key, few.keys)
        copy_for_worker(r, live.workloads.items[*key]);
    for (size_t i = few.rest ? open : 0; i < f->workloads.count; i++) {
        const workload_record *w = &f->workloads.items[i]->record;
        bool is_stored = w->stats.recorded && w->stats.end_recorded;
        if (!only_counts)
            copy_for_worker(r, f->workloads.items[i]);
        else if (!is_stored && ran_within(w, r->when))
            listing_count_more(few.rest, 1);
    }
    return request_hand_over(r, only_counts ? list_with_count_of_past : list_with_past);
}

static bool has_pod(const fleet_workload *w, const typed_text *wanted) {
    if (w->record.scheduler != SCHEDULER_KUBERNETES)
        return false;
    for (size_t i = 0; w->job && i < w->job->placements.count; i++)
        if (filter_has_typed(w->job->placements.items[i].name, wanted))
            return true;
    EACH(g, w->gpus)
        if (filter_has_typed(hold_instance(*g, fleet_hold_of(*g, w)), wanted))
            return true;
    return false;
}

/* Only the picture has the names of pods at hand. As kubectl prints one, it may follow its namespace. */
static int list_by_pod(request *r, const fleet *f, const char *text) {
    if (request_has_period(r) || query_get(r->parameters, "gpu"))
        return exchange_fail(r->exchange, 400, "pod finds present work alone; leave out the period and gpu");
    const char *slash = strchr(text, '/');
    span namespace = span_trim(span_before_first(span_of(text), "/"));
    typed_text wanted = filter_read_typed(&r->memory, slash ? slash + 1 : text);
    ARRAY(const fleet_workload *) found = {0};
    EACH(w, f->workloads)
        if ((!slash || span_is_caseless(namespace, text_or((*w)->record.namespace, ""))) &&
            has_pod(*w, &wanted))
            ARRAY_ADD(&r->memory, found, *w);
    live_items live = {.workloads = ITEMS(found)};
    return listing_answer_from(r, workload_columns(&r->memory), source_of(&live), NULL);
}

int list_workloads(request *r) {
    const fleet *f = request_picture(r);
    bool has_period = request_has_period(r);
    bool lacks_some = r->hub->store &&
                      maybe_above(f->lasting.ended_cut_at, r->now - REMEMBER_ENDED_SECONDS) &&
                      !wants_only_open(r);
    live_items live = {.workloads = ITEMS(f->workloads)};
    error err;
    const char *fold = text_or(query_take(&r->parameters, "fold"), "false");
    list_wish *wish = r->written = ARENA_NEW(&r->memory, list_wish);
    wish->folds_sweeps = text_equal(fold, "true");
    if (!wish->folds_sweeps && !text_equal(fold, "false"))
        return exchange_fail(r->exchange, 400, "fold is true or false, not '%s'", fold);
    const char *pod = query_take(&r->parameters, "pod");
    if (pod)
        return list_by_pod(r, f, pod);
    bool is_all_live = !has_period && !lacks_some && !query_get(r->parameters, "gpu");
    bool has_folds = wish->folds_sweeps && has_tasks(f);
    wish->is_all_live = is_all_live;
    wish->wants_whole_arrays =
        has_folds && r->hub->store && !has_period && !wants_only_open(r) && !query_get(r->parameters, "gpu");
    if (is_all_live && has_folds && !wish->wants_whole_arrays)
        return list_live_folded(r, source_of(&live));
    if (is_all_live && !has_folds)
        return listing_answer_from(r, workload_columns(&r->memory), source_of(&live), NULL);
    if (!request_period(r, has_period ? WEEK_SECONDS : REMEMBER_ENDED_SECONDS, &r->when, &err))
        return request_refuse(r, &err);
    return hand_over_present(r, f, has_period);
}
