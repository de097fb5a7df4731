#include "api/workload_item.h"

#include <math.h>

#include "api/sweep_item.h"
#include "base/text.h"
#include "fleet/picture/runs.h"
#include "fleet/picture/view.h"
#include "words/outcome_words.h"

bool workload_is_waiting(const fleet_workload *w) {
    bool waits_in_part = w->record.state == WORKLOAD_RUNNING && w->job && w->job->wish.gpus.value > 0;
    return w->record.state == WORKLOAD_PENDING || waits_in_part;
}

workload_item workload_item_of_live(const fleet_workload *w) {
    return (workload_item){.record = &w->record,
                           .gpus_allocated = w->gpus_allocated,
                           .gpu_share = w->gpu_share,
                           .memory_used_bytes = w->memory_used_bytes,
                           .utilization = w->utilization,
                           .cpu_cores = w->cpu_cores,
                           .host_memory_bytes = w->host_memory_bytes,
                           .is_waiting = workload_is_waiting(w)};
}

static workload_record *copy_record(arena *a, const workload_record *record) {
    return memcpy(ARENA_NEW(a, workload_record), record, sizeof *record);
}

const workload_item *workload_item_copy(arena *a, const fleet_workload *w) {
    workload_record *record = copy_record(a, &w->record);
    fleet_own_texts(a, record);
    workload_item *item = ARENA_NEW(a, workload_item);
    *item = workload_item_of_live(w);
    item->record = record;
    return item;
}

bool workload_is_same_run(const workload_record *live, const workload_record *stored) {
    return fabs(live->started_at.value - stored->started_at.value) < 1;
}

const workload_item *workload_item_join(arena *a, const hub_view *hub, const workload_item *live,
                                        const workload_record *stored) {
    if (!stored || (live && !workload_is_same_run(live->record, stored)))
        return live;
    workload_item *item = ARENA_NEW(a, workload_item);
    workload_record *record = copy_record(a, live ? live->record : stored);
    if (live) {
        *item = *live;
        record->stats.tally = stored->stats.tally;
        record->stats.mean_utilization = stored->stats.mean_utilization;
    } else {
        maybe held = stored->ended_at.known ? known(0) : UNKNOWN;
        *item = (workload_item){.gpus_allocated = held, .gpu_share = held};
        record->cluster = text_or(stored->cluster, hub->cluster);
    }
    item->record = record;
    return item;
}

static const workload_record *record_of(const void *item) {
    return ((const workload_item *)item)->record;
}

static audience audience_of_item(const void *item) {
    return workload_audience(record_of(item));
}

static cell job_number(const void *item) {
    const workload_record *w = record_of(item);
    return (cell){.text = w->scheduler == SCHEDULER_SLURM ? workload_job_number(w->run_of) : NULL};
}

static cell cause_of(const void *item) {
    const workload_outcome *outcome = record_of(item)->outcome;
    return (cell){.text = outcome ? cause_names[outcome->cause] : NULL};
}

static cell lost_seconds(const void *item) {
    const workload_record *w = record_of(item);
    return (cell){.number = w->outcome ? outcome_lost_seconds(w->outcome, &w->stats.tally) : UNKNOWN};
}

static cell mean_busiest_thread(const void *item) {
    return (cell){.number = mean_of(fleet_profile(&record_of(item)->stats)->busiest_thread)};
}

static cell mean_io_stall(const void *item) {
    return (cell){.number = mean_of(fleet_profile(&record_of(item)->stats)->io_stall)};
}

static cell mean_cpu_stall(const void *item) {
    return (cell){.number = mean_of(fleet_profile(&record_of(item)->stats)->cpu_stall)};
}

static json_t *outcome_to_json(const viewed_item *viewed) {
    const workload_outcome *outcome = record_of(viewed->item)->outcome;
    if (!outcome)
        return json_null();
    return JSON_OBJECT({"cause", json_string(cause_names[outcome->cause])},
                       {"summary", json_from_text(outcome_summary(viewed->memory, outcome, viewed->viewer))},
                       {"findings", json_from_texts(outcome->findings)},
                       {"lost_gpu_seconds", json_from_maybe(lost_seconds(viewed->item).number)},
                       {"node", json_from_text(outcome->node)}, {"place", json_from_text(outcome->place)},
                       {"requeued", json_boolean(outcome_is_requeue(outcome->said))});
}

static cell sweep_id(const viewed_item *viewed) {
    const workload_item *item = viewed->item;
    return (cell){.text = item->folded ? item->record->id : sweep_id_of(viewed->memory, item->record)};
}

static json_t *count_tasks(const viewed_item *viewed) {
    const workload_item *item = viewed->item;
    sweep own = {0};
    if (item->folded)
        return sweep_counts_to_json(item->folded);
    if (!item->record->task_states)
        return json_null();
    sweep_add(viewed->memory, &own, item->record);
    sweep_settle(&own, item->record->last_seen.at);
    return sweep_counts_to_json(&own);
}

bool workload_column_reads_stats(const column *c) {
    size_t start = offsetof(workload_record, stats);
    bool is_in_stats = c->is_indirect && c->offset >= start && c->offset < start + sizeof(workload_stats);
    return is_in_stats || c->derive == lost_seconds || c->derive == mean_busiest_thread ||
           c->derive == mean_io_stall || c->derive == mean_cpu_stall;
}

