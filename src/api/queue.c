/* Waiting jobs by reason, waiting pods, and Slurm's partitions and nodes by state. */
#include "api/route_table.h"
#include "api/workload_item.h"
#include "base/text.h"
#include "model/wait_reason.h"

#define MOST_PODS 1000

static void add_to(json_t *rows, const char *name, const char *field, double amount) {
    if (!json_object_get(rows, name))
        json_object_set_new(rows, name, json_pack("{so}", "name", json_from_text(name)));
    json_t *row = json_object_get(rows, name);
    json_object_set_new(row, field, json_from_maybe(known(json_get_number(row, field).value + amount)));
}

static json_t *as_list(json_t *rows) {
    json_t *list = json_array(), *row;
    const char *name;
    json_object_foreach(rows, name, row)
        json_array_append(list, row);
    json_decref(rows);
    return list;
}

static bool is_given_by_slurm(const fleet_gpu *g) {
    EACH(held, g->holds)
        if (held->placement && held->workload->record.scheduler == SCHEDULER_SLURM)
            return true;
    return false;
}

/* A GPU that is in use outside any job is free to Slurm. */
static double count_allocated(const fleet_node *node) {
    double count = 0;
    EACH(device, node->devices) {
        bool is_given = is_given_by_slurm(*device);
        EACH(slice, (*device)->slices)
            is_given |= is_given_by_slurm(*slice);
        count += is_given;
    }
    return count;
}

static void add_waiting(json_t *reasons, const fleet_workload *w) {
    AUTO_ARENA arena a = {0};
    const char *name = text_or(w->record.reason, "None"),
               *key = w->record.scheduler == SCHEDULER_SLURM
                          ? name
                          : arena_format(&a, "%s %s", scheduler_names[w->record.scheduler], name);
    add_to(reasons, key, "jobs", 1);
    add_to(reasons, key, "running_jobs", w->record.state == WORKLOAD_RUNNING);
    add_to(reasons, key, "gpus",
           w->record.state == WORKLOAD_PENDING ? w->record.gpus_requested.value : w->job->wish.gpus.value);
    json_object_update_new(json_object_get(reasons, key),
                           JSON_OBJECT({"name", json_from_text(name)},
                                       {"reason", json_from_text(w->record.reason)},
                                       {"meaning", json_from_text(wait_reason_explain(w->record.reason))},
                                       {"scheduler", json_string(scheduler_names[w->record.scheduler])}));
}

static json_t *describe_pod(const workload_record *w, const placement *p, const char *reason) {
    return JSON_OBJECT({"name", json_from_text(p->name)}, {"namespace", json_from_text(w->namespace)},
                       {"workload", json_from_text(w->id)}, {"gpus", json_from_maybe(known(p->units))},
                       {"reason", json_from_text(reason)},
                       {"meaning", json_from_text(wait_reason_explain(reason))});
}

/* Gives how many it has. */
static int add_pods(json_t *pods, const fleet_workload *w) {
    int count = 0;
    EACH(p, w->job->placements) {
        if (!p->name || p->node || p->units <= 0 || !text_equal(p->state, "Pending"))
            continue;
        const char *reason =
            !p->reason || span_starts(span_of(w->record.reason), "Kueue") ? w->record.reason : p->reason;
        count++;
        if (json_array_size(pods) < MOST_PODS)
            json_array_append_new(pods, describe_pod(&w->record, p, reason));
    }
    return count;
}

int answer_queue(request *r) {
    const fleet *f = request_narrow(r, request_picture(r));
    json_t *states = json_object(), *partitions = json_object(), *reasons = json_object();
    EACH(each, f->nodes) {
        const fleet_node *node = *each;
        if (node->listing.partitions.count)
            add_to(states, node->listing.state, "nodes", 1);
        EACH(partition, node->listing.partitions) {
            add_to(partitions, *partition, "nodes", 1);
            add_to(partitions, *partition, "cpus", node->listing.cpus.value);
            add_to(partitions, *partition, "cpus_allocated", node->listing.cpus_allocated.value);
            add_to(partitions, *partition, "gpus", (double)node->totals.gpus);
            add_to(partitions, *partition, "gpus_allocated", count_allocated(node));
        }
    }
    json_t *pods = json_array();
    int pod_count = 0;
    EACH(each, f->workloads) {
        const fleet_workload *w = *each;
        if (!workload_is_waiting(w))
            continue;
        add_waiting(reasons, w);
        pod_count += w->job ? add_pods(pods, w) : 0;
    }
    return request_reply(r, JSON_OBJECT({"node_states", as_list(states)}, {"partitions", as_list(partitions)},
                                        {"reasons", as_list(reasons)}, {"pods", pods},
                                        {"pods_total", json_integer(pod_count)}));
}
