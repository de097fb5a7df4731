#include "model/tally.h"

#include <math.h>

const char *const time_kind_names[TIME_KIND_COUNT] = {
    "gpu_seconds",      "busy_gpu_seconds",        "idle_gpu_seconds",   "unobserved_gpu_seconds",
    "free_gpu_seconds", "unavailable_gpu_seconds", "unknown_gpu_seconds"};

void tally_add(tally *sum, const tally *more, double part) {
    for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++)
        maybe_add(&sum->gpu_seconds[kind], known(more->gpu_seconds[kind].value * part));
    maybe_add(&sum->energy_joules, (maybe){more->energy_joules.value * part, more->energy_joules.known});
    maybe_add(&sum->cost, (maybe){more->cost.value * part, more->cost.known});
    maybe_add(&sum->idle_cost, (maybe){more->idle_cost.value * part, more->idle_cost.known});
    maybe_add(&sum->unpriced_gpu_seconds, known(more->unpriced_gpu_seconds.value * part));
    for (activity_kind kind = 0; kind < ACTIVITY_COUNT; kind++) {
        sum->activity[kind].sum += more->activity[kind].sum * part;
        sum->activity[kind].weight += more->activity[kind].weight * part;
    }
}

static void raise_figure(maybe *own, maybe other) {
    *own = other.known && (!own->known || other.value > own->value) ? other : *own;
}

void tally_raise(tally *t, const tally *other) {
    for (time_kind kind = 0; kind < TIME_KIND_COUNT; kind++)
        raise_figure(&t->gpu_seconds[kind], other->gpu_seconds[kind]);
    raise_figure(&t->energy_joules, other->energy_joules);
    raise_figure(&t->cost, other->cost);
    raise_figure(&t->idle_cost, other->idle_cost);
}

static maybe share_of_observed(const tally *t, time_kind kind) {
    double observed = t->gpu_seconds[TIME_HELD].value - t->gpu_seconds[TIME_UNOBSERVED].value;
    return observed > 1e-3 ? known(fmin(1, round(1e6 * t->gpu_seconds[kind].value / observed) / 1e6))
                           : UNKNOWN;
}

maybe tally_utilization(const tally *t) {
    return share_of_observed(t, TIME_BUSY);
}

maybe tally_idle_share(const tally *t) {
    return share_of_observed(t, TIME_IDLE);
}

maybe tally_activity(const tally *t, activity_kind kind) {
    mean m = t->activity[kind];
    return m.weight > 1e-3 ? known(fmin(1, fmax(0, round(1e6 * m.sum / m.weight) / 1e6))) : UNKNOWN;
}
