/* Demand against supply, by GPU model. */
#include "api/capacity.h"

#include <math.h>

#include "api/listing.h"
#include "api/route_table.h"
#include "base/text.h"
#include "fleet/capacity/supply.h"
#include "fleet/picture/given.h"
#include "fleet/picture/view.h"
#include "store/ledger/capacity.h"
#include "words/count_words.h"
#include "words/sizing_words.h"

#define USUAL_SECONDS (30 * 86400)
#define MOST_STRANDED_NAMED 100
/* A period with less lacks a day's rise and fall. A day on which the clocks go forward has 23 hours. */
#define LEAST_PERIOD_SECONDS (23 * 3600)
#define NO_MODEL "(no model)"

typedef struct {
    const char *model;
    maybe gpus, peak, p95, wait_median, wait_p95, stranded, held, waiting, mean_demand, jobs_started;
    maybe waiting_gpu_seconds, curable_gpu_seconds, stranded_gpu_seconds, jobs_measured, jobs_fitting_less;
    maybe in_service, needed, needed_for_all, wait_limit, jobs_replayed, gap_seconds;
    string_array verdicts;
    const char *points, *week, *waits, *stranded_nodes; /* JSON */
    bool is_too_short;
    bool reads_utilization, has_hidden_jobs; /* now */
} capacity_row;

/* What the loop hands to the worker. */
typedef struct {
    cluster_choice cluster;
    double wait_limit_seconds;
    ARRAY(double) gpu_sizes; /* they end with 0 */
} capacity_question;

#define ITEM capacity_row
column_list capacity_columns(arena *a) {
    static const column table[] = {TEXT("model", model, PUBLIC),
                                   NUMBER("gpus", gpus, PUBLIC),
                                   NUMBER("demand_peak_gpus", peak, PUBLIC),
                                   NUMBER("demand_p95_gpus", p95, PUBLIC),
                                   NUMBER("wait_median_seconds", wait_median, PUBLIC),
                                   NUMBER("wait_p95_seconds", wait_p95, PUBLIC),
                                   NUMBER("stranded_gpus", stranded, PUBLIC),
                                   NUMBER("held_gpus", held, PUBLIC),
                                   NUMBER("waiting_gpus", waiting, PUBLIC),
                                   NUMBER("demand_mean_gpus", mean_demand, PUBLIC),
                                   NUMBER("jobs_started", jobs_started, PUBLIC),
                                   NUMBER("waiting_gpu_seconds", waiting_gpu_seconds, PUBLIC),
                                   NUMBER("waiting_beside_idle_gpu_seconds", curable_gpu_seconds, PUBLIC),
                                   NUMBER("stranded_gpu_seconds", stranded_gpu_seconds, PUBLIC),
                                   NUMBER("jobs_measured", jobs_measured, PUBLIC),
                                   NUMBER("jobs_fitting_less", jobs_fitting_less, PUBLIC),
                                   NUMBER("in_service_gpus", in_service, PUBLIC),
                                   NUMBER("needed_gpus", needed, PUBLIC),
                                   NUMBER("needed_for_all_gpus", needed_for_all, PUBLIC),
                                   NUMBER("wait_limit_seconds", wait_limit, PUBLIC),
                                   NUMBER("jobs_replayed", jobs_replayed, PUBLIC),
                                   NUMBER("gap_seconds", gap_seconds, PUBLIC)};
    return COLUMNS(a, table);
}

static column_list all_columns(arena *a) {
    static const column table[] = {
        TEXTS("verdicts", verdicts, PUBLIC),
        {.name = "points", .kind = COLUMN_JSON_LIST, .offset = offsetof(ITEM, points), PUBLIC},
        {.name = "week", .kind = COLUMN_JSON_LIST, .offset = offsetof(ITEM, week), PUBLIC},
        {.name = "waits", .kind = COLUMN_JSON_LIST, .offset = offsetof(ITEM, waits), PUBLIC},
        {.name = "stranded_nodes",
         .kind = COLUMN_JSON_LIST,
         .offset = offsetof(ITEM, stranded_nodes),
         PUBLIC},
        FLAG("too_short", is_too_short, PUBLIC)};
    column_list columns = capacity_columns(a);
    columns_add(a, &columns, table, COUNT_OF(table));
    return columns;
}

/* Takes the value. */
static const char *as_text(arena *a, json_t *value) {
    AUTO_BUFFER buffer text = {0};
    json_write(&text, value, JSON_COMPACT);
    json_decref(value);
    return arena_copy(a, buffer_span(&text));
}

