#include "fleet/findings/trends.h"

#include <math.h>

#include "model/xid.h"

#define FLAP_WINDOW_SECONDS 3600

static void follow_pace(pace *p, maybe count, double now) {
    if (!count.known || !p->start.known || count.value < p->start.value)
        *p = (pace){count, UNKNOWN, now};
    else if (now - p->started_at >= 60)
        *p = (pace){count, known((count.value - p->start.value) * 60 / (now - p->started_at)), now};
}

static void note_xid(gpu_trend *t, int code, double now) {
    xid_cause cause = xid_find(code)->cause;
    /* What follows an error must not hide it. */
    if (cause == XID_HARMLESS || (t->xid && cause < xid_find(t->xid)->cause &&
                                  (now - t->xid_at < 3600 || xid_find(t->xid)->cause == XID_FATAL)))
        return;
    t->xid = code;
    t->xid_at = now;
    t->xid_is_old = !t->xid_was_heard;
}

/* The gauge is the last code, so only a change is an event; counts, where there are any, tell more. */
static void follow_xids(gpu_trend *t, const gpu *g, double now) {
    maybe gauge = gpu_get(&g->values, GPU_XID);
    double counts[COUNT_OF(t->xid_counts)] = {0}, *total = &counts[XID_HARMLESS];
    EACH(seen, g->xids)
        counts[xid_find(seen->code)->cause] += seen->count;
    EACH(seen, g->xids)
        if (t->xid_was_heard &&
            counts[xid_find(seen->code)->cause] > t->xid_counts[xid_find(seen->code)->cause])
            note_xid(t, seen->code, now);
    *total = gpu_get(&g->values, GPU_XID_COUNT).value;
    if (gauge.known &&
        ((int)gauge.value != t->last_gauge || (t->xid_was_heard && *total > t->xid_counts[XID_HARMLESS])))
        note_xid(t, (int)gauge.value, now);
    memcpy(t->xid_counts, counts, sizeof counts);
    t->xid_was_heard = true;
    if (g->lost && !gauge.known)
        return;
    t->xid = gauge.known && gauge.value == 0 && !g->xids.count ? 0 : t->xid;
    t->last_gauge = gauge.known ? (int)gauge.value : t->last_gauge;
}

static maybe sum_of(const gpu_values *v, gpu_field first, gpu_field second) {
    maybe sum = gpu_get(v, first);
    maybe_add(&sum, gpu_get(v, second));
    return sum;
}

void trend_follow_gpu(gpu_trend *t, const fleet_gpu *g, double now) {
    const gpu_values *v = &g->gpu->values;
    if (g->state != GPU_IDLE || t->busy_at == 0)
        t->busy_at = now;
    if (!g->fresh)
        return;
    follow_xids(t, g->gpu, now);
    follow_pace(&t->replays, gpu_get(v, GPU_PCIE_REPLAYS), now);
    follow_pace(&t->crc_errors, sum_of(v, GPU_NVLINK_FLIT_ERRORS, GPU_NVLINK_DATA_ERRORS), now);
    follow_pace(&t->heat_seconds, gpu_get(v, GPU_THERMAL_THROTTLE_TIME), now);
    maybe errors = sum_of(v, GPU_NVLINK_REPLAYS, GPU_NVLINK_RECOVERIES);
    if (t->nvlink_errors.known && maybe_above(errors, t->nvlink_errors.value))
        t->nvlink_error_at = now;
    t->nvlink_errors = errors;
    /* MIG turns NVLink off. */
    t->most_nvlinks = g->gpu->mig_enabled ? 0 : fmax(t->most_nvlinks, gpu_get(v, GPU_NVLINKS_ACTIVE).value);
    t->widest_pcie = fmax(t->widest_pcie, gpu_get(v, GPU_PCIE_WIDTH).value);
    t->peak_watts = fmax(t->peak_watts, gpu_get(v, GPU_POWER).value);
}

struct port_trend *trend_of_port(const node_trend *t, const fabric_port *port) {
    uint64_t name = map_hash(span_of(port->name), 0);
    for (struct port_trend *p = t->ports; p && p < t->ports + MOST_PORTS; p++)
        if (!p->name || p->name == name) {
            p->name = name;
            return p;
        }
    return NULL;
}

static void follow_port(struct port_trend *p, const fabric_port *port, double now) {
    p->was_active |= maybe_above(port->active, 0) || maybe_above(port->bytes_moved, 0);
    if (now - p->counted_since > FLAP_WINDOW_SECONDS)
        p->drops = 0;
    if (p->times_downed.known && maybe_above(port->times_downed, p->times_downed.value)) {
        p->drops += port->times_downed.value - p->times_downed.value;
        p->counted_since = now;
    }
    p->times_downed = maybe_or(port->times_downed, p->times_downed);
}

void trend_follow_node(node_trend *t, const fleet_node *node, double now) {
    double seen = 0;
    EACH(device, node->devices)
        seen += (*device)->gpu->uuid && (*device)->fresh;
    t->most_gpus = fmax(t->most_gpus, seen);
    EACH(said, node->sources)
        EACH(port, said->report->ports) {
            t->ports = t->ports ? t->ports : memory_new(MOST_PORTS * sizeof *t->ports);
            struct port_trend *p = trend_of_port(t, port);
            if (p && said->fresh)
                follow_port(p, port, now);
        }
}
