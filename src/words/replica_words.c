#include "words/replica_words.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "model/money.h"
#include "words/count_words.h"

static const struct {
    const char *bound, *before_figure, *reason;
} grounds[] = {
    [NEED_TOO_LITTLE_READ] = {.reason = "its replicas have not all been read together for long enough"},
    [NEED_NO_QUEUE_READ] = {.reason = "its server does not say whether requests wait"},
    [NEED_NO_REQUESTS] = {.reason = "it had no requests"},
    [NEED_SHARED_REPLICAS] = {.reason = "they serve other models too"},
    [NEED_OWNER_UNKNOWN] = {.reason = "other pods of its namespace serve the same model, and may share its "
                                      "load. Give the hub --kube, to size a Deployment's pods together"},
    [NEED_ONE] = {.bound = "estimate", .before_figure = "only", .reason = ""},
    [NEED_UPPER_BOUND] = {.bound = "upper",
                          .before_figure = "at most",
                          .reason = " Fewer may do, since it is not known how much more a replica can take."},
    [NEED_ESTIMATE] = {.bound = "estimate", .before_figure = "about", .reason = ""},
    [NEED_LOWER_BOUND] = {.bound = "lower",
                          .before_figure = "at least",
                          .reason = " Requests queued with fewer, so it may need more."},
};

const char *replica_bound_name(const replica_need *s) {
    return grounds[s->ground].bound;
}

static void say_saving(buffer *out, arena *a, const replica_need *s, const char *currency) {
    if (!s->knows_every_hour) {
        buffer_format(out, " This rests on %s, which do not cover every hour of the day.",
                      clock_spell_duration(a, s->seconds));
        return;
    }
    if (!maybe_above(s->spare_gpu_hours, 0))
        return;
    buffer_format(out, " Scaling by the hour would free %.1f GPU-hours a day", s->spare_gpu_hours.value);
    if (s->saving.known)
        buffer_format(out, ", worth %s", money_spell(a, s->saving, currency));
    buffer_add_text(out, ".");
}

const char *replica_summary(arena *a, const replica_need *s, const char *currency) {
    AUTO_BUFFER buffer out = {0};
    if (!s->needed.known)
        return arena_format(a, "How many replicas it needs is not known: %s.", grounds[s->ground].reason);
    buffer_format(&out, "It needs %s %s in its busiest hour", grounds[s->ground].before_figure,
                  count_with(a, s->needed.value, "replica"));
    if (s->fewest_needed.value < s->needed.value)
        buffer_format(&out, ", and %.0f in its quietest", s->fewest_needed.value);
    buffer_format(&out, ".%s", grounds[s->ground].reason);
    say_saving(&out, a, s, currency);
    return arena_copy(a, buffer_span(&out));
}
