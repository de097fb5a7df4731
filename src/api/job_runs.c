#include "api/job_runs.h"

#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "fleet/picture/runs.h"
#include "fleet/picture/view.h"

bool job_runs_may_be_several(const workload_record *w) {
    return w->scheduler == SCHEDULER_SLURM || w->scheduler == SCHEDULER_KUBERNETES;
}

const char *job_runs_own_id(arena *a, const workload_record *w) {
    return arena_format(a, "%s@%.0f", w->run_of, floor(maybe_or(w->started_at, known(w->stats.run)).value));
}

string_array job_runs_waiting_ids(arena *a, const fleet *f) {
    string_array ids = {0};
    EACH(w, f->workloads)
        if (!fleet_has_past(&(*w)->record))
            ARRAY_ADD(a, ids, arena_string(a, (*w)->record.id));
    return ids;
}

/* A workload whose pod is replaced is pending again, in the same run. */
static bool is_yet_to_start(workload_state state, maybe started_at) {
    return state == WORKLOAD_PENDING && !started_at.known;
}

void job_runs_add(arena *a, job_run_list *runs, const workload_record *own, const workload_record *other,
                  const person *viewer) {
    /* Slurm gives a number out again in the end. */
    if (!text_equal(own->run_of, other->run_of) || !text_equal(own->user, other->user) ||
        !text_equal(own->name, other->name) || !person_may_see(viewer, workload_audience(other)))
        return;
    double began_at = maybe_or(other->started_at, other->submitted_at).value;
    EACH(run, *runs)
        if (is_yet_to_start(run->state, run->started_at) ==
                is_yet_to_start(other->state, other->started_at) &&
            fabs(run->began_at - began_at) < 1)
            return;
    ARRAY_ADD(a, *runs,
              ((job_run){.job = arena_string(a, other->run_of),
                         .cause = other->outcome ? cause_names[other->outcome->cause] : NULL,
                         .state = other->shown_state,
                         .started_at = other->started_at,
                         .ended_at = other->ended_at,
                         .began_at = began_at,
                         .was_requeued = other->outcome && outcome_is_requeue(other->outcome->said)}));
}

static int first_first(const void *a, const void *b) {
    const job_run *first = a, *second = b;
    int order = COMPARE(is_yet_to_start(first->state, first->started_at),
                        is_yet_to_start(second->state, second->started_at));
    return order ? order : COMPARE(first->began_at, second->began_at);
}

json_t *job_runs_to_json(arena *a, job_run_list runs) {
    json_t *list = json_array();
    if (runs.count < 2)
        return list;
    ARRAY_SORT(runs, first_first);
    EACH(run, runs) {
        bool is_latest = run == &runs.items[runs.count - 1];
        const char *id = is_latest ? run->job : arena_format(a, "%s@%.0f", run->job, floor(run->began_at));
        json_array_append_new(list, JSON_OBJECT({"id", json_from_text(id)},
                                                {"state", json_from_text(workload_state_names[run->state])},
                                                {"cause", json_from_text(run->cause)},
                                                {"requeued", json_boolean(run->was_requeued)},
                                                {"started_at", json_from_maybe(run->started_at)},
                                                {"ended_at", json_from_maybe(run->ended_at)}));
    }
    return list;
}
