#include "fleet/verdict.h"

#include <math.h>

#include "base/text.h"
#include "model/wait_reason.h"

#define GIB (1024 * MIB)
#define MEMORY_HEADROOM 1.2

static void add_advice(buffer *out, const workload_stats *stats, double utilization) {
    double unused = stats->most_gpus.value - stats->most_busy_gpus.value;
    if (unused > 0 && stats->most_busy_gpus.value > 0)
        buffer_format(out, " It never used more than %.0f of its %.0f GPUs: ask for %.0f next time.",
                      stats->most_busy_gpus.value, stats->most_gpus.value, stats->most_busy_gpus.value);
    else if (utilization < 0.5 && stats->most_busy_gpus.value > 0)
        buffer_add_text(out, " Check that data loading and the CPU keep up, or try a larger batch.");
    double needed = fmax(1, ceil(stats->peak_memory_bytes.value * MEMORY_HEADROOM / GIB));
    if (stats->peak_memory_bytes.known && needed * GIB < stats->gpu_memory_bytes.value / 2 &&
        utilization < 0.5)
        buffer_format(out, " A smaller GPU or a MIG slice with %.0f GiB would have been enough.", needed);
    if (stats->gpu_memory_bytes.known &&
        stats->peak_memory_bytes.value > 0.97 * stats->gpu_memory_bytes.value)
        buffer_add_text(out, " It came close to running out of GPU memory.");
}

static const char *explain_wait(arena *a, const fleet_workload *w) {
    AUTO_BUFFER buffer out = {0};
    buffer_format(&out, "Waiting: %s.", text_or(wait_reason_explain(w->reason), w->reason));
    if (maybe_above(w->gpus_requested, 0))
        buffer_format(&out, " It asked for %g GPU%s.", w->gpus_requested.value,
                      w->gpus_requested.value == 1 ? "" : "s");
    if (w->wait_seconds.known)
        buffer_format(&out, " It has waited %s.", clock_spell_duration(a, w->wait_seconds.value));
    return arena_copy(a, buffer_span(&out));
}

const char *verdict_of(arena *a, const fleet_workload *w) {
    const tally *t = &w->stats.tally;
    maybe utilization = tally_utilization(t), idle = tally_idle_share(t);
    AUTO_BUFFER buffer out = {0};
    if (w->stale && w->listed)
        return "Stale: its scheduler does not answer, so it may have ended and its figures may be too high.";
    if (w->shown_state == WORKLOAD_SUSPENDED)
        return "Suspended: it keeps its GPUs from others, so that time is billed.";
    if (w->state > WORKLOAD_RUNNING && !w->started_at.known && w->wait_seconds.known)
        return arena_format(a, "It never started, after a wait of %s.",
                            clock_spell_duration(a, w->wait_seconds.value));
    if (w->state == WORKLOAD_PENDING)
        return explain_wait(a, w);
    if (!utilization.known)
        return t->gpu_seconds[TIME_HELD].value > 0
                   ? "No utilization was read while it held its GPUs, so how well it used them is not known."
                   : "It has no GPU time on the ledger.";
    if (idle.value >= 0.95)
        buffer_add_text(
            &out, "Idle: it held its GPUs and did not use them. Release them, or ask for none next time.");
    else if (idle.value >= 0.3)
        buffer_format(&out, "Often idle: its GPUs did nothing for %.0f%% of the time.", 100 * idle.value);
    else
        buffer_format(&out, "%s: mean utilization was %.0f%%.",
                      utilization.value >= 0.7    ? "Well used"
                      : utilization.value >= 0.35 ? "Fairly used"
                                                  : "Lightly used",
                      100 * utilization.value);
    size_t bare = out.size;
    if (idle.value < 0.95)
        add_advice(&out, &w->stats, utilization.value);
    if (out.size == bare && idle.value < 0.95)
        buffer_add_text(&out, idle.value >= 0.3 ? " Move the steps that need no GPU into a job of their own."
                                                : " Ask for the same next time.");
    return arena_copy(a, buffer_span(&out));
}
