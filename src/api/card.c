/* One workload's report card. */
#include "api/card_limit.h"
#include "api/card_place.h"
#include "api/instances.h"
#include "api/job_runs.h"
#include "api/route_table.h"
#include "api/workload_item.h"
#include "base/text.h"
#include "fleet/diagnosis/verdicts.h"
#include "model/cluster_name.h"
#include "store/ledger/large_runs.h"
#include "store/ledger/runs.h"
#include "words/verdict_words.h"
#include <math.h>

#define MOST_COMPARED 5
#define MOST_STORED_RUNS 100

typedef struct {
    workload_item item; /* first, so that its columns serve */
    instance_list instances;
    span kept_instances; /* as JSON, in their place; may be empty */
    job_run_list runs;
    const workload_record *latest; /* the live run of a job whose earlier one only the store has; or NULL */
    const char *comparison, *currency;
    maybe at; /* the run of that moment is asked for */
    card_place place;
    copied_places places; /* for a job that only the store has */
    bool demo, serves;
} workload_card;

static json_t *list_instances(const viewed_item *viewed) {
    const workload_card *card = viewed->item;
    return instances_to_json(viewed->memory, card->instances);
}

static json_t *list_runs(const viewed_item *viewed) {
    const workload_card *card = viewed->item;
    return job_runs_to_json(viewed->memory, card->runs);
}

static json_t *list_outliers(const viewed_item *viewed) {
    const workload_card *card = viewed->item;
    return outliers_worst_to_json(card->item.record->stats.outliers);
}

static cell outlier_count(const void *item) {
    const outlier_list *outliers = ((const workload_card *)item)->item.record->stats.outliers;
    return (cell){.number = outliers ? known((double)outliers->count) : UNKNOWN};
}

static cell idle_share(const void *item) {
    const workload_card *card = item;
    return (cell){.number = tally_idle_share(&card->item.record->stats.tally)};
}

static cell verdict_text(const viewed_item *viewed) {
    const workload_card *card = viewed->item;
    verdict judged = verdict_judge(card->item.record);
    return (cell){.text = verdict_sentences(viewed->memory, &judged, viewed->viewer)};
}

#define ITEM workload_card
static int reply_with(request *r, workload_card *card) {
    static const column table[] = {
        TEXT("comparison", comparison, PUBLIC),
        NESTED("instances", list_instances, PUBLIC),
        DERIVED("idle_share", COLUMN_NUMBER, idle_share, PUBLIC),
        TEXT("currency", currency, PUBLIC),
        PER_VIEWER("verdict", COLUMN_TEXT, verdict_text, PUBLIC),
        FLAG("demo", demo, PUBLIC),
        NESTED("runs", list_runs, PUBLIC),
        TEXT("place", place.name, PUBLIC),
        NUMBER("place_nodes", place.nodes, PUBLIC),
        NESTED("outliers", list_outliers, PUBLIC),
        DERIVED("outlier_count", COLUMN_NUMBER, outlier_count, PUBLIC),
        FLAG("serves", serves, PUBLIC),
    };
    column_list columns = workload_columns(&r->memory);
    columns_add(&r->memory, &columns, table, COUNT_OF(table));
    card_limit_add_columns(&r->memory, &columns);
    AUTO_JSON json_t *fields = columns_to_json_for(columns, card, r->viewer);
    buffer_add_char(r->out, '{');
    if (card->kept_instances.size)
        json_object_del(fields, "instances");
    json_write(r->out, fields, JSON_COMPACT | JSON_EMBED);
    if (card->kept_instances.size) {
        buffer_add_text(r->out, ",\"instances\":");
        buffer_add(r->out, card->kept_instances);
    }
    buffer_add_char(r->out, '}');
    return 200;
}

static int refuse(const request *r) {
    if (r->viewer)
        return exchange_fail(r->exchange, 404,
                             "no workload that you may see has that id; `gpusight jobs` lists yours");
    return exchange_fail(r->exchange, 404,
                         "no workload has the id '%s'; `gpusight jobs` and " API_ROOT "workloads list them",
                         r->id);
}

static maybe figure_of(const workload_record *w, bool by_sm) {
    return by_sm ? tally_activity(&w->stats.tally, ACTIVITY_SM) : tally_utilization(&w->stats.tally);
}

/* NULL if there is nothing to compare. */
static const char *compare_by(arena *a, const workload_record *w, run_list earlier, bool by_sm) {
    static const char *const counts[MOST_COMPARED] = {"run", "two", "three", "four", "five"};
    mean before = {0};
    EACH(other, earlier)
        mean_add(&before, figure_of(*other, by_sm), 1);
    maybe own = figure_of(w, by_sm), usual = mean_of(before);
    if (!own.known || usual.value < 0.01)
        return NULL;
    double percent = 100 * (own.value / usual.value - 1);
    const char *name = by_sm ? "SM activity" : "utilization", *count = counts[(size_t)before.weight - 1];
    if (fabs(percent) < 5)
        return arena_format(a, "About the same %s as its last %s.", name, count);
    return arena_format(a, "%.0f%% %s %s than its last %s.", fabs(percent), percent < 0 ? "less" : "more",
                        name, count);
}

static const char *compare_with_earlier(request *r, const workload_record *w, int64_t run) {
    run_list earlier = runs_before(r->db, &r->memory, r->prices, run, MOST_COMPARED);
    const char *by_sm = compare_by(&r->memory, w, earlier, true);
    return by_sm ? by_sm : compare_by(&r->memory, w, earlier, false);
}

