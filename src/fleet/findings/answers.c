#include "fleet/findings/answers.h"

#include <math.h>

#include "base/text.h"
#include "fleet/findings/subjects.h"

#define MOST_ANSWERS_KEPT 100

/* What was only remembered is forgotten. A fault that can still be seen opens again. */
static void close_as_repaired(findings *all, finding *f, double now) {
    subject *about = subject_of(all, f->subject);
    tracker *w = about->trackers;
    while (w && w->finding != f)
        w = w->next;
    if (w && about->is_gpu && f->kind == FINDING_XID)
        xids_event(&about->gpu->xids, w->variant)->is_live = false;
    if (about->is_gpu && f->kind == FINDING_NVLINK)
        about->gpu->nvlink_error_at = about->gpu->nvlink_failure_at = 0;
    if (about->is_gpu && f->kind == FINDING_RESET)
        about->gpu->reset_at = 0;
    if (w)
        tracker_close(all, about, w, now);
}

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
    static const char *const names[] = {[ANSWER_ACKNOWLEDGE] = "acknowledged",
                                        [ANSWER_TAKE_BACK] = "taken back",
                                        [ANSWER_SILENCE] = "silenced",
                                        [ANSWER_REPAIRED] = "repaired"};
    bool is_silence = answer.kind == ANSWER_SILENCE && answer.seconds > 0;
    AUTO_JSON json_t *answers = finding_read_answers(f->answers);
    json_array_append_new(
        answers,
        json_pack("{so ss so so so}", "at", json_from_maybe(known(floor(answer.at))), "how",
                  answer.kind == ANSWER_SILENCE && !is_silence ? "silence ended" : names[answer.kind], "by",
                  json_from_text(answer.by), "note", json_from_text(answer.note), "until",
                  json_from_maybe((maybe){floor(answer.at + answer.seconds), is_silence})));
    if (json_array_size(answers) > MOST_ANSWERS_KEPT)
        json_array_remove(answers, 0);
    finding_set_answers(&f->memory, f, answers);
}

static void take_answer(findings *all, finding *f, finding_answer answer) {
    record_answer(f, answer);
    f->note = answer.note                       ? arena_string(&f->memory, answer.note)
              : answer.kind == ANSWER_TAKE_BACK ? NULL
                                                : f->note;
    if (answer.kind == ANSWER_REPAIRED)
        close_as_repaired(all, f, answer.at);
    else if (answer.kind == ANSWER_SILENCE)
        f->silenced_until = known(answer.at + answer.seconds);
    else
        f->acknowledged_at = answer.kind == ANSWER_ACKNOWLEDGE ? known(answer.at) : UNKNOWN;
    /* To acknowledge a missing GPU is to accept the new count. */
    if (f->kind == FINDING_GPU_MISSING && answer.kind < ANSWER_SILENCE)
        subject_of(all, f->subject)->node.most_gpus = f->acknowledged_at.known ? 0 : f->baseline.value;
    EACH(earlier, all->all)
        if (answer.kind == ANSWER_SILENCE &&
            maybe_above((*earlier)->silenced_until, f->silenced_until.value) &&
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
            return *f;
        }
    return NULL;
}