static maybe rounded(double sum, double weight) {
    return (maybe){weight > 0 ? round(1000 * sum / weight) / 1000 + 0.0 : 0, weight > 0};
}

static json_t *list_points(const capacity_report *report, const model_capacity *model) {
    json_t *points = json_array();
    for (size_t i = 0; i < report->steps; i++) {
        const demand_sum *s = &model->steps[i];
        double at = (floor(report->when.start / report->step_seconds) + (double)i) * report->step_seconds;
        if (s->seconds > 0)
            json_array_append_new(
                points, JSON_OBJECT({"at", json_from_maybe(known(at))},
                                    {"supply", json_from_maybe(
                                                   rounded(s->gpu_seconds.in_service, s->supplied_seconds))},
                                    {"held", json_from_maybe(rounded(s->gpu_seconds.held, s->seconds))},
                                    {"waiting", json_from_maybe(rounded(s->gpu_seconds.waiting, s->seconds))},
                                    {"peak", json_from_maybe(known(s->peak))}));
    }
    return points;
}

static json_t *list_waits(const model_capacity *model, const person *viewer) {
    json_t *waits = json_array();
    EACH(each, model->waits_by) {
        const wait_summary *w = *each;
        if (text_equal(w->by, "group") && !person_may_see(viewer, audience_of_work(NULL, w->key)))
            continue;
        json_array_append_new(waits, JSON_OBJECT({"by", json_string(w->by)}, {"key", json_from_text(w->key)},
                                                 {"jobs", json_from_maybe(w->jobs)},
                                                 {"median_seconds", json_from_maybe(w->median_seconds)},
                                                 {"p95_seconds", json_from_maybe(w->p95_seconds)},
                                                 {"longest_seconds", json_from_maybe(w->longest_seconds)}));
    }
    return waits;
}

static void add_verdicts(arena *a, capacity_row *row, const demand_sum *whole) {
    double waited = whole->gpu_seconds.waiting;
    bool could_see_idle = row->reads_utilization || row->curable_gpu_seconds.value > 0;
    if (waited >= 1 && row->curable_gpu_seconds.known && !could_see_idle)
        ARRAY_ADD(
            a, row->verdicts,
            arena_format(a,
                         "Jobs waited for %.*f GPU-hours. Can't tell whether GPUs were held idle meanwhile, "
                         "since their utilization is not read.",
                         waited < 3600 ? 3 : 1, waited / 3600));
    else if (waited >= 1 && row->curable_gpu_seconds.known)
        ARRAY_ADD(a, row->verdicts,
                  arena_format(a,
                               "Jobs waited for %.*f GPU-hours. %.0f%% of that was while as many GPUs were "
                               "seen held idle, so up to that much could be cured without buying.",
                               waited < 3600 ? 3 : 1, waited / 3600,
                               100 * row->curable_gpu_seconds.value / waited));
    else if (row->p95.known && waited < 1)
        ARRAY_ADD(a, row->verdicts, "No job was seen to wait for these GPUs.");
    if (row->stranded.value > 0)
        ARRAY_ADD(a, row->verdicts,
                  arena_format(a,
                               "%.0f free GPU%s stranded now: too scattered for any waiting job, or short of "
                               "CPUs or memory.",
                               row->stranded.value, row->stranded.value > 1 ? "s are" : " is"));
    if (row->jobs_measured.value > 0)
        ARRAY_ADD(a, row->verdicts,
                  arena_format(a,
                               "%.0f of %s would have fitted a smaller GPU or a MIG slice, "
                               "by peak memory and utilization.",
                               row->jobs_fitting_less.value,
                               count_with(a, row->jobs_measured.value, "measured job")));
}

