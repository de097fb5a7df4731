/* Every device in a few bytes, for the dashboard. */
#include "api/route_table.h"
#include "base/text.h"
#include "fleet/picture/view.h"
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
    const person *viewer;
    const char *by;
    arena memory;
    map owner_numbers; /* by the holders' names */
    buffer states, values, holders, names;
    size_t cells;
    map faults;
    json_t *sick, *critical, *critical_nodes, *positions, *slices;
} heat_map;

static void add_text(buffer *list, const char *text) {
    AUTO_JSON json_t *string = json_from_text(text);
    buffer_add_text(list, list->size ? "," : "");
    json_write(list, string, 0);
}

static const char *holder_of(const fleet_gpu *g, const person *viewer) {
    EACH(held, g->holds) {
        const fleet_workload *w = held->workload;
        if (person_may_see(viewer, workload_audience(&w->record)))
            return text_or(w->record.user, text_or(w->record.group, w->record.name));
    }
    return g->holds.count ? SOMEONE_ELSE : "";
}

/* A device is held by whoever holds a slice of it. */
static const char *holder_with_slices(const fleet_gpu *g, const person *viewer) {
    const char *holder = holder_of(g, viewer);
    EACH(slice, g->slices)
        if ((*slice)->holds.count && (text_equal(holder, "") || text_equal(holder, SOMEONE_ELSE)))
            holder = holder_of(*slice, viewer);
    return holder;
}

static size_t owner_number(heat_map *h, const fleet_gpu *g) {
    const char *holder = text_equal(h->by, "owner") ? holder_with_slices(g, h->viewer) : "";
    size_t *number = map_get(&h->owner_numbers, span_of(holder));
    if (!number) {
        number = ARENA_NEW(&h->memory, size_t);
        *number = h->owner_numbers.count;
        map_put(&h->owner_numbers, span_of(holder), number);
        add_text(&h->names, holder);
    }
    return *number;
}

/* Each is its state, its value and its owner, as a cell has them. */
static json_t *list_slices(heat_map *h, const fleet_gpu *device) {
    json_t *slices = json_array();
    EACH(slice, device->slices) {
        maybe value = heat_of(*slice, h->by);
        value.value = round(value.value);
        json_array_append_new(slices, json_pack("[ioI]", (int)(*slice)->state, json_from_maybe(value),
                                                (json_int_t)owner_number(h, *slice)));
    }
    return slices;
}

static void add_cell(heat_map *h, const fleet_gpu *g) {
    maybe value = heat_of(g, h->by);
    buffer_add_text(&h->values, h->cells ? "," : "");
    buffer_add_text(&h->holders, h->cells++ ? "," : "");
    buffer_add_char(&h->states, (char)('0' + g->state));
    value.known ? buffer_add_number(&h->values, round(value.value)) : buffer_add_text(&h->values, "null");
    buffer_add_number(&h->holders, (double)owner_number(h, g));
}

/* By a node's id, with the UUID for a GPU's. */
static span fault_key(heat_map *h, const char *node_id, const char *uuid) {
    return span_of(arena_format(&h->memory, "%s %s", node_id, text_or(uuid, "")));
}

static const char *cell_key(heat_map *h) {
    return arena_format(&h->memory, "%zu", h->cells);
}

static void add_node(heat_map *h, const fleet_node *node, size_t number) {
    bool is_faulty = map_get(&h->faults, span_of(node->id));
    if (is_faulty && map_get(&h->faults, fault_key(h, node->id, NULL)))
        json_array_append_new(h->critical_nodes, json_integer((json_int_t)number));
    EACH(each, node->devices) {
        const fleet_gpu *device = *each;
        const gpu *g = device->gpu;
        if (is_faulty && g->uuid && map_get(&h->faults, fault_key(h, node->id, g->uuid)))
            json_array_append_new(h->critical, json_integer((json_int_t)h->cells));
        if (device->fault)
            json_array_append_new(h->sick, json_integer((json_int_t)h->cells));
        /* Only where the cell's place in its node does not tell. */
        if (!maybe_equal(g->index, known((double)(each - node->devices.items))))
            json_object_set_new(h->positions, cell_key(h), json_from_maybe(g->index));
        if (device->slices.count)
            json_object_set_new(h->slices, cell_key(h), list_slices(h, device));
        add_cell(h, device);
    }
}

