#include "words/finding_words.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/money.h"
#include "words/symptom_words.h"

#define UNOWNED "work with no known owner"

/* `job 4411 (ana)`, or `Pod ml/train`. An id's form is set in model/workload.c. */
static const char *name_first_workload(arena *a, const finding *f) {
    span rest = span_of(f->workload), space, kind;
    const char *who = f->users.count == 1 ? arena_format(a, " (%s)", f->users.items[0]) : "";
    if (span_drop_prefix(&rest, "slurm:"))
        return arena_format(a, "job %s%s", rest.at, who);
    if (span_drop_prefix(&rest, "k8s:") && span_next(&rest, ':', &space) && span_next(&rest, ':', &kind))
        return arena_format(a, "%.*s %.*s/%.*s%s", SPAN_SHOWN(kind), SPAN_SHOWN(space), SPAN_SHOWN(rest),
                            who);
    if (span_drop_prefix(&rest, "unattributed:"))
        return f->symptom.node ? UNOWNED : ARENA_JOIN(a, UNOWNED " on ", rest.at);
    return arena_format(a, "%s%s", text_or(f->workload_name, f->workload), who);
}

static const char *say_everything(arena *a, const finding *f) {
    AUTO_BUFFER buffer text = {0};
    bool is_of_machine = f->symptom.node != NULL;
    if (f->earlier_summary || f->symptom.kind == SYMPTOM_UNRECORDED)
        return f->earlier_summary;
    if (f->workload && !is_of_machine)
        buffer_format(&text, "%s ", name_first_workload(a, f));
    buffer_add_text(&text, symptom_clause(a, &f->symptom));
    buffer_add_text(&text, symptom_for_admins(a, &f->symptom));
    if (f->lasted_seconds.known)
        buffer_format(&text, " for %s", clock_spell_duration(a, f->lasted_seconds.value));
    if (f->workload && is_of_machine) {
        buffer_add_text(&text, finding_kinds[f->kind].is_waste ? ": " : " during ");
        buffer_add_text(&text, name_first_workload(a, f));
    }
    if (f->workloads.count > 1)
        buffer_format(&text, " and %zu more", f->workloads.count - 1);
    if (f->cost.known)
        buffer_format(&text, ": %s", money_spell(a, f->cost, f->currency));
    return arena_copy(a, buffer_span(&text));
}

const char *finding_summary_for_outsiders(arena *a, const finding *f) {
    bool may_quote_an_admin = f->kind == FINDING_NODE_DOWN;
    if (f->earlier_summary && !f->workloads.count && !may_quote_an_admin)
        return f->earlier_summary;
    return symptom_clause(a, &f->symptom);
}

const char *finding_summary(arena *a, const finding *f, const person *viewer) {
    if (person_may_see(viewer, PRIVATE_AUDIENCE))
        return say_everything(a, f);
    if (f->kind == FINDING_NODE_DOWN)
        return arena_format(a, "%s is down", text_or(f->node, "A node"));
    if (finding_shows_lone_workload(f, viewer))
        return say_everything(a, f);
    return finding_summary_for_outsiders(a, f);
}

const char *finding_action(arena *a, const finding *f, const person *viewer) {
    if (f->kind == FINDING_NODE_DOWN && !person_may_see(viewer, PRIVATE_AUDIENCE))
        return "Run elsewhere; an admin can see why.";
    if (f->earlier_action || f->symptom.kind == SYMPTOM_UNRECORDED)
        return f->earlier_action;
    return symptom_action(a, &f->symptom);
}

const char *finding_repair_warning(arena *a, const finding *f) {
    if (f->doubt == REPAIR_LEFT_OPEN)
        return arena_format(a,
                            "%s, so that finding stays open. It closes by itself when all the GPUs are read. "
                            "If any is gone for good, `gpusight repaired %s` accepts that.",
                            finding_summary(a, f, NULL), f->id);
    if (f->doubt == REPAIR_STILL_SEEN)
        return arena_format(
            a,
            "by the last reading, %s. If the next reading shows this too, a new finding opens at once, "
            "and nothing goes back into use.",
            symptom_clause(a, &f->symptom));
    if (f->doubt == REPAIR_CODE_REMAINS)
        return arena_format(
            a,
            "the source of %s still gives Xid %.0f as that GPU's last. That can outlast a repair, so the hub "
            "takes your word, and may not notice the same Xid again until the code clears.",
            text_or(f->node, "its node"), f->baseline.value);
    return NULL;
}
