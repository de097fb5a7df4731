#include "words/limit_words.h"

#include <math.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"

#define MOST_NAMED 8

static const struct {
    const char *opening, *cost;
} kinds[HELD_BY_COUNT] = {
    [HELD_BY_IDLE] = {.opening = "Its limit is idle time", .cost = "idling"},
    [HELD_BY_IMBALANCE] = {.opening = "Its limit is imbalance", .cost = "uneven work"},
    [HELD_BY_HOST] = {.opening = "Its limit is its host", .cost = "waiting for its host"},
    [HELD_BY_PARALLELISM] = {.opening = "Its limit is too little parallel work", .cost = "leaving SMs empty"},
    [HELD_BY_COMMUNICATION] = {.opening = "Its limit is communication", .cost = "waiting for other ranks"},
    [HELD_BY_BANDWIDTH] = {.opening = "Its limit is memory bandwidth"},
    [HELD_BY_PRECISION] = {.opening = "Its limit is precision"},
    [HELD_BY_THROTTLING] = {.opening = "Its limit is throttling", .cost = "the lower clock"},
    [HELD_BY_NONE] = {.opening = "No bottleneck was seen"},
    [HELD_BY_UNKNOWN] = {.opening = "What limits it is not known"}};

static const char *const remedies[GROUND_COUNT] = {
    [GROUND_NO_WORK] = "Release them, or ask for none next time.",
    [GROUND_LONG_PAUSES] = "Move the steps that need no GPU into a job of their own.",
    [GROUND_UNEVEN_WORK] =
        "Check that its launcher starts a rank on each GPU, and that the work is split evenly.",
    [GROUND_LATE_RANK] = "Check how the work is split, and those ranks' data loading, CPUs and NUMA binding.",
    [GROUND_LIGHT_TRAFFIC] = "A larger batch helps with both.",
    [GROUND_HANG] = "Look at the log of each rank, and restart it if it has stopped making progress.",
    [GROUND_SLOW_GPU] = "Tell the admins.",
    [GROUND_FULL_CPUS] = "Give it more CPUs and loader workers, or prepare the data beforehand.",
    [GROUND_FULL_THREAD] =
        "More CPUs alone will not help: load data in worker processes, or use a larger batch.",
    [GROUND_STORAGE] = "More CPUs will not help: copy its data to a local disk, or read further ahead.",
    [GROUND_COPIES] = "Keep more of its state on the GPUs, or overlap the copies with work.",
    [GROUND_GAPS] = "Check its data loading, its storage and any work that it leaves to the CPU.",
    [GROUND_SMALL_KERNELS] = "Try a larger batch, fused kernels or CUDA graphs.",
    [GROUND_TURNS] =
        "Let its stages or phases overlap, as with smaller batches in a pipeline, or let them share GPUs.",
    [GROUND_TRAFFIC] =
        "Try more work for each step, or a split that communicates less, and profile its collectives.",
    [GROUND_MEMORY_BUSY] =
        "A larger batch, lower precision or fused kernels may help. For decoding, this is normal.",
    [GROUND_NO_TENSOR_CORES] = "For a neural network, try mixed precision.",
    [GROUND_HEAT] = "Tell the admins.",
    [GROUND_POWER_CAP] = "Ask the admins about its power limit."};

static const char *const plain_evidence[GROUND_COUNT] = {
    [GROUND_TOO_EARLY] = "too little of it has been seen",
    [GROUND_UNMEASURED] = "nothing that was read shows how full its GPUs were",
    [GROUND_NO_TRAFFIC_READ] =
        "small kernels and waits for other ranks look alike without NVLink and PCIe traffic",
    [GROUND_LIGHT_TRAFFIC] = "with so little traffic, small kernels and waits for other ranks look alike",
    [GROUND_SERVICE] = "it is a service, and utilization does not show how near to full a server is",
    [GROUND_MIXED] = "its GPUs were not full, but no one cause stands out",
    [GROUND_NO_WORK] = "its GPUs did almost no work",
    [GROUND_LONG_PAUSES] = "its GPUs stood still for long stretches",
    [GROUND_FEW_REQUESTS] =
        "it is a service, and its GPUs were often without work, probably for lack of requests",
    [GROUND_FULL_CPUS] = "its GPUs waited while its CPUs were full",
    [GROUND_FULL_THREAD] = "its GPUs waited while one of its threads was full",
    [GROUND_STORAGE] = "its GPUs waited while it was stalled on storage",
    [GROUND_GAPS] = "its GPUs kept running out of work, though the readings do not show what they waited for",
    [GROUND_TURNS] = "its GPUs took turns, with half or more of them waiting at any time"};

static const char *say_rate(arena *a, double bytes_per_second) {
    double gigabytes = bytes_per_second / 1e9;
    return arena_format(a, "%.*f GB/s", gigabytes < 1 ? 2 : gigabytes < 10, gigabytes);
}

