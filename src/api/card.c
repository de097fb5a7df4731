/* One workload's report card. */
#include "api/resources.h"
#include "api/route_table.h"
#include "base/text.h"
#include "fleet/verdict.h"
#include "store/nodes.h"
#include "store/runs.h"
#include <math.h>

static json_t *instance_named(json_t *by_name, json_t *list, const char *name, const char *node) {
    json_t *found = json_object_get(by_name, text_or(name, ""));
    if (!found) {
        found = json_pack("{so so s[] sn sn sn}", "name", json_from_text(name), "node", json_from_text(node),
                          "gpus", "state", "memory_used_bytes", "utilization");
        json_object_set(by_name, text_or(name, ""), found);
        json_array_append_new(list, found);
    }
    return found;
}

static void add_hold(json_t *instance, const fleet_gpu *g, const hold *held) {
    json_t *gpus = json_object_get(instance, "gpus");
    maybe memory = json_get_number(instance, "memory_used_bytes");
    mean utilization = {0};
    maybe_add(&memory, held->memory_used_bytes);
    mean_add(&utilization, json_get_number(instance, "utilization"), (double)json_array_size(gpus));
    mean_add(&utilization, held->utilization, 1);
    json_object_set_new(instance, "memory_used_bytes", json_from_maybe(memory));
    json_object_set_new(instance, "utilization", json_from_maybe(mean_of(utilization)));
    if (g->gpu->uuid)
        json_array_append_new(gpus, json_from_text(g->gpu->uuid));
}

static json_t *present_instances(const fleet_workload *w) {
    AUTO_JSON json_t *by_name = json_object();
    json_t *list = json_array();
    if (w->job)
        EACH(p, w->job->placements)
            if (!text_equal(p->state, "Deleted") || w->state > WORKLOAD_RUNNING)
                json_object_update_new(instance_named(by_name, list, text_or(p->name, p->node), p->node),
                                       json_pack("{so so so}", "state", json_from_text(p->state),
                                                 "gpus_requested", json_from_maybe(known(p->units)),
                                                 "gpus_allocated",
                                                 json_from_maybe(known(p->holds ? p->units : 0))));
    EACH(g, w->gpus) {
        const hold *held = fleet_hold_of(*g, w);
        add_hold(instance_named(by_name, list, hold_instance(*g, held), (*g)->node_name), *g, held);
    }
    return list;
}

static json_t *stored_instances(request *r, db *d, int64_t run) {
    AUTO_JSON json_t *by_name = json_object();
    json_t *list = json_array();
    for (db_row *row =
             db_query(d,
                      "SELECT DISTINCT holds.instance, " NODE_NAME_SQL ", name FROM holds JOIN series ON "
                      "series.id = series WHERE run = ? ORDER BY 1, gpu_index",
                      "i", run);
         db_next(d, row);)
        json_array_append_new(json_object_get(instance_named(by_name, list, db_text(&r->memory, row, 0),
                                                             db_text(&r->memory, row, 1)),
                                              "gpus"),
                              json_from_text(db_text(&r->memory, row, 2)));
    return list;
}

static json_t *describe(request *r, const fleet_workload *w) {
    arena *a = &r->memory;
    json_t *card = columns_to_json(workload_columns(a), w);
    json_object_update_new(card, json_pack("{so so so ss sb}", "instances", present_instances(w),

                                           "idle_share", json_from_maybe(tally_idle_share(&w->stats.tally)),
                                           "currency", json_from_text(r->prices->currency), "verdict",
                                           verdict_of(a, w), "demo", r->hub->demo));
    return card;
}

static int refuse(const request *r) {
    return exchange_fail(r->exchange, 404,
                         "no workload has the id '%s'; `gpusight jobs` and " API_ROOT "workloads list them",
                         r->id);
}

static int answer_from_store(request *r) {
    static const char *const booked[] = {"energy_joules",    "cost",       "idle_cost",
                                         "mean_utilization", "idle_share", "verdict"};
    db *d = r->db;
    int64_t run = runs_find(d, r->id);
    fleet_workload *w = runs_read(d, &r->memory, r->prices, run);
    if (w && r->present) { /* for its verdict */
        w->stale = json_is_true(json_object_get(r->present, "stale"));
        w->shown_state = (workload_state)text_choice(json_get_text(r->present, "state"), workload_state_names,
                                                     WORKLOAD_STATE_COUNT, w->state);
    }
    AUTO_JSON json_t *stored = w ? describe(r, w) : NULL;
    json_t *card = r->present ? r->present : stored;
    if (!card)
        return refuse(r);
    if (w && fabs(json_get_number(card, "started_at").value - w->started_at.value) < 1) {
        for (size_t i = 0; i < COUNT_OF(booked) + TIME_FREE; i++) {
            const char *name = i < TIME_FREE ? time_kind_names[i] : booked[i - TIME_FREE];
            json_object_set(card, name, json_object_get(stored, name));
        }
        json_t *held = stored_instances(r, d, run);
        if (json_array_size(held) &&
            (w->ended_at.known || !json_array_size(json_object_get(card, "instances"))) &&
            json_array_size(held) >= json_array_size(json_object_get(card, "instances")))
            json_object_set(card, "instances", held);
        json_decref(held);
    }
    json_write(r->out, card, JSON_COMPACT);
    return 200;
}

static const fleet_workload *find_present(const fleet *f, const char *id) {
    span number = span_of(id);
    span_drop_prefix(&number, "slurm:");
    EACH(each, f->workloads) {
        const fleet_workload *w = *each;
        if (text_equal(w->id, id) ||
            (w->scheduler == SCHEDULER_SLURM &&
             (span_is(number, workload_job_number(w->id)) || span_is(number, text_or(w->alias, "-")))))
            return w;
    }
    EACH(w, f->workloads)
        if (text_equal((*w)->name, id))
            return *w;
    return NULL;
}

int answer_card(request *r) {
    const fleet_workload *w = find_present(request_picture(r), r->id);
    r->present = w ? describe(r, w) : NULL;
    r->id = w ? arena_string(&r->memory, w->id) : r->id;
    if (r->hub->store && (!w || w->started_at.known))
        return request_hand_over(r, answer_from_store);
    return w ? request_reply(r, json_incref(r->present)) : refuse(r);
}
