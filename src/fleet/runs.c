/* A workload's life across pictures: when it started, whether it has ended, and reused names. */
#include <math.h>

#include "base/text.h"
#include "fleet/steps.h"

#define REMEMBER_SECONDS 3600
#define MOST_ENDED_KEPT 1000

static fleet_workload *copy_without_present(fleet *f, const fleet_workload *old) {
    arena *a = &f->workload_memory;
    fleet_workload *w = ARENA_NEW(a, fleet_workload);
    *w = (fleet_workload){.id = arena_string(a, old->id),
                          .name = arena_string(a, old->name),
                          .type = arena_string(a, old->type),
                          .user = arena_string(a, old->user),
                          .group = arena_string(a, old->group),
                          .scheduler = old->scheduler,
                          .state = old->state,
                          .started_at = old->started_at,
                          .ended_at = old->ended_at,
                          .gpus_requested = old->gpus_requested,
                          .memory_requested_bytes = old->memory_requested_bytes,
                          .last_seen = old->last_seen,
                          .start_is_exact = old->start_is_exact};
    EACH(node, old->nodes)
        ARRAY_ADD(a, w->nodes, arena_string(a, *node));
    ARRAY_ADD(a, f->workloads, w);
    return w;
}

/* A pid or a container's name that comes back with another start is another run. */
static bool is_same_run(const fleet_workload *old, const fleet_workload *now) {
    bool started_since =
        old->start_is_exact && now->start_is_exact && now->started_at.value > old->last_seen.at + 1;
    bool lasts_as_its_processes =
        old->scheduler == SCHEDULER_PROCESS || old->scheduler == SCHEDULER_CONTAINER;
    return old->state == WORKLOAD_RUNNING && !(started_since && lasts_as_its_processes);
}

static bool is_in_a_gap(const fleet_workload *w, const map *silent_nodes) {
    EACH(node, w->nodes)
        if (map_get(silent_nodes, span_of(*node)))
            return true;
    return false;
}

static void keep_absent(fleet *f, const fleet_workload *old, bool superseded, const map *silent_nodes) {
    fleet_workload *w = copy_without_present(f, old);
    w->stale = w->state == WORKLOAD_RUNNING && !superseded && is_in_a_gap(w, silent_nodes);
    if (w->state == WORKLOAD_RUNNING && !w->stale) {
        w->state = WORKLOAD_ENDED;
        w->ended_at = known(w->last_seen.at);
    }
    if (!w->stale)
        w->gpus_allocated = w->gpu_share = known(0);
    if (superseded)
        w->id = arena_format(&f->workload_memory, "%s@%.0f", w->id, floor(w->started_at.value));
}

static int running_first(const void *a, const void *b) {
    const fleet_workload *first = *(fleet_workload *const *)a, *second = *(fleet_workload *const *)b;
    int order = first->ended_at.known - second->ended_at.known;
    order = order ? order : maybe_compare(second->ended_at, first->ended_at);
    return order ? order : text_compare(first->id, second->id);
}

void fleet_carry_workloads(fleet *f, const fleet *earlier) {
    AUTO_MAP map running = {0};
    AUTO_MAP map silent_nodes = {0};
    EACH(w, f->workloads) {
        map_put(&running, span_of((*w)->id), *w);
        (*w)->start_is_exact = (*w)->started_at.known;
        (*w)->started_at = maybe_or((*w)->started_at, known(f->now.at));
    }
    EACH(node, f->nodes) {
        bool silent = (*node)->status == NODE_DOWN;
        EACH(device, (*node)->devices)
            silent |= !(*device)->fresh;
        if (silent)
            map_put(&silent_nodes, span_of((*node)->name), *node);
    }

    size_t ended = 0;
    EACH(each, earlier->workloads) {
        const fleet_workload *old = *each;
        fleet_workload *now = map_get(&running, span_of(old->id));
        if (now && is_same_run(old, now)) {
            if (old->start_is_exact || !now->start_is_exact)
                now->started_at = old->started_at;
            now->start_is_exact |= old->start_is_exact;
        } else if (f->now.steady - old->last_seen.steady < REMEMBER_SECONDS &&
                   (!old->ended_at.known || ended++ < MOST_ENDED_KEPT)) {
            keep_absent(f, old, now != NULL, &silent_nodes);
        }
    }
    ARRAY_SORT(f->workloads, running_first);
}
