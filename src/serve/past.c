#include "serve/past.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "serve/listing.h"
#include "serve/resources.h"
#include "store/history.h"
#include "store/report.h"
#include "store/runs.h"

#define WEEK_SECONDS (7 * 86400)
#define MOST_PAST_WORKLOADS 20000

static int answer_later(void *context, buffer *out) {
    question *q = context;
    error err;
    db *d = store_begin_reading(q->hub->store);
    int status = q->answer(q, d, out);
    if (!store_end_reading(q->hub->store, d, &err))
        status = api_error(out, 500, "%s; if it is damaged, restore a backup", err.message);
    json_decref(q->present);
    arena_free(&q->memory);
    free(q);
    return status;
}

question *past_ask(const hub_view *hub, span query, int (*answer)(question *q, db *d, buffer *out),
                   exchange *e) {
    question *q = memory_new(sizeof *q);
    *q = (question){hub, answer, .now = clock_now().at};
    q->parameters = query_parse(&q->memory, query);
    e->later = answer_later;
    e->later_context = q;
    return q;
}

bool past_period(question *q, double usual_seconds, period *out, error *err) {
    const char *from = query_take(&q->parameters, "from"), *to = query_take(&q->parameters, "to"),
               *since = query_take(&q->parameters, "since");
    period start = {0}, end = {INFINITY, INFINITY};
    from = text_or(from, since);
    const char *const texts[] = {from, to};
    for (size_t i = 0; i < 2; i++) {
        period *read = i ? &end : &start;
        if (texts[i] && span_number(span_of(texts[i]), &read->start) && read->start >= 0 &&
            read->start < 1e11)
            read->end = read->start;
        else if (texts[i] && !dates_parse(texts[i], q->now, read, err))
            return error_prefix(err, "%s (in Unix seconds, or as a date)", i ? "to" : "from");
    }
    *out = (period){from ? start.start : fmax(0, (to ? end.end : q->now) - usual_seconds), end.end};
    return out->start <= out->end || error_set(err, "the period ends before it starts; swap from and to");
}

int past_end_reply(const question *q, buffer *out) {
    buffer_add_text(out, q->hub->demo ? ",\"demo\":true}" : "}");
    return 200;
}

static bool read_history_query(question *q, history_query *h, error *err) {
    static const char *const stats[] = {"mean", "min", "max"};
    parameter_list *p = &q->parameters;
    const char *step = query_take(p, "step"), *stat = text_or(query_take(p, "stat"), "mean"),
               *by = query_take(p, "by");
    *h = (history_query){metric_find(text_or(query_take(p, "metric"), ""), err),
                         (statistic)text_choice(stat, stats, COUNT_OF(stats), STAT_MEAN),
                         query_take(p, "node"),
                         query_take(p, "gpu"),
                         query_take(p, "user"),
                         query_take(p, "group"),
                         query_take(p, "quota"),
                         query_take(p, "resource"),
                         .summed = by,
                         .finest_seconds = q->hub->interval_seconds};
    if (h->metric < 0)
        return false;
    if (!text_equal(stat, stats[h->stat]) || (by && !text_equal(by, "node")))
        return error_set(err, "stat is mean, min or max, and by is node");
    if (step && ((!span_number(span_of(step), &h->step_seconds) &&
                  !clock_parse_duration(span_of(step), &h->step_seconds, err)) ||
                 !(h->step_seconds >= 0.001 && h->step_seconds < 1e10)))
        return error_set(
            err,
            "step is a number of seconds, from 0.001 up (within the limit of 1,000,000 points), not '%s'",
            step);
    return true;
}

