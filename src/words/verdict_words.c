#include "words/verdict_words.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/gpu_field.h"
#include "model/wait_reason.h"
#include "words/count_words.h"
#include "words/limit_words.h"
#include "words/outcome_words.h"

#define GIB (1024 * MIB)

static const char *say_wait(arena *a, const verdict *v) {
    AUTO_BUFFER buffer out = {0};
    buffer_format(&out, "Waiting: %s.", text_or(wait_reason_explain(v->wait_reason), v->wait_reason));
    if (maybe_above(v->gpus_requested, 0))
        buffer_format(&out, " It asked for %s.", count_with(a, v->gpus_requested.value, "GPU"));
    if (v->wait_seconds.known)
        buffer_format(&out, " It has waited %s.", clock_spell_duration(a, v->wait_seconds.value));
    return arena_copy(a, buffer_span(&out));
}

static const char *say_means(arena *a, const verdict *v, const char *opening) {
    if (!v->sm_activity.known)
        return arena_format(a, "%s mean utilization was %.0f%%.", opening, 100 * v->utilization);
    return arena_format(a, "%s mean utilization was %.0f%%, and SM activity %.0f%%.", opening,
                        100 * v->utilization, 100 * v->sm_activity.value);
}

static const char *say_grade(arena *a, const verdict *v) {
    switch (v->grade) {
    case GRADE_STALE:
        return "Stale: its scheduler does not answer, so it may have ended and its figures may be too high.";
    case GRADE_SUSPENDED:
        return "Suspended: it keeps its GPUs from others, so that time is billed.";
    case GRADE_LINGERING:
        return "It is over, but its pods still hold their GPUs, so that time is billed. Delete it, or have "
               "its "
               "pods cleaned up when it ends.";
    case GRADE_NEVER_STARTED:
        return arena_format(a, "It never started, after a wait of %s.",
                            clock_spell_duration(a, v->wait_seconds.value));
    case GRADE_WAITING:
        return say_wait(a, v);
    case GRADE_UNREAD:
        return "No utilization was read while it held its GPUs, so how well it used them is not known.";
    case GRADE_NO_GPU_TIME:
        return "It has no GPU time on the ledger.";
    case GRADE_IDLE:
        return "Idle: it held its GPUs and did not use them.";
    case GRADE_IDLE_SERVICE:
        return arena_format(a, "Idle: it is a service, and has done no work for %s.",
                            clock_spell_duration(a, v->quiet_seconds));
    case GRADE_SERVICE:
        return arena_format(a, "A service: its GPUs were without work for %.0f%% of the time.",
                            100 * v->idle_share);
    case GRADE_STARVED:
        return say_means(a, v, "Starved:");
    case GRADE_UNDERUSED:
        return arena_format(a, "Underused: utilization was %.0f%%, but SM activity only %.0f%%.",
                            100 * v->utilization, 100 * v->sm_activity.value);
    case GRADE_PERHAPS_UNDERUSED:
        return arena_format(a,
                            "Perhaps underused: utilization was %.0f%%, but its GPUs drew only %.0f%% of "
                            "their power limit, which is weak evidence of too little parallel work.",
                            100 * v->utilization, 100 * v->power_share.value);
    case GRADE_OFTEN_IDLE:
        return arena_format(a, "Often idle: its GPUs did nothing for %.0f%% of the time.",
                            100 * v->idle_share);
    case GRADE_LIMITED:
        return say_means(a, v, "Its");
    case GRADE_CUT_SHORT:
        return say_means(a, v, "Until then,");
    case GRADE_WELL_USED:
        return say_means(a, v, "Well used:");
    case GRADE_FAIRLY_USED:
        return say_means(a, v, "Fairly used:");
    }
    return "";
}

