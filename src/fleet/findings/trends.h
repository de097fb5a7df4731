/* What is remembered of each GPU and node, for the rules that need more than the present. */
#pragma once

#include "fleet/fleet.h"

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

void trend_follow_gpu(gpu_trend *t, const fleet_gpu *g, double now);
void trend_follow_node(node_trend *t, const fleet_node *node, double now);
struct port_trend *trend_of_port(const node_trend *t, const fabric_port *port);
