/* The list of workloads, present and past. */
#include "api/listing.h"

#include "api/resources.h"
#include "api/route_table.h"
#include "base/text.h"
#include "fleet/runs.h"
#include "store/run_search.h"
#include <math.h>

/* A key is a run's row in the store, or below 0 the place of a present one. */
typedef struct {
    request *request;
    listing *listing;
    map present;
    bool needs_tally;
    bool is_by_gpu; /* only the store knows which GPUs a run has held */
} workload_scan;

static const char *run_key(arena *a, const fleet_workload *w, double start) {
    return arena_format(a, "%s %.3f", w->run_of, start);
}

static void offer_stored(void *context, fleet_workload *w, int64_t id) {
    AUTO_ARENA arena a = {0};
    const workload_scan *scan = context;
    const void *const *present = map_get(&scan->present, span_of(run_key(&a, w, w->stats.run)));
    present = present ? present : map_get(&scan->present, span_of(run_key(&a, w, w->started_at.value)));
    if (present && scan->is_by_gpu)
        listing_offer(scan->listing, *present, ~(int64_t)(present - scan->request->present_items.items));
    if (present)
        return;
    w->cluster = text_or(w->cluster, scan->request->hub->cluster);
    if (scan->needs_tally)
        runs_add_tally(scan->request->db, scan->request->prices, id, w);
    listing_offer(scan->listing, w, id);
}

static const void *fetch(void *context, arena *memory, int64_t key) {
    const request *r = context;
    fleet_workload *stored = key < 0 ? NULL : runs_read(r->db, memory, r->prices, key);
    if (stored)
        stored->cluster = text_or(stored->cluster, r->hub->cluster);
    return key < 0 ? r->present_items.items[~key] : stored;
}

static int list_with_past(request *r) {
    error err;
    const char *gpu_uuid = query_take(&r->parameters, "gpu");
    listing *l = listing_open(r, workload_columns(&r->memory), &err);
    if (!l)
        return request_refuse(r, &err);
    workload_scan scan = {
        r, l, {0}, listing_reads(l, offsetof(fleet_workload, stats), sizeof(workload_stats)), gpu_uuid};
    run_search search = {r->when,
                         listing_required(l, "name"),
                         listing_required(l, "user"),
                         listing_required(l, "group"),
                         listing_search(l),
                         gpu_uuid,
                         .recent_since = r->now};
    static const char *const stores_own[] = {"name", "user", "group", NULL};
    if (!gpu_uuid && person_sees(r->viewer, search.user, search.group))
        search.enough = listing_page_end(l, stores_own, "ended_at");
    for (size_t i = 0; i < r->present_items.count; i++) {
        const fleet_workload *w = r->present_items.items[i];
        search.recent_since = fmin(search.recent_since, maybe_or(w->ended_at, known(INFINITY)).value - 1);
        map_put(&scan.present, span_of(run_key(&r->memory, w, w->stats.run)), &r->present_items.items[i]);
        if (w->started_at.known)
            map_put(&scan.present, span_of(run_key(&r->memory, w, w->started_at.value)),
                    &r->present_items.items[i]);
        if (!gpu_uuid && maybe_or(w->started_at, w->submitted_at).value <= r->when.end &&
            maybe_or(w->ended_at, known(INFINITY)).value >= r->when.start)
            listing_offer(l, w, ~(int64_t)i);
    }
    listing_count_more(l, runs_scan(r->db, search, offer_stored, &scan));
    map_free(&scan.present);
    return listing_finish(l, fetch, r, NULL);
}

int list_workloads(request *r) {
    const fleet *f = request_picture(r);
    bool lacks_some = r->hub->store && maybe_above(f->ended_cut_at, r->now - REMEMBER_ENDED_SECONDS);
    error err;
    if (!request_has_period(r) && !lacks_some && !query_get(r->parameters, "gpu"))
        return listing_answer(r, workload_columns(&r->memory), ITEMS(f->workloads), NULL);
    if (!request_period(r, request_has_period(r) ? WEEK_SECONDS : REMEMBER_ENDED_SECONDS, &r->when, &err))
        return request_refuse(r, &err);
    EACH(w, f->workloads)
        ARRAY_ADD(&r->memory, r->present_items, fleet_copy_workload(&r->memory, *w));
    return request_hand_over(r, list_with_past);
}
