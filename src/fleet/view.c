#include "fleet/view.h"

#include "base/text.h"
#include "fleet/totals.h"

static bool sees_process(const person *viewer, const fleet_process *p) {
    EACH(held, p->gpu->holds)
        if (text_equal(held->workload->id, p->workload_id))
            return person_sees(viewer, held->workload->user, held->workload->group);
    return !p->workload_id && person_sees(viewer, p->process.user, NULL);
}

const fleet *fleet_view(arena *a, const fleet *whole, const person *viewer) {
    fleet *view = memcpy(ARENA_NEW(a, fleet), whole, sizeof *whole);
    view->memory = (arena){0};
    memset(&view->workloads, 0, sizeof view->workloads);
    memset(&view->processes, 0, sizeof view->processes);
    memset(&view->quotas, 0, sizeof view->quotas);
    EACH(w, whole->workloads)
        if (person_sees(viewer, (*w)->user, (*w)->group))
            ARRAY_ADD(a, view->workloads, *w);
    EACH(p, whole->processes)
        if (sees_process(viewer, *p))
            ARRAY_ADD(a, view->processes, *p);
    /* One of no group, such as a QOS, may be named after anyone. */
    EACH(q, whole->quotas)
        if (person_belongs(viewer, (*q)->group))
            ARRAY_ADD(a, view->quotas, *q);
    fleet_sum_up_again(view);
    arena_absorb(a, &view->memory);
    return view;
}