#define ITEM workload_record
#define IN_RECORD .is_indirect = true
#define OF_PRESENT(title, member, ...)                                                                       \
    { .name = (title), .kind = COLUMN_NUMBER, .offset = offsetof(workload_item, member), __VA_ARGS__ }

/* Scripts may read a CSV's columns by their places, so a new one comes last. */
column_list workload_columns(arena *a) {
    static const column table[] = {
        TEXT("id", id, IN_RECORD, PUBLIC),
        CHOICE("scheduler", scheduler, scheduler_names, IN_RECORD, PUBLIC),
        TEXT("name", name, IN_RECORD, PUBLIC),
        TEXT("type", type, IN_RECORD, PUBLIC),
        TEXT("user", user, IN_RECORD, PUBLIC),
        TEXT("group", group, IN_RECORD, PUBLIC),
        CHOICE("state", shown_state, workload_state_names, IN_RECORD, PUBLIC),
        FLAG("stale", stale, IN_RECORD, PUBLIC),
        NUMBER("gpus_requested", gpus_requested, IN_RECORD, PUBLIC),
        OF_PRESENT("gpus_allocated", gpus_allocated, PUBLIC),
        OF_PRESENT("gpu_share", gpu_share, PUBLIC),
        NUMBER("memory_requested_bytes", memory_requested_bytes, IN_RECORD, PUBLIC),
        OF_PRESENT("memory_used_bytes", memory_used_bytes, PUBLIC),
        OF_PRESENT("utilization", utilization, PUBLIC),
        OF_PRESENT("cpu_cores", cpu_cores, PUBLIC),
        OF_PRESENT("host_memory_bytes", host_memory_bytes, PUBLIC),
        TEXTS("nodes", nodes, IN_RECORD, PUBLIC),
        NUMBER("started_at", started_at, IN_RECORD, PUBLIC),
        NUMBER("ended_at", ended_at, IN_RECORD, PUBLIC),
        NUMBER("submitted_at", submitted_at, IN_RECORD, PUBLIC),

        NUMBER("time_limit_seconds", time_limit_seconds, IN_RECORD, PUBLIC),
        TEXT("namespace", namespace, IN_RECORD, PUBLIC),
        TEXT("partition", partition, IN_RECORD, PUBLIC),
        TEXT("qos", qos, IN_RECORD, PUBLIC),
        TEXT("alias", alias, IN_RECORD, PUBLIC),
        TEXT("scheduler_state", detail, IN_RECORD, PUBLIC),
        TEXT("reason", reason, IN_RECORD, PUBLIC),
        NUMBER("peak_memory_bytes", stats.peak_memory_bytes, IN_RECORD, PUBLIC),
        NUMBER("gpu_memory_bytes", stats.gpu_memory_bytes, IN_RECORD, PUBLIC),
        NUMBER("most_gpus", stats.most_gpus, IN_RECORD, PUBLIC),
        NUMBER("mean_utilization", stats.mean_utilization, IN_RECORD, PUBLIC),
    };
    column_list columns = COLUMNS(a, table);
    columns.audience_of = audience_of_item;
    columns_add_tally(a, &columns, offsetof(ITEM, stats.tally), TIME_FREE);
    for (size_t i = COUNT_OF(table); i < columns.count; i++)
        columns.items[i].is_indirect = true;

    static const column later[] = {
        NUMBER("wait_seconds", wait_seconds, IN_RECORD, PUBLIC),
        NUMBER("duration_seconds", duration_seconds, IN_RECORD, PUBLIC),
        DERIVED("job_number", COLUMN_TEXT, job_number, PUBLIC),
        ACTIVITY("mean_sm_activity", stats.tally, ACTIVITY_SM, IN_RECORD, PUBLIC),
        ACTIVITY("mean_tensor_activity", stats.tally, ACTIVITY_TENSOR, IN_RECORD, PUBLIC),
        ACTIVITY("mean_memory_activity", stats.tally, ACTIVITY_MEMORY, IN_RECORD, PUBLIC),
        NUMBER("unpriced_gpu_seconds", stats.tally.unpriced_gpu_seconds, IN_RECORD, PUBLIC),
        NUMBER("gpu_wait_seconds", stats.gpu_wait_seconds, IN_RECORD, PUBLIC),
        {.name = "cause",
         .kind = COLUMN_TEXT,
         .choices = cause_names,
         .index = CAUSE_COUNT,
         .derive = cause_of,
         PUBLIC},
        NESTED("outcome", outcome_to_json, .derive = lost_seconds, PUBLIC),
        TEXT("cluster", cluster, IN_RECORD, PUBLIC),
        FLAG("lingering", is_lingering, IN_RECORD, PUBLIC),
        PER_VIEWER("sweep", COLUMN_TEXT, sweep_id, PUBLIC),
        NESTED("tasks", count_tasks, PUBLIC),
        DERIVED("mean_busiest_thread", COLUMN_NUMBER, mean_busiest_thread, PUBLIC),
        DERIVED("mean_io_stall", COLUMN_NUMBER, mean_io_stall, PUBLIC),
        DERIVED("mean_cpu_stall", COLUMN_NUMBER, mean_cpu_stall, PUBLIC),
        {.name = "waiting", .kind = COLUMN_FLAG, .offset = offsetof(workload_item, is_waiting), PUBLIC}};
    columns_add(a, &columns, later, COUNT_OF(later));
    return columns;
}
