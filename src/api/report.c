#include "api/report.h"

#include <math.h>

#include "api/job_runs.h"
#include "api/listing.h"
#include "api/name_check.h"
#include "api/route_table.h"
#include "api/statement_html.h"
#include "base/settings.h"
#include "base/text.h"
#include "billing/amounts.h"
#include "billing/reconcile.h"
#include "billing/statement_json.h"
#include "model/money.h"
#include "store/ledger/closings.h"
#include "store/ledger/extent.h"
#include "store/ledger/runs.h"
#include "words/reconciliation_words.h"

#define ITEM report_row
column_list report_columns(arena *a) {
    static const column key[] = {TEXT("key", key, PUBLIC)};
    static const column rest[] = {NUMBER("utilization", utilization, PUBLIC),
                                  NUMBER("idle_share", idle_share, PUBLIC),
                                  NUMBER("unpriced_gpu_seconds", tally.unpriced_gpu_seconds, PUBLIC),
                                  NUMBER("unheld_energy_joules", unheld_energy_joules, PUBLIC),
                                  TEXT("name", name, PUBLIC),
                                  TEXT("user", user, PUBLIC),
                                  TEXT("group", group, PUBLIC),
                                  ACTIVITY("sm_activity", tally, ACTIVITY_SM, PUBLIC),
                                  ACTIVITY("tensor_activity", tally, ACTIVITY_TENSOR, PUBLIC),
                                  ACTIVITY("memory_activity", tally, ACTIVITY_MEMORY, PUBLIC),
                                  NUMBER("electricity_cost", electricity_cost, PUBLIC),
                                  NUMBER("co2_kilograms", co2_kilograms, PUBLIC),
                                  NUMBER("prompt_tokens", prompt_tokens, PUBLIC),
                                  NUMBER("generated_tokens", generated_tokens, PUBLIC)};
    column_list columns = COLUMNS(a, key);
    columns_add_tally(a, &columns, offsetof(ITEM, tally), TIME_KIND_COUNT);
    columns_add(a, &columns, rest, COUNT_OF(rest));
    return columns;
}

#undef ITEM
#define ITEM rounded_row
column_list report_columns_with_amount(arena *a) {
    static const column amount[] = {NUMBER("amount", amount, PUBLIC)};
    column_list columns = report_columns(a);
    columns_add(a, &columns, amount, COUNT_OF(amount));
    return columns;
}

static json_t *describe_reconciliation(arena *a, const reconciliation *made) {
    static const char *const kinds[STEP_KIND_COUNT] = {[STEP_LEARNT_LATER] = "learnt_later",
                                                       [STEP_ADJUSTMENT] = "adjustment",
                                                       [STEP_CREDITS] = "credits",
                                                       [STEP_ROUNDING] = "rounding",
                                                       [STEP_OTHER] = "other"};
    json_t *steps = json_array();
    EACH(step, made->steps) {
        maybe amount = known(step->units / pow(10, money_decimals(made->currency)));
        json_array_append_new(
            steps, JSON_OBJECT({"kind", json_string(kinds[step->kind])},
                               {"month", json_from_text(step->month)}, {"amount", json_from_maybe(amount)},
                               {"summary", json_from_text(reconciliation_step_summary(a, step))}));
    }
    return JSON_OBJECT({"month", json_from_text(made->month)}, {"closed", json_boolean(made->is_closed)},
                       {"ended", json_boolean(made->has_ended)}, {"currency", json_from_text(made->currency)},
                       {"cost", json_from_maybe(made->cost)}, {"steps", steps},
                       {"total", json_from_maybe(made->total)},
                       {"previous_month", json_from_text(made->previous_month)},
                       {"previous_total", json_from_maybe(made->previous_total)},
                       {"adjustment", json_from_maybe(made->adjustment)},
                       {"previous_adjustment", json_from_maybe(made->previous_adjustment)});
}

