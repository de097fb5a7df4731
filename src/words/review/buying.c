#include "words/review/buying.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/text_list.h"
#include "model/review.h"
#include "model/sizing.h"
#include "words/review/rounding.h"
#include "words/sizing_words.h"

#define MOST_MODELS_NAMED 2

static const struct {
    buying_answer answer;
    const char *word;
} by_urgency[] = {{.answer = BUY_YES, .word = "yes"},
                  {.answer = BUY_RECOVER_FIRST, .word = "not yet"},
                  {.answer = BUY_NO, .word = "no"},
                  {.answer = BUY_CANT_TELL, .word = "can't tell"}};

static buying_answer answer_of(const json_t *model, const char *key) {
    return (buying_answer)text_choice(json_get_text(model, key), buying_answer_names, BUY_ANSWER_COUNT,
                                      BUY_CANT_TELL);
}

static const char *name_of(arena *a, const json_t *model) {
    const char *name = text_or(json_get_text(model, "model"), "");
    return *name ? rounding_name(a, name) : "(no model)";
}

static const char *count_of(arena *a, const json_t *model, const char *key) {
    maybe count = json_get_number(model, key);
    return count.known ? rounding_spell(a, count.value, 1) : "an unknown number";
}

static const char *say_answer(arena *a, const json_t *model) {
    switch (answer_of(model, "answer")) {
    case BUY_YES:
        return arena_format(a, "Yes, about %s.", count_of(a, model, "buy_gpus"));
    case BUY_RECOVER_FIRST:
        return "Not yet.";
    case BUY_NO:
        return "No.";
    default:
        return "Can't tell.";
    }
}

static const char *say_need(arena *a, const json_t *model) {
    maybe held = json_get_number(model, "held_gpus");
    const char *use = "and";
    /* The need is set by the busiest hours, so alone it makes a nearly empty cluster sound full. */
    if (held.known && maybe_above(json_get_number(model, "needed_gpus"), 2 * held.value))
        use = arena_format(a, "of which jobs held %s on average. The peaks", rounding_rough(a, held.value));
    return arena_format(a, "We have %s, %s needed %s to start %d%% of jobs within %s.",
                        count_of(a, model, "gpus"), use, count_of(a, model, "needed_gpus"), SIZING_PERCENT,
                        sizing_spell_limit(a, json_get_number(model, "wait_limit_seconds").value));
}

static const char *say_reason(arena *a, const json_t *model) {
    const char *need = say_need(a, model);
    switch (text_choice(json_get_text(model, "reason"), buying_reason_names, BECAUSE_COUNT, BECAUSE_COUNT)) {
    case BECAUSE_NO_QUEUE:
        return "No queue is on record, so unmet demand can't be seen.";
    case BECAUSE_TOO_MANY_JOBS:
        return "The period has too many jobs to work it out. Review a shorter one.";
    case BECAUSE_TOO_SHORT:
        return arena_format(a, "The record covers only %s, which is too short for advice on buying.",
                            clock_spell_duration(a, json_get_number(model, "recorded_seconds").value));
    case BECAUSE_TOO_BLIND:
        return arena_format(a, "%.0f%% of the record is missing.",
                            100 * json_get_number(model, "blind_share").value);
    case BECAUSE_HIDDEN_JOBS:
        return "Much of the work was in no queue that gpusight sees.";
    case BECAUSE_STILL_WAITING:
        return "There were enough for the jobs that ran, but others never started.";
    case BECAUSE_ENOUGH:
        return need;
    case BECAUSE_WAITS_HAVE_OTHER_CAUSES:
        return arena_format(a, "%s Jobs waited longer for other reasons; ask the administrators.", need);
    case BECAUSE_WAITS_WERE_SHORT:
        return arena_format(a, "With the %s that we have, %d%% of jobs started within %s.",
                            count_of(a, model, "gpus"), SIZING_PERCENT,
                            sizing_spell_limit(a, json_get_number(model, "wait_limit_seconds").value));
    case BECAUSE_OUT_OF_SERVICE:
        return arena_format(a, "%s Only about %s were in service: repair first.", need,
                            count_of(a, model, "in_service_gpus"));
    case BECAUSE_WASTE_COVERS_IT:
        return arena_format(a, "%s Up to %s were idle or lost: win those back first.", need,
                            count_of(a, model, "recoverable_gpus"));
    case BECAUSE_SHORT:
        if (!maybe_above(json_get_number(model, "short_gpus"), json_get_number(model, "buy_gpus").value))
            return need;
        return arena_format(a, "%s Buy %s if no waste is won back.", need, count_of(a, model, "short_gpus"));
    default:
        return "";
    }
}

json_t *buying_models(arena *a, const json_t *buying) {
    json_t *models = json_array();
    for (size_t i = 0; i < COUNT_OF(by_urgency); i++)
        EACH_JSON(model, buying) {
            if (answer_of(model, "answer") != by_urgency[i].answer)
                continue;
            json_array_append_new(
                models, JSON_OBJECT({"name", json_from_text(name_of(a, model))},
                                    {"verdict", json_string(buying_answer_names[by_urgency[i].answer])},
                                    {"answer", json_from_text(say_answer(a, model))},
                                    {"reason", json_from_text(say_reason(a, model))}));
        }
    return models;
}

const char *buying_verdict(arena *a, const json_t *buying) {
    string_array named[BUY_ANSWER_COUNT] = {0};
    EACH_JSON(model, buying) {
        buying_answer answer = answer_of(model, "answer");
        ARRAY_ADD(a, named[answer], name_of(a, model));
    }
    size_t unsure = named[BUY_CANT_TELL].count;
    if (named[BUY_YES].count)
        return arena_format(a, "We need more GPUs: %s.", text_list(a, named[BUY_YES], MOST_MODELS_NAMED));
    if (unsure == json_array_size(buying))
        return "The record can't tell whether we need more GPUs.";
    const char *doubt =
        unsure ? arena_format(a, "; for %s we can't tell", rounding_counted(a, (double)unsure, "other model"))
               : "";
    if (named[BUY_RECOVER_FIRST].count)
        return arena_format(a, "Win back lost time before buying more %s%s.",
                            text_list(a, named[BUY_RECOVER_FIRST], MOST_MODELS_NAMED), doubt);
    return arena_format(a, "We need no more %s%s.",
                        unsure ? text_list(a, named[BUY_NO], MOST_MODELS_NAMED) : "GPUs", doubt);
}

const char *buying_count_answers(arena *a, const json_t *models, size_t first) {
    string_array counts = {0};
    for (size_t i = 0; i < COUNT_OF(by_urgency); i++) {
        size_t count = 0;
        EACH_JSON(model, models)
            count += model_at >= first && answer_of(model, "verdict") == by_urgency[i].answer;
        if (count)
            ARRAY_ADD(a, counts, arena_format(a, "%s for %zu", by_urgency[i].word, count));
    }
    return text_list(a, counts, 0);
}
