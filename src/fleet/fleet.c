#include "fleet/fleet.h"

#include <math.h>

#include "base/text.h"
#include "fleet/steps.h"

const char *const gpu_state_names[GPU_STATE_COUNT] = {[GPU_UNKNOWN] = "unknown",
                                                      [GPU_BUSY] = "busy",
                                                      [GPU_IDLE] = "idle",
                                                      [GPU_UNAVAILABLE] = "unavailable",
                                                      [GPU_FREE] = "free"};
const char *const node_status_names[NODE_STATUS_COUNT] = {
    [NODE_UP] = "up", [NODE_DOWN] = "down", [NODE_DRAINED] = "drained"};
const char *const gpu_mode_names[GPU_MODE_COUNT] = {
    [MODE_EXCLUSIVE] = "exclusive", [MODE_SHARED] = "shared", [MODE_MIG] = "mig"};

void fleet_free(fleet *f) {
    map_free(&f->groups_by_user);
    map_free(&f->nodes_by_name);
    arena_free(&f->memory);
    arena_free(&f->workload_memory);
    *f = (fleet){0};
}

static void list_source_lines(fleet *f) {
    EACH(source, f->sources) {
        ARRAY_ADD(&f->memory, f->source_lines, *source);
        if (!(*source)->reading)
            continue;
        EACH(note, (*source)->reading->notes) {
            source_state *line = ARENA_NEW(&f->memory, source_state);
            *line = (source_state){(*source)->kind,
                                   note->name,
                                   .tried = true,
                                   .up = note->is_fine,
                                   .error = note->message,
                                   .reading = (*source)->reading,
                                   .read_at = (*source)->read_at};
            ARRAY_ADD(&f->memory, f->source_lines, line);
        }
    }
}

void fleet_update(fleet *f, source_list sources, moment now) {
    /* Only the workloads of the last picture are read again, so the rest can go first. */
    arena_free(&f->memory);
    map_free(&f->nodes_by_name);
    fleet earlier = *f;
    *f = (fleet){f->groups_by_user, f->demo,    f->is_recorded,    f->recorded_since,
                 f->recorded_until, .now = now, .sources = sources};
    roll r = {f};
    list_source_lines(f);
    fleet_join(f);
    fleet_add_jobs(&r);
    fleet_find_holders(&r);
    fleet_carry_workloads(f, &earlier, &r.by_id);
    fleet_sum_up(f);
    map_free(&r.by_id);
    map_free(&r.by_part);
    arena_free(&earlier.workload_memory);
}

static void fetch_node(const fleet_node *node) {
    for (size_t i = 0; i < COUNT_OF(node->stretches); i++)
        memory_prefetch(node->stretches[i].at, node->stretches[i].size);
}

bool fleet_fetch_nodes_after(const fleet *f, fleet_node *const *node) {
    size_t left = (size_t)(f->nodes.items + f->nodes.count - node);
    if (left > 2)
        __builtin_prefetch(node[2]);
    if (left > 1)
        fetch_node(node[1]);
    return true;
}

bool fleet_fetch_workloads_after(const fleet *f, fleet_workload *const *w) {
    if (f->workloads.items + f->workloads.count - w <= 6)
        return true;
    memory_prefetch((const char *)w[6], sizeof **w);
    __builtin_prefetch(w[4]->first_node);
    __builtin_prefetch(w[4]->gpus.items);
    if (w[2]->first_node && w[2]->first_node != w[1]->first_node)
        fetch_node(w[2]->first_node);
    return true;
}

fleet_node *fleet_find_node(const fleet *f, const char *name) {
    return map_get(&f->nodes_by_name, span_of(name));
}

hold *fleet_hold_of(const fleet_gpu *g, const fleet_workload *w) {
    EACH(held, g->holds)
        if (held->workload == w)
            return held;
    return NULL;
}

maybe hold_activity(const fleet_gpu *g, const hold *held) {
    bool is_the_devices =
        g->holds.count == 1 || maybe_equal(held->utilization, gpu_get(&g->gpu->values, GPU_UTILIZATION));
    if (is_the_devices && !held->video_utilization.known)
        return maybe_or(gpu_activity(&g->gpu->values), held->utilization);
    maybe video = g->holds.count == 1 ? gpu_activity(&g->gpu->values) : held->video_utilization;
    return held->utilization.known ? known(fmax(held->utilization.value, video.value)) : UNKNOWN;
}

const char *hold_instance(const fleet_gpu *g, const hold *held) {
    if (held->workload->scheduler != SCHEDULER_KUBERNETES)
        return g->node_name;
    return text_or(held->placement ? held->placement->name : NULL,
                   held->claim ? held->claim->owner.key : held->workload->name);
}
