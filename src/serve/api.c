#include "serve/api.h"

#include "base/text.h"
#include "serve/listing.h"

int api_error(buffer *out, int status, const char *format, ...) {
    AUTO_BUFFER buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    AUTO_JSON json_t *body = json_pack("{so}", "error", json_from_text(buffer_text(&message)));
    buffer_truncate(out, 0);
    json_write(out, body, JSON_COMPACT);
    return status;
}

static int answer_with(json_t *body, buffer *out) {
    json_write(out, body, JSON_COMPACT);
    json_decref(body);
    return 200;
}

static void set_count(json_t *object, const char *name, size_t count) {
    json_object_set_new(object, name, json_integer((json_int_t)count));
}

static json_t *cluster(const fleet *f) {
    const gpu_totals *totals = &f->totals;
    json_t *nodes = json_object(), *gpus = json_object(), *workloads = json_object();
    set_count(nodes, "total", f->nodes.count);
    set_count(nodes, "up", f->nodes_up);
    set_count(nodes, "allocated", f->nodes_allocated);
    set_count(nodes, "unhealthy", f->nodes_unhealthy);
    set_count(gpus, "total", totals->gpus);
    set_count(gpus, "allocated", totals->gpus_allocated);
    for (gpu_state state = 0; state < GPU_STATE_COUNT; state++)
        set_count(gpus, gpu_state_names[state], totals->by_state[state]);
    for (workload_state state = 0; state < WORKLOAD_STATE_COUNT; state++)
        set_count(workloads, workload_state_names[state], f->workloads_by_state[state]);
    return json_pack("{so so so so so so so so sb}", "nodes", nodes, "gpus", gpus, "memory_total_bytes",
                     json_from_maybe(totals->memory_total_bytes), "memory_allocated_bytes",
                     json_from_maybe(totals->memory_allocated_bytes), "memory_used_bytes",
                     json_from_maybe(totals->memory_used_bytes), "utilization",
                     json_from_maybe(totals->utilization), "power_watts",
                     json_from_maybe(totals->power_watts), "workloads", workloads, "demo", f->demo);
}

/* A workload's part on one node. */
static json_t *instance(const fleet_workload *w, const char *node) {
    json_t *gpus = json_array();
    maybe memory_used_bytes = UNKNOWN;
    mean utilization = {0};
    EACH(g, w->gpus)
        EACH(held, (*g)->holds)
            if (held->workload == w && text_equal((*g)->node_name, node)) {
                json_array_append_new(gpus, json_from_text((*g)->gpu.uuid));
                maybe_add(&memory_used_bytes, held->memory_used_bytes);
                mean_add(&utilization, held->utilization, gpu_share(&(*g)->gpu));
            }
    return json_pack(
        "{so so so so so}", "name", json_from_text(w->scheduler == SCHEDULER_KUBERNETES ? w->name : node),
        "node", json_from_text(node), "gpus", gpus, "memory_used_bytes", json_from_maybe(memory_used_bytes),
        "utilization", json_from_maybe(mean_of(utilization)));
}

static int answer_workload(arena *a, const fleet *f, const char *id, buffer *out) {
    EACH(w, f->workloads) {
        if (!text_equal((*w)->id, id))
            continue;
        json_t *body = columns_to_json(resource_find(span_of("workloads"))->columns(a), *w),
               *instances = json_array();
        EACH(node, (*w)->nodes)
            json_array_append_new(instances, instance(*w, *node));
        json_object_set_new(body, "instances", instances);
        return answer_with(body, out);
    }
    return api_error(out, 404, "no workload has the id '%s'; " API_ROOT "workloads lists them", id);
}

static int answer_list(arena *a, const fleet *f, const resource *r, span query, buffer *out) {
    error err;
    buffer_add_char(out, '{');
    if (!listing_write(r->columns(a), r->items(f), query_parse(a, query), out, &err))
        return api_error(out, 400, "%s", err.message);
    buffer_add_text(out, f->demo ? ",\"demo\":true}" : "}");
    return 200;
}

int api_answer(const fleet *f, span route, buffer *out) {
    AUTO_ARENA arena a = {0};
    span path, query = route;
    span_next(&query, '?', &path);
    span_drop_suffix(&path, "/");
    if (span_is(path, "cluster"))
        return answer_with(cluster(f), out);
    if (span_drop_prefix(&path, "workloads/"))
        return answer_workload(&a, f, query_decode(&a, path, false), out);
    if (resource_find(path))
        return answer_list(&a, f, resource_find(path), query, out);
    suggestion near = {path};
    text_suggest(&near, "cluster");
    for (const resource *r = resources; r->name; r++)
        text_suggest(&near, r->name);
    return api_error(out, 404, "there is no route " API_ROOT "%.*s; try " API_ROOT "%s", SPAN_SHOWN(path),
                     text_or(near.nearest, "cluster"));
}