/* Of a report that is of a month. Null where no statement has just that time. */
static json_t *reconcile_report(request *r, report_query query, maybe cost) {
    if (query.user || query.clusters.count > 1)
        return json_null();
    AUTO_STATEMENT_SOURCE statement_source source = {
        .db = r->db, .prices = r->prices, .now = r->now, .own_cluster = r->hub->cluster};
    const reconciliation *made =
        reconcile_month(&source, &r->memory, calendar_month_of((query.from + query.to) / 2),
                        query.clusters.count ? query.clusters.items[0] : NULL,
                        (statement_reader){.viewer = r->viewer, .group = query.group}, cost);
    return made ? describe_reconciliation(&r->memory, made) : json_null();
}

static json_t *describe_electricity(const price_list *prices, const report_row *total) {
    maybe joules = total->tally.energy_joules;
    maybe_add(&joules, total->unheld_energy_joules);
    return JSON_OBJECT({"energy_joules", json_from_maybe(joules)},
                       {"cost", json_from_maybe(report_electricity_cost(prices, joules))},
                       {"co2_kilograms", json_from_maybe(report_co2_kilograms(prices, joules))},
                       {"covers", json_string("the GPUs alone, held or not: no hosts, network or cooling")});
}

static int answer_as_page(request *r, report_query query, bool is_month, const report_row *total) {
    report_query asked = query;
    query.with_tokens = false;
    query.to = fmin(query.to, ceil(r->now));
    query.from = fmin(query.from, query.to);
    AUTO_STATEMENT_SOURCE statement_source source = {.db = r->db,
                                                     .prices = r->prices,
                                                     .now = r->now,
                                                     .own_cluster = r->hub->cluster,
                                                     .demo = r->hub->demo};
    AUTO_STATEMENT statement *made = statement_of_period(&source, query);
    AUTO_JSON json_t *page = statement_to_json(&source, made, (statement_reader){.depth = LEVEL_JOB});
    const char *cluster = query.clusters.count ? query.clusters.items[0] : NULL;
    const char *only = r->viewer ? r->viewer->name : text_or(query.user, text_or(query.group, cluster));
    json_set_known(page, "warning",
                   json_from_text(name_check_filters(r, query.user, query.group, query.clusters)));
    json_object_set_new(page, "electricity", describe_electricity(r->prices, total));
    json_object_set_new(page, "only", json_from_text(only));
    if (is_month) {
        rounded_report rounded =
            amounts_round(r->db, &r->memory, r->prices, asked, true, &(report){.total = *total});
        json_object_set_new(page, "reconciliation", reconcile_report(r, asked, rounded.total.amount));
    }
    if (r->viewer)
        json_object_set_new(page, "seen_by", json_from_text(text_or(only, "you")));
    statement_write_html(page, r->out);
    r->exchange->type = HTML_TYPE;
    return 200;
}

static int answer_with_amounts(request *r, report_query query, bool is_month, const report *made,
                               json_t *more) {
    column_list columns = report_columns_with_amount(&r->memory);
    rounded_report rounded = amounts_round(r->db, &r->memory, r->prices, query, is_month, made);
    json_object_set_new(more, "totals", columns_to_json_for(columns, &rounded.total, r->viewer));
    json_object_set_new(more, "ledger_from", json_from_maybe(extent_start(r->db)));
    json_object_set_new(more, "reconciliation",
                        is_month ? reconcile_report(r, query, rounded.total.amount) : json_null());
    return listing_answer(r, columns, ITEMS(rounded.rows), more);
}

/* The hub's own prices learn of a closing only at its next turn. */
static void take_closings(request *r) {
    const price_list *prices = closings_apply(r->db, r->prices);
    price_list_release(r->prices);
    r->prices = prices;
}

