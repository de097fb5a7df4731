#include "fleet/findings/answers.h"

#include <math.h>

#include "base/text.h"
#include "fleet/findings/repairs.h"
#include "fleet/incidents/gather.h"

#define MOST_ANSWERS_KEPT 100

/* A job is the same one in a later run. */
static bool is_same_matter(const finding *a, const finding *b, maybe baseline) {
    span own = span_of(a->subject), other = span_of(b->subject);
    if (span_starts(own, "w:")) {
        own.size -= span_after_last(own, "@").size;
        other.size -= span_after_last(other, "@").size;
    }
    return a->kind == b->kind && span_equal(own, other) &&
           (a->kind != FINDING_XID || maybe_equal(a->baseline, baseline));
}

void answers_inherit_silence(const findings *all, finding *opened, maybe baseline, double now) {
    EACH(each, all->silenced) {
        const finding *earlier = *each;
        bool covers =
            !earlier->faults.known || !((uint64_t)opened->faults.value & ~(uint64_t)earlier->faults.value);
        if (!maybe_above(earlier->silenced_until, fmax(now, opened->silenced_until.value)) || !covers ||
            !is_same_matter(earlier, opened, baseline))
            continue;
        opened->silenced_until = earlier->silenced_until;
        opened->faults = maybe_or(earlier->faults, opened->faults);
        opened->note = earlier->note;
        opened->answers = earlier->answers;
    }
}

static void record_answer(finding *f, finding_answer answer) {
    answer.at = floor(answer.at);
    answer.until.value = floor(answer.until.value);
    answer.until.known = answer.kind == ANSWER_SILENCE;
    answer.by = arena_string(&f->memory, answer.by);
    answer.note = arena_string(&f->memory, answer.note);
    if (f->answers.count == MOST_ANSWERS_KEPT) {
        f->answers.count--;
        memmove(f->answers.items, f->answers.items + 1, f->answers.count * sizeof answer);
    }
    ARRAY_ADD(&f->memory, f->answers, answer);
}

/* The latest note of the acknowledgement and the silence that are still in force. */
static const char *standing_note(const finding *f, double now) {
    bool is_acknowledged = f->acknowledged_at.known, is_silenced = maybe_above(f->silenced_until, now);
    for (size_t i = f->answers.count; i-- > 0;) {
        const finding_answer *answer = &f->answers.items[i];
        is_acknowledged &= answer->kind != ANSWER_TAKE_BACK;
        is_silenced &= answer->kind != ANSWER_END_SILENCE;
        bool stands = (answer->kind == ANSWER_ACKNOWLEDGE && is_acknowledged) ||
                      (answer->kind == ANSWER_SILENCE && is_silenced);
        if (stands && answer->note)
            return answer->note;
    }
    return NULL;
}

static void take_answer(findings *all, finding *f, finding_answer answer) {
    bool is_of_silence = answer.kind == ANSWER_SILENCE || answer.kind == ANSWER_END_SILENCE;
    record_answer(f, answer);
    if (answer.note)
        f->note = arena_string(&f->memory, answer.note);
    if (answer.kind == ANSWER_REPAIRED)
        repairs_take(all, f, answer.at);
    else if (is_of_silence)
        f->silenced_until = answer.kind == ANSWER_SILENCE ? answer.until : known(answer.at);
    else
        f->acknowledged_at = answer.kind == ANSWER_ACKNOWLEDGE ? known(answer.at) : UNKNOWN;
    if (!answer.note && (answer.kind == ANSWER_TAKE_BACK || answer.kind == ANSWER_END_SILENCE))
        f->note = standing_note(f, answer.at);
    EACH(earlier, all->all)
        if (is_of_silence && maybe_above((*earlier)->silenced_until, f->silenced_until.value) &&
            is_same_matter(*earlier, f, f->baseline)) {
            (*earlier)->silenced_until = f->silenced_until;
            (*earlier)->is_stored = false;
        }
    f->silenced = f->maintenance || maybe_above(f->silenced_until, answer.at);
    f->is_stored = false;
    all->version++;
}

const finding *findings_answer(findings *all, const char *id, finding_answer answer) {
    EACH(f, all->all)
        if (!(*f)->closed_at.known && text_equal((*f)->id, id)) {
            take_answer(all, *f, answer);
            incidents_refresh(all);
            return *f;
        }
    return NULL;
}

finding_list findings_answer_incident(arena *a, findings *all, const incident *in, finding_answer answer) {
    finding_list open = {0};
    EACH(f, in->findings)
        if (!(*f)->closed_at.known)
            ARRAY_ADD(a, open, *f);
    EACH(f, open) {
        finding_answer own = answer;
        /* A job's owner reads the notes on its waste, but not those on a machine. */
        if (finding_kinds[(*f)->kind].is_waste && !in->is_waste)
            own.note = NULL;
        if (answer.kind == ANSWER_REPAIRED && repairs_forget_gpus(*f))
            (*f)->doubt = REPAIR_LEFT_OPEN;
        else
            take_answer(all, *f, own);
    }
    incidents_refresh(all);
    return open;
}
