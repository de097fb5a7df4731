/* Answers shaped for the dashboard, which would otherwise have to read every GPU or every job. */
#include "api/route_table.h"
#include "base/text.h"
#include <math.h>

static maybe heat_of(const fleet_gpu *g, const char *by) {
    maybe used = gpu_get(&g->gpu->values, GPU_MEMORY_USED),
          total = gpu_get(&g->gpu->values, GPU_MEMORY_TOTAL);
    if (text_equal(by, "memory"))
        return used.known && total.known ? known(100 * used.value / total.value) : UNKNOWN;
    maybe value = gpu_get(&g->gpu->values, text_equal(by, "temperature") ? GPU_TEMPERATURE : GPU_UTILIZATION);
    return (maybe){value.value * (text_equal(by, "temperature") ? 1 : 100), value.known};
}

typedef struct {
    const char *by;
    arena memory;
    map places; /* of the holders' names */
    buffer states, values, holders, names;
    size_t cells;
} heat_map;

static void add_text(buffer *list, const char *text) {
    AUTO_JSON json_t *string = json_from_text(text);
    buffer_add_text(list, list->size ? "," : "");
    json_write(list, string, 0);
}

static void add_cell(heat_map *h, const fleet_gpu *g) {
    const fleet_workload *w = g->holds.count ? g->holds.items[0].workload : NULL;
    const char *holder = w && text_equal(h->by, "owner") ? text_or(w->user, text_or(w->group, w->name)) : "";
    size_t *place = map_get(&h->places, span_of(holder));
    maybe value = heat_of(g, h->by);
    if (!place) {
        place = ARENA_NEW(&h->memory, size_t);
        *place = h->places.count;
        map_put(&h->places, span_of(holder), place);
        add_text(&h->names, holder);
    }
    buffer_add_text(&h->values, h->cells ? "," : "");
    buffer_add_text(&h->holders, h->cells++ ? "," : "");
    buffer_add_char(&h->states, (char)('0' + g->state));
    value.known ? buffer_add_number(&h->values, round(value.value)) : buffer_add_text(&h->values, "null");
    buffer_add_number(&h->holders, (double)*place);
}

/* Every GPU in a few bytes. */
int answer_heat_map(request *r) {
    const fleet *f = request_picture(r);
    heat_map h = {text_or(query_get(r->parameters, "by"), "utilization")};
    AUTO_BUFFER buffer nodes = {0};
    AUTO_BUFFER buffer counts = {0};
    EACH(node, f->nodes) {
        size_t before = h.cells;
        EACH(unit, (*node)->units)
            add_cell(&h, *unit);
        add_text(&nodes, (*node)->name);
        buffer_add_text(&counts, counts.size ? "," : "");
        buffer_add_number(&counts, (double)(h.cells - before));
    }
    buffer_format(r->out,
                  "{\"nodes\":[%s],\"counts\":[%s],\"states\":\"%s\",\"values\":[%s],\"owners\":[%s],\"owner_"
                  "names\":[%s]}",
                  buffer_text(&nodes), buffer_text(&counts), buffer_text(&h.states), buffer_text(&h.values),
                  buffer_text(&h.holders), buffer_text(&h.names));
    buffer *lists[] = {&h.states, &h.values, &h.holders, &h.names};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        buffer_free(lists[i]);
    map_free(&h.places);
    arena_free(&h.memory);
    return 200;
}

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

/* Slurm's nodes by state, its partitions, and its waiting jobs by reason. */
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
            add_to(partitions, *partition, "gpus_allocated", (double)node->totals.gpus_allocated);
        }
    }
    EACH(w, f->workloads)
        if ((*w)->scheduler == SCHEDULER_SLURM && (*w)->state == WORKLOAD_PENDING) {
            add_to(reasons, text_or((*w)->reason, "None"), "jobs", 1);
            add_to(reasons, text_or((*w)->reason, "None"), "gpus", (*w)->gpus_requested.value);
        }
    return request_reply(r, json_pack("{so so so}", "node_states", as_list(states), "partitions",
                                      as_list(partitions), "reasons", as_list(reasons)));
}