/* A row must name the run that held the GPUs, and not the one that now waits under its id. */
static void rename_earlier_runs(request *r, const report *made) {
    const string_array *waiting_ids = r->written;
    AUTO_MAP map waiting = {0};
    EACH(id, *waiting_ids)
        map_put(&waiting, span_of(*id), *id);
    EACH(row, made->rows) {
        if (!map_get(&waiting, span_of((*row)->key)))
            continue;
        const workload_record *run = runs_read(r->db, &r->memory, r->prices, (*row)->run);
        if (run)
            (*row)->key = job_runs_own_id(&r->memory, run);
    }
}

static int answer_from_ledger(request *r) {
    const char *amounts = query_take(&r->parameters, "amounts");
    bool is_month = query_get(r->parameters, "month");
    bool has_amounts = span_is_caseless(span_of(query_get(r->parameters, "format")), "csv");
    if (amounts && !settings_parse_switch(amounts, &has_amounts))
        return exchange_fail(r->exchange, 400, "`amounts` is true or false");
    if (is_month)
        take_closings(r);
    const char *by = text_or(query_take(&r->parameters, "by"), "user");
    const price_list *prices = r->prices;
    grouping chosen = 0;
    while (chosen < GROUPING_COUNT && !span_is_caseless(span_of(by), grouping_names[chosen]))
        chosen++;
    period when;
    error err;
    if (chosen == GROUPING_COUNT)
        return exchange_fail(r->exchange, 400,
                             "a report cannot be by '%s'; it is by user, group, workload, node, model, "
                             "partition, cluster or day",
                             by);
    if (!request_period(r, WEEK_SECONDS, &when, &err))
        return exchange_fail(r->exchange, 400, "%s", err.message);
    const char *split = query_take(&r->parameters, "split");
    if (split && !span_is_caseless(span_of(split), "group"))
        return exchange_fail(r->exchange, 400, "a report can be split only by group; write split=group");
    if (split && (chosen == BY_NODE || chosen == BY_MODEL || chosen == BY_CLUSTER))
        return exchange_fail(r->exchange, 400,
                             "a report by node, model or cluster cannot be split; leave out split");
    report_query query = {.by = chosen,
                          .from = when.start,
                          .to = when.end,
                          .user = query_take(&r->parameters, "user"),
                          .group = query_take(&r->parameters, "group"),
                          .splits_groups = split,
                          .with_tokens = true,
                          .viewer = r->viewer,
                          .own_cluster = r->hub->cluster};
    query.clusters = request_clusters(r);
    report made = report_make(r->db, &r->memory, prices, query);
    if (chosen == BY_WORKLOAD)
        rename_earlier_runs(r, &made);
    if (span_is_caseless(span_of(query_get(r->parameters, "format")), "html"))
        return answer_as_page(r, query, is_month, &made.total);
    column_list columns = report_columns(&r->memory);

    AUTO_JSON json_t *more =
        JSON_OBJECT({"by", json_string(grouping_names[chosen])}, {"from", json_from_maybe(known(when.start))},
                    {"to", json_from_maybe(known(isfinite(when.end) ? when.end : r->now))},
                    {"currency", json_from_text(prices->currency)},
                    {"totals", columns_to_json_for(columns, &made.total, r->viewer)},
                    {"electricity", describe_electricity(prices, &made.total)});
    json_set_known(more, "warning",
                   json_from_text(name_check_filters(r, query.user, query.group, query.clusters)));
    if (has_amounts)
        return answer_with_amounts(r, query, is_month, &made, more);
    return listing_answer(r, columns, ITEMS(made.rows), more);
}

int answer_report(request *r) {
    string_array *waiting_ids = r->written = ARENA_NEW(&r->memory, string_array);
    if (span_is_caseless(span_of(query_get(r->parameters, "by")), grouping_names[BY_WORKLOAD]))
        *waiting_ids = job_runs_waiting_ids(&r->memory, request_picture(r));
    if (query_get(r->parameters, "group") || query_get(r->parameters, "user"))
        name_check_prepare(r);
    return request_hand_over(r, answer_from_ledger);
}
