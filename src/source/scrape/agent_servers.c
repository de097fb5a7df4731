#include "source/scrape/agent_servers.h"

#include <math.h>

#include "base/text.h"
#include "base/text_list.h"

#define MOST_MODELS 1024
#define MOST_BUCKETS 256
#define AT(member) offsetof(served_model, member)

const relayed_series relayed_model_series[] = {{.name = "gpusight_server_prompt_tokens_total",
                                                .type = "counter",
                                                .help = "Prompt tokens that an inference server has taken",
                                                .offset = AT(prompt_tokens)},
                                               {.name = "gpusight_server_generated_tokens_total",
                                                .type = "counter",
                                                .help = "Tokens that it has generated",
                                                .offset = AT(generated_tokens)},
                                               {.name = "gpusight_server_requests_total",
                                                .type = "counter",
                                                .help = "Requests that it has finished",
                                                .offset = AT(requests)},
                                               {.name = "gpusight_server_preemptions_total",
                                                .type = "counter",
                                                .help = "Requests that it has set back for want of cache",
                                                .offset = AT(preemptions)},
                                               {.name = "gpusight_server_requests_running",
                                                .type = "gauge",
                                                .help = "Requests that it is working on",
                                                .offset = AT(running)},
                                               {.name = "gpusight_server_requests_waiting",
                                                .type = "gauge",
                                                .help = "Requests in its queue",
                                                .offset = AT(waiting)},
                                               {.name = "gpusight_server_kv_cache_usage_ratio",
                                                .type = "gauge",
                                                .help = "The part of its KV cache that is in use",
                                                .offset = AT(kv_cache_usage)},
                                               {0}};

const char *const relayed_roles[] = {[SERVER_WHOLE] = NULL,
                                     [SERVER_FRONTEND] = "frontend",
                                     [SERVER_PREFILL] = "prefill",
                                     [SERVER_DECODE] = "decode"};

typedef struct relayed_server {
    server_report report;
    const node_report *node;
    const owner *owner;
    bool is_past_limit;
} relayed_server;

static const char *text_of(arena *a, const label_set *labels, const char *name) {
    return exposition_text(a, exposition_find(labels, name));
}

static served_model *model_of(agent_server_parser *p, arena *a, relayed_server *server,
                              const label_set *labels) {
    const char *model = text_of(&p->scratch, labels, "model"), *part = text_of(&p->scratch, labels, "part");
    EACH(each, server->report.models)
        if (text_equal(each->model, model) && text_equal(each->part, part))
            return each;
    server->is_past_limit |= server->report.models.count == MOST_MODELS;
    if (server->is_past_limit)
        return NULL;
    served_model *added = ARRAY_PUSH(a, server->report.models);
    added->model = arena_string(a, model);
    added->part = arena_string(a, part);
    return added;
}

static void read_model(agent_server_parser *p, arena *a, relayed_server *server, span name,
                       const label_set *labels, double value) {
    served_model *model = model_of(p, a, server, labels);
    if (!model)
        return;
    for (const relayed_series *series = relayed_model_series; series->name; series++)
        if (span_is(name, series->name + strlen(SERVER_SERIES)))
            *(maybe *)((char *)model + series->offset) = known(value);
    model->is_asleep |= span_is(name, "asleep") && value > 0;
    if (!span_is(name, "first_tokens_total"))
        return;
    span limit = exposition_find(labels, "le");
    double bound = INFINITY;
    server->is_past_limit |= model->first_token.count == MOST_BUCKETS;
    if (!server->is_past_limit && (span_is(limit, "+Inf") || (span_number(limit, &bound) && bound >= 0)))
        ARRAY_ADD(a, model->first_token, ((histogram_bucket){.bound = bound, .count = value}));
}

void agent_servers_read(agent_server_parser *p, reading *r, const node_report *node, const owner *o,
                        span name, const label_set *labels, double value) {
    arena *a = &r->memory;
    const char *server_name = text_of(&p->scratch, labels, "server");
    if (!server_name)
        return;
    span key = span_of(arena_format(&p->scratch, "%p %s", (const void *)o, server_name));
    relayed_server *server = map_get(&p->by_key, key);
    if (!server) {
        server = ARENA_NEW(&p->scratch, relayed_server);
        *server =
            (relayed_server){.report = {.name = arena_string(a, server_name)}, .node = node, .owner = o};
        map_put(&p->by_key, key, server);
        ARRAY_ADD(&p->scratch, p->servers, server);
    }
    server_report *report = &server->report;
    if (span_is(name, "up")) {
        const char *role = text_of(a, labels, "role");
        report->is_read = value > 0;
        report->engine = text_of(a, labels, "engine");
        report->role = (server_role)text_choice(role, relayed_roles, COUNT_OF(relayed_roles), SERVER_WHOLE);
    } else if (span_is(name, "fault")) {
        report->error = text_of(a, labels, "message");
    } else if (span_is(name, "start_time_seconds")) {
        report->started_at = known(value);
    } else if (span_is(name, "age_seconds")) {
        report->age_seconds = value;
    } else if (span_is(name, "gpu_info")) {
        if (report->gpus.count < MAX_GPUS_ON_A_NODE)
            text_add_once(a, &report->gpus, text_of(a, labels, "uuid"));
    } else {
        read_model(p, a, server, name, labels, value);
    }
}

static int by_bound(const void *a, const void *b) {
    return maybe_compare(known(((const histogram_bucket *)a)->bound),
                         known(((const histogram_bucket *)b)->bound));
}

void agent_servers_finish(agent_server_parser *p, reading *r) {
    EACH(each, p->servers) {
        const relayed_server *server = *each;
        server_report report = server->report;
        if (server->owner->scheduler == SCHEDULER_NONE)
            continue;
        report.owner = *server->owner;
        report.node = server->node->name;
        if (server->is_past_limit)
            report.error = "its agent passes on more than the limit of 1024 models or 256 buckets; check "
                           "that the agent has the same version as this hub";
        report.is_read &= !server->is_past_limit;
        if (!report.is_read)
            report.models.count = 0;
        EACH(model, report.models)
            ARRAY_SORT(model->first_token, by_bound);
        ARRAY_ADD(&r->memory, r->servers, report);
    }
}

void agent_servers_free(agent_server_parser *p) {
    map_free(&p->by_key);
    arena_free(&p->scratch);
}
