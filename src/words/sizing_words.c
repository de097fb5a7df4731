#include "words/sizing_words.h"

#include <math.h>

#include "base/clock.h"
#include "words/count_words.h"

/* A record with less has not seen one day's rise and fall. */
#define LEAST_RECORD_SECONDS 86400

const char *sizing_spell_limit(arena *a, double seconds) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{.name = "day", .seconds = 86400},
                 {.name = "hour", .seconds = 3600},
                 {.name = "minute", .seconds = 60}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (seconds > 0 && fmod(seconds, units[i].seconds) == 0)
            return count_with(a, seconds / units[i].seconds, units[i].name);
    return count_with(a, seconds, "second");
}

static const char *answer(arena *a, const sizing *s) {
    if (s->has_too_many_jobs)
        return arena_format(a,
                            "Can't tell how many GPUs were needed, or how long jobs waited: the hub has over "
                            "%d jobs in this period. Ask for a shorter one.",
                            SIZING_MOST_JOBS);
    if (!s->gpus.known)
        return "Can't tell how many GPUs were needed: no scheduler's job is on record as starting on them in "
               "this period.";
    const char *gpus = count_with(a, s->gpus.value, "GPU"), *jobs = count_with(a, s->jobs, "job");
    const char *limit = sizing_spell_limit(a, s->wait_limit_seconds);
    if (s->gpus_for_all.value == s->gpus.value)
        return arena_format(a, "In a replay of %s, %s would have started every one within %s.", jobs, gpus,
                            limit);
    return arena_format(
        a,
        "In a replay of %s, %s would have started %d%% of them within %s, and %.10g would have "
        "started every one in that time.",
        jobs, gpus, SIZING_PERCENT, limit, s->gpus_for_all.value);
}

static bool is_too_short(const sizing_context *context) {
    return context->recorded_seconds.known && context->recorded_seconds.value < LEAST_RECORD_SECONDS;
}

static const char *short_record(arena *a, const sizing_context *context) {
    return arena_format(a, "The record covers only %s of the period asked for%s.",
                        clock_spell_duration(a, context->recorded_seconds.value),
                        is_too_short(context) ? ", which is too short to size a cluster by" : "");
}

static const char *comparison(arena *a, const sizing *s, const sizing_context *context) {
    double supply = context->in_service.value, lack = s->gpus.value - supply;
    if (!context->in_service.known)
        return "Can't tell how many are in service now, since a source is silent.";
    if (lack > 0)
        return arena_format(a, "The need of %.10g is %.10g more than the %.10g in service now.",
                            s->gpus.value, lack, supply);
    if (context->shortages.count > 0)
        return arena_format(a, "There %s %.10g in service now, but not of the models that were needed.",
                            supply == 1 ? "is" : "are", supply);
    const char *doubt = arena_format(a, "Can't tell whether the %.10g in service now %s enough.", supply,
                                     supply == 1 ? "is" : "are");
    if (s->gap_seconds > 0 || context->has_hidden_jobs)
        return doubt;
    const char *caveat =
        maybe_above(context->waiting_gpus, 0) ? ", but it counts only jobs that have started" : "";
    const char *within = arena_format(a, "The need of %.10g is within the %.10g in service now%s.",
                                      s->gpus.value, supply, caveat);
    const char *verdict = is_too_short(context) ? doubt : within;
    if (!maybe_above(context->wait_p95_seconds, s->wait_limit_seconds))
        return verdict;
    return arena_format(a,
                        "%s Real waits were longer, with a 95th percentile of %s: look at pinned jobs, "
                        "quotas, and nodes that were out of service.",
                        verdict, clock_spell_duration(a, context->wait_p95_seconds.value));
}

static const char *queue_now(arena *a, const sizing_context *context) {
    maybe waiting_gpus = context->waiting_gpus;
    if (!waiting_gpus.known)
        return "Can't tell what waits now, since a scheduler is silent.";
    if (waiting_gpus.value == 0)
        return context->has_hidden_jobs ? "No job that the hub can see waits for these GPUs now."
                                        : "No job waits for these GPUs now.";
    return arena_format(a,
                        "Jobs wait for %s now. They are not replayed, since their lengths are not known, so "
                        "the need may be higher.",
                        count_with(a, waiting_gpus.value, "GPU"));
}

static void add_limits(arena *a, string_array *sentences, const sizing *s) {
    if (s->gap_seconds > 0)
        ARRAY_ADD(a, *sentences,
                  arena_format(a,
                               "The record of this period has gaps of %s in all, so jobs may be missing and "
                               "the need may be higher.",
                               clock_spell_duration(a, s->gap_seconds)));
    if (s->gpus.known && s->other_models_gpus > 0)
        ARRAY_ADD(
            a, *sentences,
            arena_format(
                a,
                "The need is the sum of each model's, and includes %s held on models with no job to replay.",
                count_with(a, s->other_models_gpus, "GPU")));
    if (s->unqueued_gpus > 0)
        ARRAY_ADD(a, *sentences,
                  arena_format(a, "Workloads that no scheduler lists held up to %s at once%s.",
                               count_with(a, s->unqueued_gpus, "GPU"),
                               s->gpus.known ? ", which the need includes" : ""));
    if (s->gpus.known && s->jobs_running > 0)
        ARRAY_ADD(a, *sentences,
                  arena_format(a, "The estimate assumes that the GPUs of the %s still running stay in use.",
                               count_with(a, s->jobs_running, "job")));
    if (s->jobs_never_started > 0)
        ARRAY_ADD(a, *sentences,
                  arena_format(a, "The replay leaves out %s, of any model, that ended without starting.",
                               count_with(a, s->jobs_never_started, "job")));
}

void sizing_add_sentences(arena *a, string_array *sentences, const sizing *s, const sizing_context *context) {
    ARRAY_ADD(a, *sentences, answer(a, s));
    if (maybe_above(context->recorded_seconds, 0) && !s->has_too_many_jobs)
        ARRAY_ADD(a, *sentences, short_record(a, context));
    if (context->has_hidden_jobs)
        ARRAY_ADD(a, *sentences,
                  "A scheduler has given out GPUs that no listed job explains. Jobs that are hidden from the "
                  "hub are not replayed, and their waits are not in this answer.");
    if (s->gpus.known)
        ARRAY_ADD(a, *sentences, comparison(a, s, context));
    EACH(shortage, context->shortages)
        ARRAY_ADD(a, *sentences, *shortage);
    if (s->gpus.known || maybe_above(context->waiting_gpus, 0))
        ARRAY_ADD(a, *sentences, queue_now(a, context));
    add_limits(a, sentences, s);
}

const char *sizing_shortage(arena *a, const char *model, const sizing *s, maybe in_service) {
    if (!in_service.known || !maybe_above(s->gpus, in_service.value))
        return NULL;
    return arena_format(a, "%s is short by %.10g: it needed %.10g, and has %.10g in service.", model,
                        s->gpus.value - in_service.value, s->gpus.value, in_service.value);
}