static void add_past(request *r, capacity_row *row, const capacity_report *report,
                     const model_capacity *model) {
    arena *a = &r->memory;
    const demand_sum *whole = &model->whole;
    bool has_jobs = !report->needed.whole.has_too_many_jobs;
    json_t *week = json_array();
    for (const mean *hour = model->week; hour < model->week + (size_t)HOURS_IN_A_WEEK; hour++)
        json_array_append_new(week, json_from_maybe(rounded(hour->sum, hour->weight)));
    row->peak = (maybe){whole->peak, whole->seconds > 0};
    row->p95 = model->p95;
    row->mean_demand = rounded(whole->gpu_seconds.held + whole->gpu_seconds.waiting, whole->seconds);
    row->wait_median = model->waits.median_seconds;
    row->wait_p95 = model->waits.p95_seconds;
    row->jobs_started = has_jobs ? model->waits.jobs : UNKNOWN;
    row->waiting_gpu_seconds = rounded(whole->gpu_seconds.waiting, whole->seconds > 0);
    row->curable_gpu_seconds = rounded(whole->gpu_seconds.curable, whole->supplied_seconds > 0);
    row->stranded_gpu_seconds = rounded(whole->gpu_seconds.stranded, whole->supplied_seconds > 0);
    row->jobs_measured = has_jobs ? known(model->jobs_measured) : UNKNOWN;
    row->jobs_fitting_less = (maybe){model->jobs_fitting_less, model->jobs_measured > 0};
    row->points = as_text(a, list_points(report, model));
    row->week = as_text(a, week);
    row->waits = as_text(a, list_waits(model, r->viewer));
    if (report->lacks_clusters_until.known)
        ARRAY_ADD(a, row->verdicts,
                  arena_format(a,
                               "Can't tell this cluster's demand before %s: an earlier release recorded it "
                               "only for the whole hub. The waits are of the whole period.",
                               dates_format(a, report->lacks_clusters_until.value)));
    add_verdicts(a, row, whole);
}

/* Its sentences come before the row's others. Gives what the whole fleet's row says of it, or NULL. */
static const char *add_needed(arena *a, capacity_row *row, const needed_report *report,
                              sizing_context context) {
    sizing found = needed_of_model(report, text_equal(row->model, NO_MODEL) ? "" : row->model);
    row->needed = found.gpus;
    row->needed_for_all = found.gpus_for_all;
    row->wait_limit = known(found.wait_limit_seconds);
    row->jobs_replayed = known(found.jobs);
    row->gap_seconds = known(found.gap_seconds);
    string_array sentences = {0};
    context.has_hidden_jobs = row->has_hidden_jobs;
    context.in_service = row->in_service;
    context.waiting_gpus = row->waiting;
    context.wait_p95_seconds = row->wait_p95;
    if (row->is_too_short)
        ARRAY_ADD(a, sentences, "This period is too short to size a cluster by. Choose a day or more.");
    else
        sizing_add_sentences(a, &sentences, &found, &context);
    EACH(other, row->verdicts)
        ARRAY_ADD(a, sentences, *other);
    row->verdicts = sentences;
    return sizing_shortage(a, row->model, &found, row->in_service);
}

static void add_needed_to_rows(request *r, const capacity_report *report) {
    bool is_partial = report->when.start - r->when.start >= 1;
    sizing_context context = {.recorded_seconds =
                                  is_partial ? known(report->when.end - report->when.start) : UNKNOWN};
    string_array shortages = {0};
    EACH(row, r->present_items)
        ((capacity_row *)*row)->is_too_short = report->when.end - r->when.start < LEAST_PERIOD_SECONDS;
    for (size_t i = 1; i < r->present_items.count; i++) {
        const char *shortage =
            add_needed(&r->memory, (capacity_row *)r->present_items.items[i], &report->needed, context);
        bool is_one_of_several = r->present_items.count > 2;
        if (shortage && is_one_of_several)
            ARRAY_ADD(&r->memory, shortages, shortage);
    }
    context.shortages = shortages;
    add_needed(&r->memory, (capacity_row *)r->present_items.items[0], &report->needed, context);
}

static capacity_row *add_row(request *r, const char *model) {
    capacity_row *row = ARENA_NEW(&r->memory, capacity_row);
    *row = (capacity_row){.model = *model ? arena_string(&r->memory, model) : NO_MODEL,
                          .gpus = known(0),
                          .in_service = known(0)};
    ARRAY_ADD(&r->memory, r->present_items, row);
    return row;
}

static int largest_first(const void *a, const void *b) {
    const capacity_row *first = *(capacity_row *const *)a, *second = *(capacity_row *const *)b;
    int order = COMPARE(second->gpus.value, first->gpus.value);
    return order ? order : text_compare(first->model, second->model);
}