/* NULL if there is nothing to say. */
static const char *say_remark(arena *a, const verdict *v, verdict_remark remark) {
    double used_gpus = v->gpus - v->unused_gpus;
    switch (remark) {
    case REMARK_LIMIT:
        return limit_summary(a, &v->limit);
    case REMARK_REMEDY:
        return limit_remedy(&v->limit);
    case REMARK_DELIVERED:
        return arena_format(a, "It delivered about %.0f%% of its tensor cores' peak.",
                            100 * v->tensor_activity.value);
    case REMARK_THROTTLED:
        return arena_format(a,
                            "Heat or the power supply throttled it for %.0f%% of its work: tell the admins.",
                            100 * v->throttled_share);
    case REMARK_SLOW_START:
        return arena_format(
            a, "It took %s to start its first work: install, download and compile before asking for GPUs.",
            clock_spell_duration(a, v->startup_seconds));
    case REMARK_POD_NEVER_STARTED:
        return arena_format(a, "%.0f of its pods never started, so it has not shown what it needs.",
                            v->waiting_pods);
    case REMARK_TOO_EARLY:
        return "It is too early to say what it needs.";
    case REMARK_TOO_SHORT:
        return "It was too short to say what it needs.";
    case REMARK_PARTLY_READ:
        return "Its GPUs were not all read all of the time, so whether it needs them all is not known.";
    case REMARK_FEWER_GPUS:
        return arena_format(a, "It never used more than %.0f of its %.0f GPUs: ask for %.0f next time.",
                            used_gpus, v->gpus, used_gpus);
    case REMARK_UNUSED_BUT_NEEDED:
        return arena_format(
            a, "No work was seen on %.0f of its %.0f GPUs, but its %.0f GiB would not fit on the others.",
            v->unused_gpus, v->gpus, v->peak_total_bytes / GIB);
    case REMARK_SMALLER_GPU:
        return arena_format(a, "A smaller GPU or a MIG slice with %.0f GiB would have been enough.",
                            v->needed_bytes / GIB);
    case REMARK_PREALLOCATED:
        return arena_format(a,
                            "Its memory sat at %.0f%%, as when JAX or vLLM takes it in advance, so its peak "
                            "is no measure of what it needs.",
                            100 * v->memory_share);
    case REMARK_LESS_TIME:
        return arena_format(a, "It used %s of a time limit of %s: with a shorter one, it may start sooner.",
                            clock_spell_duration(a, v->seconds),
                            clock_spell_duration(a, v->time_limit_seconds));
    case REMARK_NEARLY_FULL:
        return "It came close to running out of GPU memory.";
    case REMARK_ASK_THE_SAME:
        return "Ask for the same next time.";
    case REMARK_SM_UNMEASURABLE:
        return "Utilization only says that a kernel ran, not how much of the GPU it filled.";
    case REMARK_SM_UNMEASURED:
        return "Utilization only says that a kernel ran, and its own SM activity was not measured: for that, "
               "add DCGM_FI_PROF_SM_ACTIVE to dcgm-exporter's counters, or run gpusight's agent on Hopper or "
               "later.";
    case REMARK_SERVER_READ:
        return "`gpusight services` has the cost of its tokens, its queue and the replicas that it needs.";
    case REMARK_SERVER_UNREAD:
        return "Its server's counters were not read, so how many replicas it needs is not known: turn its "
               "metrics on, or name them with --inference.";
    case REMARK_COUNT:
        break;
    }
    return "";
}

const char *verdict_sentences(arena *a, const verdict *v, const person *viewer) {
    AUTO_BUFFER buffer out = {0};
    if (v->cut_short_by)
        buffer_format(&out, "%s ", outcome_summary(a, v->cut_short_by, viewer));
    buffer_add_text(&out, say_grade(a, v));
    for (verdict_remark remark = 0; remark < REMARK_COUNT; remark++) {
        const char *said = v->remarks[remark] ? say_remark(a, v, remark) : NULL;
        if (said)
            buffer_format(&out, " %s", said);
    }
    return arena_copy(a, buffer_span(&out));
}