/* Neighbours stay side by side: the widest place decides first. Nodes in no place come last. */
static int by_place(const void *a, const void *b) {
    const fleet_node *first = *(const fleet_node *const *)a, *second = *(const fleet_node *const *)b;
    size_t i = first->places.count, j = second->places.count;
    int order = COMPARE(i == 0, j == 0);
    while (!order && i && j)
        order = text_compare(first->places.items[--i]->name, second->places.items[--j]->name);
    order = order ? order : COMPARE(i, j);
    return order ? order : text_compare(first->name, second->name);
}

/* A host or an NVLink domain of just one node groups nothing. */
static const fleet_place *group_of(const fleet_node *node) {
    EACH(each, node->places) {
        const fleet_place *place = *each;
        if (place->nodes.count > 1 || (place->kind != PLACE_HOST && place->kind != PLACE_NVLINK))
            return place;
    }
    return NULL;
}

/* Each run of nodes that have the same nearest place. There are none where no node has a place. */
static json_t *list_runs_of_places(const fleet_node *const nodes[], size_t count) {
    json_t *groups = json_array();
    if (!count || !nodes[0]->places.count)
        return groups;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const fleet_place *place = group_of(nodes[first]);
        while (end < count && group_of(nodes[end]) == place)
            end++;
        json_array_append_new(groups, JSON_OBJECT({"name", json_from_text(place ? place->name : NULL)},
                                                  {"nodes", json_integer((json_int_t)(end - first))}));
    }
    return groups;
}

int answer_heat_map(request *r) {
    const fleet *f = request_narrow(r, request_whole_picture(r));
    heat_map h = {.viewer = r->viewer,
                  .by = text_or(query_get(r->parameters, "by"), "utilization"),
                  .sick = json_array(),
                  .critical = json_array(),
                  .critical_nodes = json_array(),
                  .positions = json_object(),
                  .slices = json_object()};
    AUTO_JSON json_t *marks = JSON_OBJECT({"critical", h.critical}, {"critical_nodes", h.critical_nodes},
                                          {"positions", h.positions}, {"sick", h.sick}, {"slices", h.slices});
    AUTO_BUFFER buffer nodes = {0};
    AUTO_BUFFER buffer counts = {0};
    EACH(each, r->hub->findings->all) {
        const finding *found = *each;
        if (found->severity != SEVERITY_CRITICAL || found->closed_at.known || !found->node_id)
            continue;
        map_put(&h.faults, span_of(found->node_id), found);
        map_put(&h.faults, fault_key(&h, found->node_id, found->gpu), found);
    }
    ARRAY(const fleet_node *) shown = {0};
    bool has_places = false;
    EACH(node, f->nodes) {
        ARRAY_ADD(&h.memory, shown, *node);
        has_places |= (*node)->places.count > 0;
    }
    if (has_places)
        ARRAY_SORT(shown, by_place);
    json_object_set_new(marks, "places", list_runs_of_places(shown.items, shown.count));
    EACH(node, shown) {
        size_t before = h.cells;
        add_node(&h, *node, (size_t)(node - shown.items));
        add_text(&nodes, (*node)->name);
        buffer_add_text(&counts, counts.size ? "," : "");
        buffer_add_number(&counts, (double)(h.cells - before));
    }
    buffer_format(r->out, "{\"nodes\":[%s],", buffer_text(&nodes));
    buffer_format(r->out, "\"counts\":[%s],", buffer_text(&counts));
    buffer_format(r->out, "\"states\":\"%s\",", buffer_text(&h.states));
    buffer_format(r->out, "\"values\":[%s],", buffer_text(&h.values));
    buffer_format(r->out, "\"owners\":[%s],", buffer_text(&h.holders));
    buffer_format(r->out, "\"owner_names\":[%s],", buffer_text(&h.names));
    json_write(r->out, marks, JSON_COMPACT | JSON_EMBED);
    buffer_add_char(r->out, '}');
    buffer *lists[] = {&h.states, &h.values, &h.holders, &h.names};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        buffer_free(lists[i]);
    map_free(&h.owner_numbers);
    map_free(&h.faults);
    arena_free(&h.memory);
    return 200;
}