static int answer_with_past(request *r) {
    const char *words = query_take(&r->parameters, "model");
    const capacity_question *asked = r->written;
    capacity_report report = capacity_make(r->db, &r->memory, r->when, asked->cluster, r->now,
                                           asked->gpu_sizes.items, asked->wait_limit_seconds);
    ARRAY(const capacity_row *) shown = {0};
    EACH(model, report.models) {
        capacity_row *row = NULL;
        EACH(each, r->present_items)
            if (text_equal(((const capacity_row *)*each)->model,
                           *(*model)->model ? (*model)->model : NO_MODEL))
                row = (capacity_row *)*each;
        add_past(r, row ? row : add_row(r, (*model)->model), &report, *model);
    }
    add_needed_to_rows(r, &report);
    for (size_t i = 1; i < r->present_items.count; i++)
        if (gpu_model_words(words, ((const capacity_row *)r->present_items.items[i])->model) >= 0)
            ARRAY_ADD(&r->memory, shown, r->present_items.items[i]);
    ARRAY_SORT(shown, largest_first);
    column_list columns = all_columns(&r->memory);
    AUTO_JSON json_t *more = JSON_OBJECT(
        {"from", json_from_maybe(known(report.when.start))}, {"to", json_from_maybe(known(report.when.end))},
        {"step", json_from_maybe(known(report.step_seconds))},
        {"totals", columns_to_json_for(columns, r->present_items.items[0], r->viewer)});
    return listing_answer(r,
                          span_is_caseless(span_of(query_get(r->parameters, "format")), "csv")
                              ? capacity_columns(&r->memory)
                              : columns,
                          ITEMS(shown), more);
}

static void note_what_is_seen(capacity_row *row, const fleet *f, const char *model) {
    EACH(each, f->nodes) {
        const fleet_node *node = *each;
        bool may_have_model = text_equal(model, ALL_MODELS) || node->has_mixed_models ||
                              text_equal(model, text_or(node->model, ""));
        row->reads_utilization |= may_have_model && node->totals.utilization.known;
        /* A Slurm that hides jobs on one model hides those that wait for any. */
        if (may_have_model || node->listing.scheduler == SCHEDULER_SLURM)
            row->has_hidden_jobs |= given_unexplained(node) > 0;
    }
}

static void add_present(request *r, const fleet *f, const model_demand *model, bool is_told) {
    capacity_row *row = add_row(r, model->model);
    json_t *nodes = json_array();
    EACH(node, model->stranded)
        if (json_array_size(nodes) < MOST_STRANDED_NAMED)
            json_array_append_new(nodes, JSON_OBJECT({"node", json_from_text(node->node)},
                                                     {"gpus", json_from_maybe(known(node->gpus))},
                                                     {"why", json_string(node->why)}));
    row->gpus = known(model->now.gpus);
    row->in_service = is_told ? supply_in_service(f, model->model) : UNKNOWN;
    row->held = rounded(model->now.held, model->is_seen);
    row->waiting = rounded(model->now.waiting, is_told);
    row->stranded = rounded(model->now.stranded, is_told);
    note_what_is_seen(row, f, model->model);
    row->stranded_nodes = as_text(&r->memory, nodes);
}

int list_capacity(request *r) {
    error err;
    if (!request_period(r, USUAL_SECONDS, &r->when, &err))
        return request_refuse(r, &err);
    string_array clusters = request_clusters(r);
    if (clusters.count > 1)
        return exchange_fail(
            r->exchange, 400,
            "capacity is of one cluster or of all, since peaks do not add up; ask for each in turn");
    capacity_question *asked = ARENA_NEW(&r->memory, capacity_question);
    const char *limit = text_or(query_take(&r->parameters, "wait_limit"), USUAL_WAIT_LIMIT);
    if (!clock_parse_duration(span_of(limit), &asked->wait_limit_seconds, &err)) {
        error_write_prefix(&err, "wait_limit");
        return request_refuse(r, &err);
    }
    const fleet *f = request_whole_picture(r);
    if (clusters.count) {
        asked->cluster = (cluster_choice){.name = clusters.items[0], .own = r->hub->cluster};
        f = fleet_of_clusters(&r->memory, f, clusters);
    }
    bool is_told = true;
    EACH(source, f->sources)
        is_told &= !((*source)->offers & OFFERS_JOBS) || source_is_fresh(*source, f->now);
    demand_list models = demand_find(&r->memory, f);
    EACH(model, models)
        add_present(r, f, *model, is_told);
    EACH(node, f->nodes) {
        bool is_new = (*node)->gpu_memory_bytes.value > 0;
        EACH(size, asked->gpu_sizes)
            is_new &= *size != (*node)->gpu_memory_bytes.value;
        if (is_new)
            ARRAY_ADD(&r->memory, asked->gpu_sizes, (*node)->gpu_memory_bytes.value);
    }
    ARRAY_ADD(&r->memory, asked->gpu_sizes, 0);
    r->written = asked;
    return request_hand_over(r, answer_with_past);
}
