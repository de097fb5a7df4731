#include "words/credit_words.h"

#include <math.h>

#include "base/text.h"
#include "model/money.h"
#include "words/statement_words.h"

static const struct {
    const char *cause, *words;
} causes[] = {{"late_job", "Time that was recorded late"},
              {"less_time", "Time that was billed in error"},
              {"first_price", "A first price for time that had none"},
              {"credit", "Credit"},
              {"refund", "Refund"},
              {"move", "Moved charge"},
              {"mended_price", "Corrected price"},
              {"undo", "Credit undone"}};

const char *credit_cause(arena *a, const json_t *adjustment) {
    const char *cause = json_get_text(adjustment, "cause"), *words = cause;
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (text_equal(cause, causes[i].cause))
            words = causes[i].words;
    maybe id = json_get_number(adjustment, "credit"), hours = json_get_number(adjustment, "gpu_hours");
    if (!id.known)
        return hours.value == 0 ? words
                                : arena_format(a, "%s (%s GPU-hours)", words, statement_hours(a, hours));
    if (text_equal(cause, "credit") && maybe_above(json_get_number(adjustment, "amount"), 0))
        words = "Charge";
    const char *other = json_get_text(adjustment, "other_group");
    if (other)
        words = arena_format(a, "%s %s %s", words,
                             maybe_above(json_get_number(adjustment, "amount"), 0) ? "from" : "to", other);
    const char *workload = json_get_text(adjustment, "workload"), *note = json_get_text(adjustment, "note");
    return arena_format(a, "%s%s%s (no. %.0f)%s%s", words, workload ? " for " : "", text_or(workload, ""),
                        id.value, note ? ": " : "", text_or(note, ""));
}

const char *credit_adjustment_money(arena *a, const json_t *statement, const json_t *adjustment) {
    maybe amount = json_get_number(adjustment, "amount");
    if (!amount.known && json_get_number(adjustment, "credit").known)
        return "in another currency";
    return statement_money(a, statement, amount);
}

const char *credit_effect(arena *a, const json_t *credit) {
    double amount = json_get_number(credit, "amount").value;
    const char *workload = json_get_text(credit, "workload");
    return arena_format(a, "%s the %s statement of %s by %s%s%s.", amount > 0 ? "lowers" : "raises",
                        json_get_text(credit, "month"), json_get_text(credit, "group"),
                        money_spell(a, known(fabs(amount)), json_get_text(credit, "currency")),
                        workload ? ", for " : "", text_or(workload, ""));
}

const char *credit_money_of_line(arena *a, const json_t *statement, const json_t *line) {
    const json_t *own = json_object_get(line, "adjustments");
    bool has_amount = json_array_size(own) == 0;
    EACH_JSON(cause, own)
        has_amount |= json_get_number(cause, "amount").known;
    return has_amount ? statement_money(a, statement, json_get_number(line, "adjustment"))
                      : credit_adjustment_money(a, statement, json_array_get(own, 0));
}
