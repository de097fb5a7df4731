#include "serve/findings.h"

#include "base/text.h"
#include "serve/listing.h"
#include "serve/past.h"
#include "store/findings.h"

#define MOST_PAST 20000

#define ITEM finding
column_list findings_columns(arena *a) {
    static const column table[] = {TEXT("id", id),
                                   CHOICE("kind", kind, finding_kind_names),
                                   CHOICE("severity", severity, severity_names),
                                   TEXT("state", state),
                                   TEXT("node", node),
                                   TEXT("gpu", gpu),
                                   TEXT("workload", workload),
                                   NUMBER("since", since),
                                   NUMBER("closed_at", closed_at),
                                   TEXT("summary", summary),
                                   TEXT("action", action),
                                   {"evidence", COLUMN_EVIDENCE, offsetof(ITEM, evidence)},
                                   TEXTS("workloads", workloads),
                                   TEXTS("users", users),
                                   NUMBER("cost", cost),
                                   NUMBER("times_before", times_before),
                                   NUMBER("acknowledged_at", acknowledged_at),
                                   FLAG("silenced", silenced),
                                   NUMBER("silenced_until", silenced_until),
                                   TEXT("note", note)};
    return COLUMNS(a, table);
}

static int write_list(arena *a, item_list items, parameter_list parameters, bool demo, buffer *out) {
    error err;
    buffer_add_char(out, '{');
    if (!listing_write(findings_columns(a), items, parameters, out, &err))
        return api_error(out, 400, "%s", err.message);
    buffer_add_text(out, demo ? ",\"demo\":true}" : "}");
    return 200;
}

static int answer_from_store(question *q, db *d, buffer *out) {
    period when;
    error err;
    if (!past_period(q, 0, &when, &err))
        return api_error(out, 400, "%s", err.message);
    finding_list found = findings_read(d, &q->memory, when.start, MOST_PAST);
    int status = write_list(&q->memory, ITEMS(found), q->parameters, q->hub->demo, out);
    EACH(f, found)
        finding_free(*f);
    return status;
}

static int answer_person(const hub_view *hub, arena *a, span id, span verb, exchange *e) {
    json_error_t where = {0};
    AUTO_JSON json_t *body = json_loadb(e->posted.at, e->posted.size, 0, &where);
    const char *note = json_get_text(body, "note");
    maybe seconds = maybe_or(json_get_number(body, "seconds"), known(86400));
    double now = clock_now().at;
    if (!span_is(verb, "ack") && !span_is(verb, "silence"))
        return api_error(&e->body, 404, "POST to " API_ROOT "findings/ID/ack or /silence");
    if (json_loaded_too_deep(body, &where, MAX_NESTING))
        return api_error(&e->body, 400, "the request is " TOO_DEEP "; send only `note` and `seconds`");
    if (!json_is_object(body) || span_of(note).size > MAX_LABEL_BYTES ||
        !(seconds.value >= 0 && seconds.value < 1e10))
        return api_error(&e->body, 400,
                         "send a JSON object such as {\"note\": \"...\", \"seconds\": 3600}, with a note "
                         "within the limit of 4 KiB");
    const finding *f = findings_answer(hub->findings, arena_copy(a, id), note,
                                       span_is(verb, "ack") ? UNKNOWN : known(now + seconds.value), now);
    if (!f)
        return api_error(&e->body, 404, "no open finding has the id '%.*s'; `gpusight findings` lists them",
                         SPAN_SHOWN(id));
    AUTO_JSON json_t *answered = columns_to_json(findings_columns(a), f);
    json_write(&e->body, answered, JSON_COMPACT);
    return 200;
}

int findings_route(const hub_view *hub, span rest, span query, exchange *e) {
    AUTO_ARENA arena a = {0};
    parameter_list parameters = query_parse(&a, query);
    span id = {0};
    if (span_drop_prefix(&rest, "/") && span_next(&rest, '/', &id) && e->posted.at)
        return answer_person(hub, &a, id, rest, e);
    if (rest.size || id.size || e->posted.at)
        return api_error(&e->body, 405,
                         "GET " API_ROOT "findings, or POST to " API_ROOT "findings/ID/ack or /silence");
    if (hub->store && (query_get(parameters, "since") || query_get(parameters, "from"))) {
        past_ask(hub, query, answer_from_store, e);
        return 200;
    }
    if (!query_get(parameters, "state"))
        ARRAY_ADD(&a, parameters, ((parameter){"state", "open"}));
    if (text_equal(query_get(parameters, "state"), "all"))
        query_take(&parameters, "state");
    return write_list(&a, ITEMS(hub->findings->all), parameters, hub->demo, &e->body);
}

void findings_write_metrics(metric_writer *w, const findings *all) {
    size_t counts[FINDING_KIND_COUNT] = {0};
    metric_family(w, "gpusight_finding_info", "gauge", "1 for each open finding");
    EACH(each, all->all) {
        const finding *f = *each;
        const char *const labels[][2] = {{"id", f->id},
                                         {"kind", finding_kind_names[f->kind]},
                                         {"severity", severity_names[f->severity]},
                                         {"node", f->node},
                                         {"UUID", f->gpu},
                                         {"workload", f->workload},
                                         {"silenced", f->silenced ? "true" : "false"}};
        for (size_t i = 0; i < COUNT_OF(labels); i++)
            metric_label(w, labels[i][0], labels[i][1]);
        metric_sample(w, f->closed_at.known ? UNKNOWN : known(1));
        counts[f->kind] += !f->closed_at.known;
    }
    metric_family(w, "gpusight_findings", "gauge", "Open findings by kind");
    for (finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        metric_label(w, "kind", finding_kind_names[kind]);
        metric_sample(w, known((double)counts[kind]));
    }
}
