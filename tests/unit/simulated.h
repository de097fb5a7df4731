/* A cluster of two-GPU nodes under a scheduler, which a test writes anew for each step. */
#pragma once

#include "recorded.h"

#define GIB (1024 * MIB)
#define HOUR 3600
#define DAY 86400

typedef struct {
    recorder hub;
    long now;
    reading *machines, *scheduler;
} simulation;

static inline void simulation_end(simulation *s) {
    recorder_end(&s->hub);
}

static inline void begin_step(simulation *s) {
    if (!s->hub.store)
        recorder_start(&s->hub, (double)s->now);
    s->machines = reading_new();
    s->scheduler = reading_new();
}

static inline void end_step(simulation *s, long seconds) {
    recorder_hear(&s->hub, 0, s->machines, (double)s->now, (double)seconds);
    recorder_hear(&s->hub, 1, s->scheduler, (double)s->now, (double)seconds);
    recorder_tick(&s->hub, (double)s->now);
    s->now += seconds;
}

static inline node_listing *add_listing(simulation *s, int number) {
    node_listing *listing = ARENA_NEW(&s->scheduler->memory, node_listing);
    *listing = (node_listing){.state = "mixed", .model = "H100", .gpus = 2, .gpus_offered = 2};
    reading_add_node(s->scheduler, arena_format(&s->scheduler->memory, "n%d", number), NAME_BY_SCHEDULER)
        ->listing = listing;
    return listing;
}

static inline void set_all(node_report *node, gpu_field field, double value) {
    EACH(device, node->devices)
        gpu_set(&(*device)->values, field, value);
}

static inline node_report *add_machine(simulation *s, int number) {
    arena *a = &s->machines->memory;
    node_report *node = reading_add_node(s->machines, arena_format(a, "n%d", number), NAME_OF_HOST);
    for (int index = 0; index < 2; index++) {
        gpu *g = reading_device(s->machines, node, span_of(arena_format(a, "GPU-%d-%d", number, index)));
        g->index = known(index);
        g->model = "H100";
        g->driver_version = "580";
    }
    set_all(node, GPU_UTILIZATION, 0);
    set_all(node, GPU_MEMORY_USED, 0);
    set_all(node, GPU_MEMORY_TOTAL, 80 * GIB);
    set_all(node, GPU_XID, 0);
    set_all(node, GPU_POWER_LIMIT, 700);
    return node;
}

static inline void load(node_report *node, double utilization, double gib) {
    set_all(node, GPU_UTILIZATION, utilization);
    set_all(node, GPU_MEMORY_USED, gib * GIB);
}

typedef struct {
    int number, first_node, nodes;
    long start, end;
    workload_state ends_as;
    job_ending ending;
    const char *user;
} planned_job;

static inline void add_job(simulation *s, planned_job plan) {
    arena *a = &s->scheduler->memory;
    bool runs = s->now < plan.end;
    if (s->now < plan.start || s->now > plan.end + 900)
        return;
    listed_job *job = ARENA_NEW(a, listed_job);
    *job = (listed_job){arena_format(a, "slurm:%d", plan.number),
                        SCHEDULER_SLURM,
                        runs ? WORKLOAD_RUNNING : plan.ends_as,
                        "train",
                        .user = text_or(plan.user, "ana"),
                        .started_at = known(EPOCH + (double)plan.start),
                        .ended_at = {EPOCH + (double)plan.end, !runs},
                        .gpus_requested = known(2 * plan.nodes),
                        .ending = runs ? (job_ending){0} : plan.ending};
    for (int i = 0; i < plan.nodes; i++)
        ARRAY_ADD(a, job->placements,
                  ((placement){arena_format(a, "n%d", plan.first_node + i), .units = 2, .unit_share = 1,
                               .holds = runs}));
    ARRAY_ADD(a, s->scheduler->jobs, job);
}

/* As `n1 n3`: of the open ones, or with `ever` of the closed too. */
static inline void expect_findings(simulation *s, const char *why, const char *kind, bool ever,
                                   const char *nodes) {
    AUTO_BUFFER buffer found = {0};
    AUTO_JSON json_t *list =
        recorder_ask(&s->hub, "findings?kind=%s&sort=node%s", kind, ever ? "&state=all" : "");
    EACH_JSON(item, json_object_get(list, "items"))
        buffer_format(&found, "%s%s", item_at ? " " : "", text_or(json_get_text(item, "node"), "-"));
    expect_text(why, buffer_text(&found), nodes);
}

static inline void expect_words(const char *why, const char *text, const char *has, const char *lacks) {
    if (!text || !strstr(text, has) || (lacks && strstr(text, lacks)))
        fail_msg("%s: wanted '%s' and no '%s' in: %s", why, has, text_or(lacks, ""), text_or(text, "(null)"));
}
