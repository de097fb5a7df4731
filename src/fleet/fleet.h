/* The present picture: every source's last reading, joined. No I/O; time is an argument. */
#pragma once

#include "model/reading.h"

typedef enum { GPU_UNKNOWN, GPU_BUSY, GPU_IDLE, GPU_UNAVAILABLE, GPU_FREE, GPU_STATE_COUNT } gpu_state;
typedef enum { NODE_UP, NODE_DOWN, NODE_STATUS_COUNT } node_status;
typedef enum { MODE_EXCLUSIVE, MODE_SHARED, MODE_MIG, GPU_MODE_COUNT } gpu_mode;

extern const char *const gpu_state_names[GPU_STATE_COUNT];
extern const char *const node_status_names[NODE_STATUS_COUNT];
extern const char *const gpu_mode_names[GPU_MODE_COUNT];

typedef struct fleet_node fleet_node;
typedef struct fleet_gpu fleet_gpu;

/* Its text is its own, so it outlives the readings that told of it. */
typedef struct {
    const char *id, *name, *type, *user, *group;
    scheduler scheduler;
    workload_state state;
    string_array nodes;
    maybe started_at, ended_at, gpus_requested, memory_requested_bytes;
    moment last_seen;
    bool start_is_exact; /* else it is when the hub first saw it */
    bool stale;          /* its nodes are in a gap, so it may have ended */

    /* Of the present only. */
    ARRAY(fleet_gpu *) gpus;
    maybe gpus_allocated, gpu_share, memory_used_bytes, utilization;
    maybe cpu_cores, host_memory_bytes;
} fleet_workload;

/* One workload's hold on one GPU or slice. */
typedef struct {
    fleet_workload *workload;
    const claim *claim;                   /* NULL if only its processes tell of it */
    maybe memory_used_bytes, utilization; /* its own where known, else the GPU's */
    maybe video_utilization;
    double share; /* of a whole device */
} hold;

struct fleet_gpu {
    gpu gpu; /* in a gap, it knows only its total memory */
    fleet_node *node;
    const char *node_name;
    ARRAY(fleet_gpu *) slices;
    ARRAY(hold) holds;
    string_array workload_ids, holders;
    gpu_state state;
    const char *fault;
    bool fresh;
    bool processes_listed;
    maybe daemon_memory_bytes; /* in use by processes that hold nothing */
};

typedef struct {
    process process;
    fleet_gpu *gpu;
    const char *node_name, *gpu_uuid, *workload_id;
    maybe gpu_index, gpu_instance_id;
} fleet_process;

/* Sums over devices: a device in MIG mode counts once. */
typedef struct {
    size_t gpus, gpus_allocated, by_state[GPU_STATE_COUNT];
    maybe memory_total_bytes, memory_allocated_bytes, memory_used_bytes, power_watts, utilization;
    mean utilization_terms;
} gpu_totals;

/* What one source says of one node. */
typedef struct {
    const source_state *source;
    const node_report *report;
    bool fresh;
} testimony;

struct fleet_node {
    const char *name, *address, *instance, *role;
    node_status status;
    bool healthy;
    gpu_mode mode;
    host_values host;
    gpu_totals totals;
    ARRAY(fleet_gpu *) devices;
    ARRAY(testimony) testimonies;
    const char *error; /* why it is down, or NULL */
};

typedef struct {
    arena memory, workload_memory;
    moment now;
    source_list sources;
    ARRAY(fleet_node *) nodes;
    ARRAY(fleet_gpu *) gpus; /* a device in MIG mode is here once for each slice */
    ARRAY(fleet_process *) processes;
    ARRAY(fleet_workload *) workloads;
    gpu_totals totals;
    size_t nodes_up, nodes_allocated, nodes_unhealthy, workloads_by_state[WORKLOAD_STATE_COUNT];
    bool demo;
} fleet;

/* A zeroed fleet is empty and ready. The picture borrows from the sources and their readings: update it
 * again after any of them changes. Only workloads carry over from one update to the next. */
void fleet_update(fleet *f, source_list sources, moment now);
void fleet_free(fleet *f);