static const char *say_traffic(arena *a, const run_limit *l) {
    double pcie = l->pcie_in.value + l->pcie_out.value;
    bool by_nvlink = l->nvlink.value >= pcie;
    const char *use = l->sm_activity.known ? arena_format(a, "its kernels filled only %.0f%% of the SMs",
                                                          100 * l->sm_activity.value)
                                           : "its tensor cores and memory did little";
    return arena_format(a, "%s, while each GPU moved %s over %s", use,
                        say_rate(a, by_nvlink ? l->nvlink.value : pcie), by_nvlink ? "NVLink" : "PCIe");
}

static bool is_evidence(const run_limit *l, const outlier *o) {
    if (l->ground == GROUND_SLOW_GPU)
        return o->metric == GPU_SM_CLOCK;
    return o->metric == GPU_UTILIZATION || o->metric == GPU_SM_ACTIVITY;
}

/* As ` (n1 GPU 4, n1 GPU 5 and 2 more)`, or empty. */
static const char *name_outliers(arena *a, const run_limit *l) {
    AUTO_BUFFER buffer out = {0};
    double named = 0;
    if (!l->outliers)
        return "";
    EACH(o, l->outliers->worst) {
        if (named >= MOST_NAMED || !is_evidence(l, o))
            continue;
        buffer_format(&out, "%s%s", named > 0 ? ", " : " (", o->node);
        if (o->index.known)
            buffer_format(&out, " GPU %.0f", o->index.value);
        named++;
    }
    if (named == 0)
        return "";
    if (l->lesser_gpus > named)
        buffer_format(&out, " and %.0f more", l->lesser_gpus - named);
    return arena_format(a, "%s)", buffer_text(&out));
}

static const char *say_slowing(arena *a, const run_limit *l) {
    const char *clock = l->slowed_clock_hertz.known
                            ? arena_format(a, ", to %.0f MHz", l->slowed_clock_hertz.value / 1e6)
                            : "";
    return arena_format(a, "%s throttled it for %.0f%% of its work%s",
                        l->ground == GROUND_HEAT ? "heat or the power supply" : "its power limit",
                        100 * l->slowed_share, clock);
}

static const char *say_evidence(arena *a, const run_limit *l) {
    switch (l->ground) {
    case GROUND_FULL_USE:
        return l->sm_activity.known ? "its GPUs were busy, and their kernels filled them"
                                    : "its GPUs were busy, and so were their tensor cores";
    case GROUND_NO_TENSOR_CORES:
        return arena_format(a, "its GPUs were busy, but it did not use the tensor cores%s",
                            l->is_fp64_read ? "" : " (FP64 work looks like this too, and was not measured)");
    case GROUND_HANG:
        return arena_format(
            a, "it looks hung, since for its last %s its GPUs showed full utilization with no memory traffic",
            clock_spell_duration(a, l->hung_seconds));
    case GROUND_UNEVEN_WORK:
    case GROUND_LATE_RANK:
    case GROUND_SLOW_GPU:
        return arena_format(a, "%.0f of its %.0f GPUs%s %s than the rest", l->lesser_gpus, l->gpus,
                            name_outliers(a, l),
                            l->ground == GROUND_SLOW_GPU ? "ran at a lower clock" : "did far less");
    case GROUND_COPIES:
        return arena_format(a, "each GPU waited on copies of %s over PCIe",
                            say_rate(a, l->pcie_in.value + l->pcie_out.value));
    case GROUND_SMALL_KERNELS:
        return arena_format(a, "its kernels filled only %.0f%% of the SMs", 100 * l->sm_activity.value);
    case GROUND_TRAFFIC:
        return say_traffic(a, l);
    case GROUND_MEMORY_BUSY:
        return arena_format(a,
                            "memory activity was %.0f%% while it worked, and about 80%% is the most there is",
                            100 * l->memory_activity.value);
    case GROUND_HEAT:
    case GROUND_POWER_CAP:
        return say_slowing(a, l);
    default:
        return plain_evidence[l->ground];
    }
}

const char *limit_summary(arena *a, const run_limit *l) {
    if (l->ground == GROUND_NOT_JUDGED)
        return NULL;
    limit_kind kind = limit_kind_of(l->ground);
    const char *said = arena_format(a, "%s: %s.", kinds[kind].opening, say_evidence(a, l));
    double percent = 5 * round(20 * l->lost_share.value);
    if (!kinds[kind].cost || percent == 0)
        return said;
    const char *cost = l->ground == GROUND_TURNS ? "waiting for a turn" : kinds[kind].cost;
    return arena_format(a, "%s About %.0f%% of its GPU time goes to %s.", said, percent, cost);
}

const char *limit_remedy(const run_limit *l) {
    return remedies[l->ground];
}
