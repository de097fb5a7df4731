#include "serve/api.h"

#include "base/text.h"
#include "serve/card.h"
#include "serve/findings.h"
#include "serve/listing.h"
#include "serve/overview.h"
#include "serve/past.h"
#include "serve/resources.h"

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

static json_t *cluster(const hub_view *hub) {
    const fleet *f = hub->picture(hub->context);
    error trouble;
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
    int open_findings = 0, failing = 0;
    bool has_slurm = false;
    EACH(found, hub->findings->all)
        open_findings += !(*found)->closed_at.known;
    EACH(source, f->sources) {
        failing += (*source)->tried && !(*source)->up;
        has_slurm |= text_equal((*source)->kind, "slurm");
    }
    return json_pack(
        "{si si si si sb so so so so so so so so sb so so}", "gpus_read", (int)f->gpus.count, "findings",
        open_findings, "sources_failing", failing, "quotas", (int)f->quotas.count, "has_slurm", has_slurm,
        "nodes", nodes, "gpus", gpus, "memory_total_bytes", json_from_maybe(totals->memory_total_bytes),
        "memory_allocated_bytes", json_from_maybe(totals->memory_allocated_bytes), "memory_used_bytes",
        json_from_maybe(totals->memory_used_bytes), "utilization", json_from_maybe(totals->utilization),
        "power_watts", json_from_maybe(totals->power_watts), "workloads", workloads, "demo", f->demo,
        "currency", json_from_text(hub->ledger->prices->currency), "store_error",
        json_from_text(hub->store && store_trouble(hub->store, &trouble) ? trouble.message : NULL));
}

static int answer_list(arena *a, const fleet *f, const resource *r, span query, buffer *out) {
    error err;
    buffer_add_char(out, '{');
    if (!listing_write(r->columns(a), r->items(f), query_parse(a, query), out, &err))
        return api_error(out, 400, "%s", err.message);
    buffer_add_text(out, f->demo ? ",\"demo\":true}" : "}");
    return 200;
}

int api_answer(const hub_view *hub, span route, exchange *e) {
    AUTO_ARENA arena a = {0};
    buffer *out = &e->body;
    span path, query = route;
    span_next(&query, '?', &path);
    span_drop_suffix(&path, "/");
    span rest = path;
    if (span_drop_prefix(&rest, "findings"))
        return findings_route(hub, rest, query, e);
    parameter_list parameters = query_parse(&a, query);
    bool has_period = query_get(parameters, "since") || query_get(parameters, "from");
    int (*from_store)(question *, db *, buffer *) = span_is(path, "history")  ? past_history
                                                    : span_is(path, "report") ? past_report
                                                    : has_period && span_is(path, "workloads")
                                                        ? past_workloads
                                                        : NULL;
    if (from_store && !hub->store)
        return api_error(out, 400,
                         "only a running hub or a Prometheus knows the past; give --hub or --prometheus");
    if (from_store) {
        past_ask(hub, query, from_store, e);
        return 200;
    }
    if (span_is(path, "heatmap")) {
        overview_write_heat_map(hub->picture(hub->context),
                                text_or(query_get(parameters, "by"), "utilization"), out);
        return 200;
    }
    if (span_is(path, "queue"))
        return answer_with(overview_queue(hub->picture(hub->context)), out);
    if (span_is(path, "cluster"))
        return answer_with(cluster(hub), out);
    if (span_drop_prefix(&path, "workloads/"))
        return card_answer(hub, query_decode(&a, path, false), e);
    if (resource_find(path))
        return answer_list(&a, hub->picture(hub->context), resource_find(path), query, out);
    suggestion near = {path};
    text_suggest(&near, "cluster");
    text_suggest(&near, "history");
    text_suggest(&near, "report");
    text_suggest(&near, "findings");
    for (const resource *r = resources; r->name; r++)
        text_suggest(&near, r->name);
    return api_error(out, 404, "there is no route " API_ROOT "%.*s; try " API_ROOT "%s", SPAN_SHOWN(path),
                     text_or(near.nearest, "cluster"));
}