int past_history(question *q, db *d, buffer *out) {
    history_query h;
    period when;
    error err;
    const char *workload = query_take(&q->parameters, "workload");
    bool has_start = query_get(q->parameters, "from") || query_get(q->parameters, "since");
    if (!read_history_query(q, &h, &err) || !past_period(q, 3600, &when, &err))
        return api_error(out, 400, "%s", err.message);
    if (q->parameters.count)
        return api_error(out, 400,
                         "history takes no '%s'; it takes metric, node, gpu, workload, user, group, quota, "
                         "resource, from, to, step, stat and by",
                         q->parameters.items[0].name);
    const fleet_workload *run =
        workload ? runs_read(d, &q->memory, q->hub->ledger->prices, h.run = runs_find(d, workload)) : NULL;
    h.run = workload && !run ? -1 : h.run;
    h.from =
        run && !has_start ? fmax(run->started_at.value - 1, db_fact(d, "began_at").value - 1) : when.start;
    h.to = fmax(h.from, isfinite(when.end)           ? when.end
                        : run && run->ended_at.known ? run->ended_at.value + 1
                                                     : q->now);
    buffer_add_char(out, '{');
    if (!history_write(d, store_metrics(q->hub->store), h, out, &err))
        return api_error(out, 400, "%s", err.message);
    buffer_format(out, ",\"from\":%.3f,\"to\":%.3f", h.from, h.to);
    return past_end_reply(q, out);
}

#define ITEM report_row
column_list past_report_columns(arena *a) {
    static const column key[] = {TEXT("key", key)};
    static const column rest[] = {NUMBER("utilization", utilization),
                                  NUMBER("idle_share", idle_share),
                                  NUMBER("unpriced_gpu_seconds", unpriced_gpu_seconds),
                                  NUMBER("unheld_energy_joules", unheld_energy_joules),
                                  TEXT("name", name),
                                  TEXT("user", user),
                                  TEXT("group", group)};
    column_list columns = COLUMNS(a, key);
    columns_add_tally(a, &columns, offsetof(ITEM, tally), TIME_KIND_COUNT);
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        ARRAY_ADD(a, columns, rest[i]);
    return columns;
}

int past_report(question *q, db *d, buffer *out) {
    const char *by = text_or(query_take(&q->parameters, "by"), "user");
    const price_list *prices = q->hub->ledger->prices;
    grouping chosen = (grouping)text_choice(by, grouping_names, GROUPING_COUNT, GROUPING_COUNT);
    period when;
    error err;
    if (chosen == GROUPING_COUNT)
        return api_error(out, 400,
                         "a report cannot be by '%s'; it is by user, group, workload, node or model", by);
    if (!past_period(q, WEEK_SECONDS, &when, &err))
        return api_error(out, 400, "%s", err.message);
    report r = report_make(d, &q->memory, prices,
                           (report_query){chosen, when.start, when.end, query_take(&q->parameters, "user"),
                                          query_take(&q->parameters, "group")});
    column_list columns = past_report_columns(&q->memory);
    buffer_add_char(out, '{');
    if (!listing_write(columns, ITEMS(r.rows), q->parameters, out, &err))
        return api_error(out, 400, "%s", err.message);
    AUTO_JSON json_t *more =
        json_pack("{ss so so so so}", "by", by, "from", json_from_maybe(known(when.start)), "to",
                  json_from_maybe(known(isfinite(when.end) ? when.end : q->now)), "currency",
                  json_from_text(prices->currency), "totals", columns_to_json(columns, &r.total));
    buffer_add_char(out, ',');
    json_write(out, more, JSON_COMPACT | JSON_EMBED);
    return past_end_reply(q, out);
}

int past_workloads(question *q, db *d, buffer *out) {
    period when;
    error err;
    if (!past_period(q, WEEK_SECONDS, &when, &err))
        return api_error(out, 400, "%s", err.message);
    run_list runs = runs_since(d, &q->memory, q->hub->ledger->prices, when.start, MOST_PAST_WORKLOADS),
             within = {0};
    EACH(run, runs) {
        if ((*run)->started_at.value <= when.end)
            ARRAY_ADD(&q->memory, within, *run);
    }
    buffer_add_char(out, '{');
    if (!listing_write(resource_find(span_of("workloads"))->columns(&q->memory), ITEMS(within), q->parameters,
                       out, &err))
        return api_error(out, 400, "%s", err.message);
    return past_end_reply(q, out);
}