static void add_stored_run(void *context, workload_record *stored, int64_t id) {
    request *r = context;
    workload_card *card = r->written;
    job_runs_add(&r->memory, &card->runs, card->item.record, stored, r->viewer);
}

static bool is_earlier_run(const workload_record *stored, const workload_record *live) {
    return !live->started_at.known || stored->started_at.value <= live->started_at.value - 1;
}

/* The loop has begun the card, with what the picture knows. */
static int finish_from_store(request *r) {
    workload_card *card = r->written;
    const workload_item *live = card->item.record ? &card->item : NULL;
    int64_t run_then = card->at.known ? runs_find_at(r->db, r->id, card->at.value, r->viewer) : 0;
    int64_t run = run_then ? run_then : runs_find(r->db, r->id, r->viewer);
    workload_record *stored = runs_read(r->db, &r->memory, r->prices, run);
    if (!live && !stored)
        return refuse(r);
    if (live && run_then && stored && is_earlier_run(stored, live->record)) {
        *card = (workload_card){
            .latest = live->record, .places = card->places, .currency = card->currency, .demo = card->demo};
        live = NULL;
    }
    /* The store does not know of a run that has yet to start. */
    if (stored && card->latest && !workload_is_same_run(card->latest, stored))
        stored->id = job_runs_own_id(&r->memory, stored);
    if (stored && (!live || workload_is_same_run(live->record, stored))) {
        card->item = *workload_item_join(&r->memory, r->hub, live, stored);
        card->comparison = compare_with_earlier(r, stored, run);
        if (!card->instances.count)
            card->kept_instances = large_runs_kept_instances(r->db, run);
        if (!card->kept_instances.size && (stored->ended_at.known || !card->instances.count))
            card->instances = instances_of_stored(r, stored, run, card->instances);
    }
    if (!live)
        card->place = card_place_in_copy(card->places, stored->nodes);
    if (card->latest)
        job_runs_add(&r->memory, &card->runs, card->item.record, card->latest, r->viewer);
    if (job_runs_may_be_several(card->item.record))
        runs_visit_of_id(r->db, card->item.record->run_of, MOST_STORED_RUNS, add_stored_run, r);
    return reply_with(r, card);
}

/* By its number, with or without `slurm:`, or by its alias. A bare number fits a job of any cluster. */
static bool has_job_number(const workload_record *w, const char *typed) {
    span number = span_of(typed), own = span_of(w->id);
    bool is_bare = !span_drop_prefix(&number, "slurm:");
    if (!span_drop_prefix(&own, "slurm:"))
        return false;
    span alias = is_bare ? span_after_last(span_of(w->alias), "/") : span_of(w->alias);
    return span_equal(number, own) ||
           (w->alias && (span_is(number, w->alias) || span_equal(number, alias))) ||
           (is_bare && span_is(number, workload_job_number(w->id)));
}

/* `rival` is set to another cluster's job of the same number. */
static const fleet_workload *find_live(const fleet *f, const char *typed, const fleet_workload **rival) {
    const fleet_workload *numbered = NULL, *named = NULL;
    EACH(each, f->workloads) {
        const workload_record *w = &(*each)->record;
        if (text_equal(w->id, typed))
            return *each;
        if (!named && text_equal(w->name, typed))
            named = *each;
        if (!has_job_number(w, typed))
            continue;
        if (!numbered)
            numbered = *each;
        else if (!span_equal(cluster_scope_of(numbered->record.id), cluster_scope_of(w->id)))
            *rival = *each;
    }
    return numbered ? numbered : named;
}

/* Of the job that ID@START names. */
static const workload_record *copy_latest_run(request *r, const fleet *f) {
    const char *mark = strrchr(r->id, '@');
    const fleet_workload *rival = NULL;
    if (!mark)
        return NULL;
    const fleet_workload *latest =
        find_live(f, arena_copy(&r->memory, (span){r->id, (size_t)(mark - r->id)}), &rival);
    return latest ? workload_item_copy(&r->memory, latest)->record : NULL;
}

int answer_card(request *r) {
    const fleet *picture = request_picture(r);
    const fleet_workload *rival = NULL, *w = find_live(picture, r->id, &rival);
    if (w && rival && !text_equal(w->record.id, r->id))
        return exchange_fail(r->exchange, 400, "several clusters have a job %s; ask for %s or %s", r->id,
                             w->record.id, rival->record.id);
    workload_card *card = ARENA_NEW(&r->memory, workload_card);
    *card = (workload_card){.currency = r->prices->currency, .demo = r->hub->demo};
    const char *at = query_take(&r->parameters, "at");
    double seconds = 0;
    if (at && !span_number(span_of(at), &seconds))
        return exchange_fail(r->exchange, 400, "at is a time in Unix seconds, not '%.60s'", at);
    card->at = at ? known(seconds) : UNKNOWN;
    if (w) {
        card->item = *workload_item_copy(&r->memory, w);
        card->instances = instances_of_live(&r->memory, w);
        card->place = card_place_in_picture(&r->memory, picture, w->record.nodes);
        card->serves = w->service;
        r->id = card->item.record->id;
    }
    if (!w || at)
        card->places = card_place_copy_all(&r->memory, picture);
    bool may_have_runs = w && job_runs_may_be_several(&w->record);
    if (may_have_runs)
        EACH(other, picture->workloads)
            job_runs_add(&r->memory, &card->runs, &w->record, &(*other)->record, r->viewer);
    card->latest = w ? NULL : copy_latest_run(r, picture);
    r->written = card;
    if (r->hub->store && (!w || w->record.started_at.known || may_have_runs || at))
        return request_hand_over(r, finish_from_store);
    return w ? reply_with(r, card) : refuse(r);
}
