/* A rule is a pure function of one GPU, node or workload, and of what is remembered of it. */
#pragma once

#include "fleet/fleet.h"
#include "model/finding.h"

#define MOST_PORTS 32

/* What a counter gains in a minute, renewed each minute. */
typedef struct {
    maybe start, per_minute;
    double started_at;
} pace;

/* Times here are on the steady clock. */
typedef struct {
    int xid, last_gauge;
    bool xid_was_heard, xid_is_old; /* an old one was there when we first looked */
    double xid_at, xid_counts[6];
    double busy_at; /* or when its holder came, or a gap ended */
    double nvlink_error_at, most_nvlinks, widest_pcie, peak_watts;
    maybe nvlink_errors;
    pace replays, crc_errors, heat_seconds;
} gpu_trend;

typedef struct {
    double most_gpus;
    struct port_trend {
        uint64_t name;
        bool was_active;
        maybe times_downed;
        double drops, counted_since;
    } * ports; /* MOST_PORTS of them, or NULL */
} node_trend;

typedef enum {
    LIMIT_TEMPERATURE,
    LIMIT_CORRECTED_ERRORS,
    LIMIT_RETIRED_PAGES,
    LIMIT_STRAGGLER_CLOCK,
    LIMIT_HUNG_POWER,
    LIMIT_OVERSIZED_UTILIZATION,
    LIMIT_OVERSIZED_GIB,
    LIMIT_COUNT
} limit_name;

typedef struct {
    double after_seconds[FINDING_KIND_COUNT], limits[LIMIT_COUNT];
} thresholds;

typedef struct suspect {
    const fleet_gpu *gpu;
    const fleet_node *node;
    const fleet_workload *workload;
    const gpu_trend *gpu_trend;
    const node_trend *node_trend;

    const thresholds *thresholds;
    double now;
    arena *memory;           /* for the sign's text */
    const double *gpu_sizes; /* for a workload's rules: the fleet's, in bytes, ending with 0 */
    const gpu_trend *(*trend_of)(const struct suspect *s, const fleet_gpu *g);
    const void *engine;
} suspect;

/* SIGN_NEAR is the band between raising and clearing, in which nothing changes. */
typedef enum { SIGN_NO_DATA, SIGN_CLEAR, SIGN_NEAR, SIGN_PRESENT } sign_level;

typedef struct {
    sign_level level;
    finding_severity severity;
    const char *what, *action; /* the first follows the subject's name */
    finding_evidence evidence;
    bool at_once, blames_nobody;
    const fleet_gpu *gpu;          /* the one that a workload's finding is about */
    const fleet_workload *culprit; /* the one that a GPU's finding is about */
    double wasted_gpus, lasted_seconds, wait_seconds;
    maybe baseline;
} sign;

typedef enum { OF_GPU, OF_NODE, OF_WORKLOAD } rule_scope;

typedef struct {
    finding_kind kind;
    rule_scope scope;
    sign (*look)(const suspect *s);
    double after_seconds, clear_seconds;
    bool forgives;     /* a break takes back some of the wait, not all of it */
    const char *needs; /* what to supply where it has no data */
} rule;

/* Ends with a zeroed row. */
extern const rule rules[];

void trend_follow_gpu(gpu_trend *t, const fleet_gpu *g, double now);
void trend_follow_node(node_trend *t, const fleet_node *node, double now);
struct port_trend *trend_of_port(const node_trend *t, const fabric_port *port);

sign rule_idle(const suspect *s), rule_unused_gpus(const suspect *s), rule_straggler(const suspect *s),
    rule_hung(const suspect *s), rule_oversized(const suspect *s), rule_stray_process(const suspect *s);
