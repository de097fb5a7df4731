#include "fleet/fleet.h"

#include "fleet/steps.h"

const char *const gpu_state_names[GPU_STATE_COUNT] = {[GPU_UNKNOWN] = "unknown",
                                                      [GPU_BUSY] = "busy",
                                                      [GPU_IDLE] = "idle",
                                                      [GPU_UNAVAILABLE] = "unavailable",
                                                      [GPU_FREE] = "free"};
const char *const node_status_names[NODE_STATUS_COUNT] = {[NODE_UP] = "up", [NODE_DOWN] = "down"};
const char *const gpu_mode_names[GPU_MODE_COUNT] = {
    [MODE_EXCLUSIVE] = "exclusive", [MODE_SHARED] = "shared", [MODE_MIG] = "mig"};

void fleet_free(fleet *f) {
    arena_free(&f->memory);
    arena_free(&f->workload_memory);
    *f = (fleet){0};
}

void fleet_update(fleet *f, source_list sources, moment now) {
    /* Only the workloads of the last picture are read again, so the rest can go first. */
    arena_free(&f->memory);
    AUTO(fleet_free) fleet earlier = *f;
    *f = (fleet){.now = now, .sources = sources, .demo = earlier.demo};
    fleet_join(f);
    fleet_find_holders(f);
    fleet_carry_workloads(f, &earlier);
    fleet_sum_up(f);
}
