#include "fleet/findings/answers.h"

#include "base/text.h"
#include "fleet/findings/subjects.h"

static void take_answer(findings *all, finding *f, finding_answer answer) {
    f->note = answer.note                       ? arena_string(&f->memory, answer.note)
              : answer.kind == ANSWER_TAKE_BACK ? NULL
                                                : f->note;
    if (answer.kind == ANSWER_SILENCE)
        f->silenced_until = known(answer.at + answer.seconds);
    else
        f->acknowledged_at = answer.kind == ANSWER_ACKNOWLEDGE ? known(answer.at) : UNKNOWN;
    /* To acknowledge a missing GPU is to accept the new count. */
    if (f->kind == FINDING_GPU_MISSING && answer.kind != ANSWER_SILENCE)
        subject_of(all, f->subject)->node.most_gpus = f->acknowledged_at.known ? 0 : f->baseline.value;
    f->silenced = maybe_above(f->silenced_until, answer.at);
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
