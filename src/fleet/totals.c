/* Each GPU's state, and the sums for nodes and the whole fleet. */
#include "fleet/steps.h"

static gpu_state state_of(const fleet_gpu *g) {
    maybe activity = gpu_activity(&g->gpu.values);
    if (!g->fresh || (g->holds.count && !activity.known))
        return GPU_UNKNOWN;
    if (g->holds.count)
        return activity.value >= BUSY_UTILIZATION ? GPU_BUSY : GPU_IDLE;
    return g->fault ? GPU_UNAVAILABLE : GPU_FREE;
}

static void judge(fleet_gpu *g) {
    g->fault = gpu_fault(&g->gpu);
    g->state = state_of(g);
}

/* A device in MIG mode is in the state of its most telling slice. */
static void judge_device(fleet_gpu *device) {
    static const int rank[GPU_STATE_COUNT] = {
        [GPU_BUSY] = 4, [GPU_UNKNOWN] = 3, [GPU_IDLE] = 2, [GPU_UNAVAILABLE] = 1, [GPU_FREE] = 0};
    judge(device);
    EACH(slice, device->slices) {
        judge(*slice);
        if (rank[(*slice)->state] > rank[device->state])
            device->state = (*slice)->state;
    }
}

static void add_device(gpu_totals *totals, const fleet_gpu *device) {
    const gpu_values *values = &device->gpu.values;
    bool held = device->holds.count > 0;
    maybe allocated = held ? gpu_get(values, GPU_MEMORY_TOTAL) : device->fresh ? known(0) : UNKNOWN;
    EACH(slice, device->slices)
        if ((*slice)->holds.count && !device->holds.count) {
            allocated = held ? allocated : UNKNOWN;
            held = true;
            maybe_add(&allocated, gpu_get(&(*slice)->gpu.values, GPU_MEMORY_TOTAL));
        }
    totals->gpus++;
    totals->gpus_allocated += held;
    totals->by_state[device->state]++;
    if (gpu_get(values, GPU_MEMORY_TOTAL).known)
        maybe_add(&totals->memory_allocated_bytes, allocated);
    maybe_add(&totals->memory_total_bytes, gpu_get(values, GPU_MEMORY_TOTAL));
    maybe_add(&totals->memory_used_bytes, gpu_get(values, GPU_MEMORY_USED));
    maybe_add(&totals->power_watts, gpu_get(values, GPU_POWER));
    mean_add(&totals->utilization_terms, gpu_get(values, GPU_UTILIZATION), 1);
    totals->utilization = mean_of(totals->utilization_terms);
}

static gpu_mode mode_of(const fleet_gpu *device) {
    size_t claims = 0;
    EACH(held, device->holds)
        if (held->claim)
            claims += held->claim->replica ? 2 : 1;
    return device->gpu.mig_enabled ? MODE_MIG : claims > 1 ? MODE_SHARED : MODE_EXCLUSIVE;
}

static void sum_up_node(fleet *f, fleet_node *node) {
    node->healthy = node->status == NODE_UP;
    EACH(device, node->devices) {
        judge_device(*device);
        add_device(&node->totals, *device);
        add_device(&f->totals, *device);
        node->healthy &= !(*device)->fault;
        if (mode_of(*device) > node->mode)
            node->mode = mode_of(*device);
    }
    EACH(t, node->testimonies)
        node->healthy &= !(t->fresh && t->report->gpus_lost);
    f->nodes_up += node->status == NODE_UP;
    f->nodes_allocated += node->totals.gpus_allocated > 0;
    f->nodes_unhealthy += !node->healthy;
}

void fleet_sum_up(fleet *f) {
    EACH(node, f->nodes)
        sum_up_node(f, *node);
    EACH(w, f->workloads)
        f->workloads_by_state[(*w)->state]++;
}
