/* Where a job could run now. No I/O. */
#pragma once

#include "fleet/fleet.h"

typedef struct {
    double gpus, memory_bytes; /* the second is unused, on each */
    const char *model;         /* words of it; may be NULL */
    string_array nodes;        /* if there are any, only these, by any of their names */
} gpu_need;

/* One node's healthy GPUs of one model, or its slices of one profile. */
typedef struct {
    const fleet_node *node;
    const char *model, *mig_profile;
    ARRAY(const fleet_gpu *) fitting; /* free, with that much memory unused */
    ARRAY(const fleet_gpu *) idle;    /* they would fit, but are held idle */
    maybe most_unused_bytes;          /* on a free one */
    size_t free, left_on_node;
} vacancy;

typedef ARRAY(vacancy *) vacancy_list;

/* Those with enough come first, and of them the one that leaves its node fullest. Then the nearest. */
vacancy_list vacancies_find(arena *a, const fleet *f, const gpu_need *need);
/* What the driver keeps for itself is not among them. */
maybe vacancies_unused_bytes(const fleet_gpu *g);

/* The devices of the model, on the nodes that are asked for, whatever their state. */
typedef struct {
    size_t gpus, held, unknown, most_on_a_node;
    maybe largest_bytes; /* that a job could have of one; unknown unless it is known of each */
} gpu_census;

gpu_census vacancies_count_all(const fleet *f, const gpu_need *need);

/* A node with GPUs of the model that nobody holds, and that a fault keeps from being free. */
typedef struct {
    const fleet_node *node;
    const char *fault;
    size_t gpus;
} sick_node;

typedef ARRAY(sick_node) sick_node_list;

sick_node_list vacancies_find_sick(arena *a, const fleet *f, const gpu_need *need);

/* A scheduler that does not answer, so that nothing can be said of its GPUs. */
typedef struct {
    const source_state *source;
    size_t nodes; /* of those asked for, as it last listed them */
} silent_scheduler;

typedef ARRAY(silent_scheduler) silent_scheduler_list;

silent_scheduler_list vacancies_find_silent(arena *a, const fleet *f, const gpu_need *need);
