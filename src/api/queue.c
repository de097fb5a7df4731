/* Slurm's nodes by state, its partitions, and its waiting jobs by reason. */
#include "api/route_table.h"
#include "base/text.h"
#include "model/wait_reason.h"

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
        if (held->placement && held->workload->scheduler == SCHEDULER_SLURM)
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
    const char *name = text_or(w->reason, "None");
    add_to(reasons, name, "jobs", 1);
    add_to(reasons, name, "gpus", w->gpus_requested.value);
    json_object_update_new(json_object_get(reasons, name),
                           json_pack("{so so}", "reason", json_from_text(w->reason), "meaning",
                                     json_from_text(wait_reason_explain(w->reason))));
}

int answer_queue(request *r) {
    const fleet *f = request_picture(r);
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
    EACH(w, f->workloads)
        if ((*w)->scheduler == SCHEDULER_SLURM && (*w)->state == WORKLOAD_PENDING)
            add_waiting(reasons, *w);
    return request_reply(r, json_pack("{so so so}", "node_states", as_list(states), "partitions",
                                      as_list(partitions), "reasons", as_list(reasons)));
}
