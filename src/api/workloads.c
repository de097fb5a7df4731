/* The list of workloads, present and past. */
#include "api/listing.h"
#include "api/resources.h"
#include "api/route_table.h"
#include "store/runs.h"

#define MOST_PAST_WORKLOADS 20000

static int list_from_store(request *r) {
    period when;
    error err;
    if (!request_period(r, WEEK_SECONDS, &when, &err))
        return request_refuse(r, &err);
    run_list runs = runs_since(r->db, &r->memory, r->prices, when.start, MOST_PAST_WORKLOADS), within = {0};
    EACH(run, runs)
        if ((*run)->started_at.value <= when.end)
            ARRAY_ADD(&r->memory, within, *run);
    return listing_answer(r, workload_columns(&r->memory), ITEMS(within), NULL);
}

int list_workloads(request *r) {
    if (request_has_period(r))
        return request_hand_over(r, list_from_store);
    const fleet *f = request_picture(r);
    return listing_answer(r, workload_columns(&r->memory), ITEMS(f->workloads), NULL);
}
