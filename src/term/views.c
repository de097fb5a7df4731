#include "term/views.h"

#include <ctype.h>

#include "base/dates.h"
#include "base/text.h"
#include "model/gpu.h"
#include "model/money.h"
#include "term/fault_notes.h"
#include "term/format.h"
#include "term/node_notes.h"
#include "term/sweep.h"

#define MOST_COLUMNS 15

typedef struct {
    arena *memory;
    const json_t *item;
    const char *field;
    double now;
    const char *currency;  /* may be NULL */
    const char *key_title; /* what the rows are grouped by; may be NULL */
} place;

static maybe number_at(const place *p, const char *field) {
    return json_get_number(p->item, field);
}

static table_cell text(const place *p) {
    return (table_cell){.text = json_get_text(p->item, p->field)};
}

static table_cell money(const place *p) {
    bool is_over =
        !text_equal(p->field, "budget") && maybe_above(number_at(p, p->field), number_at(p, "budget").value);
    return (table_cell){.text = money_spell(p->memory, number_at(p, p->field), p->currency),
                        .colour = is_over ? YELLOW : PLAIN};
}

/* In the item's own currency, where it has one. */
static table_cell amount(const place *p) {
    const char *currency = text_or(json_get_text(p->item, "currency"), p->currency);
    return (table_cell){.text =
                            text_or(money_spell(p->memory, number_at(p, p->field), currency), "no price")};
}

static table_cell whole(const place *p) {
    return (table_cell){.text = format_whole(p->memory, number_at(p, p->field), "")};
}

static table_cell percent(const place *p) {
    return (table_cell){.text = format_percent(p->memory, number_at(p, p->field))};
}

static table_cell bytes(const place *p) {
    return (table_cell){.text = format_bytes(p->memory, number_at(p, p->field))};
}

static table_cell memory(const place *p) {
    return (table_cell){.text = format_bytes_of(p->memory, number_at(p, "memory_used_bytes"),
                                                number_at(p, "memory_total_bytes"))};
}

static table_cell host_memory(const place *p) {
    return (table_cell){.text = format_bytes_of(p->memory, number_at(p, "host_memory_used_bytes"),
                                                number_at(p, "host_memory_total_bytes"))};
}

static table_cell quantity(const place *p) {
    maybe amount = number_at(p, p->field);
    bool is_size = span_ends(span_of(json_get_text(p->item, "resource")), "memory");
    return (table_cell){.text = is_size        ? format_bytes(p->memory, amount)
                                : amount.known ? arena_format(p->memory, "%.10g", amount.value)
                                               : NULL};
}

static table_cell limit(const place *p) {
    return number_at(p, p->field).known ? quantity(p) : (table_cell){.text = "no limit", .colour = FAINT};
}

static table_cell used(const place *p) {
    const char *amount = quantity(p).text;
    return amount && json_is_true(json_object_get(p->item, "stale"))
               ? (table_cell){.text = arena_format(p->memory, "%s (stale)", amount), .colour = FAINT}
               : (table_cell){.text = amount};
}

/* Of a node that is not read, nobody knows that it is 0. */
static table_cell gpu_count(const place *p) {
    bool is_unread = number_at(p, "gpus_unknown").value == number_at(p, "gpus").value &&
                     (number_at(p, "gpus").value > 0 || text_equal(json_get_text(p->item, "status"), "down"));
    return is_unread && number_at(p, p->field).value == 0 ? (table_cell){0} : whole(p);
}

static table_cell celsius(const place *p) {
    return (table_cell){.text = format_whole(p->memory, number_at(p, p->field), "°C")};
}

static table_cell watts(const place *p) {
    return (table_cell){.text = format_whole(p->memory, number_at(p, p->field), " W")};
}

static table_cell texts(const place *p) {
    AUTO_BUFFER buffer joined = {0};
    const json_t *all = json_object_get(p->item, p->field);
    size_t count = json_array_size(all), shown = count > 4 ? 3 : count;
    for (size_t i = 0; i < shown; i++)
        buffer_format(&joined, "%s%s", i ? ", " : "", text_or(json_string_value(json_array_get(all, i)), ""));
    if (shown < count)
        buffer_format(&joined, " and %zu more", count - shown);
    return (table_cell){.text = arena_text(p->memory, buffer_span(&joined))};
}

static table_cell how_many(const place *p) {
    return (table_cell){
        .text = arena_format(p->memory, "%zu", json_array_size(json_object_get(p->item, p->field)))};
}

static table_cell nodes_or_reason(const place *p) {
    const char *reason = json_get_text(p->item, "reason");
    return texts(p).text || !reason
               ? texts(p)
               : (table_cell){.text = arena_format(p->memory, "(%s)", reason), .colour = FAINT};
}

static table_cell state(const place *p) {
    static const struct {
        const char *name;
        colour colour;
    } colours[] = {{"busy", BLUE},     {"idle", YELLOW},    {"free", GREEN},     {"unavailable", RED},
                   {"unknown", FAINT}, {"up", GREEN},       {"down", RED},       {"failed", RED},
                   {"running", BLUE},  {"drained", YELLOW}, {"pending", YELLOW}, {"suspended", YELLOW},
                   {"critical", RED},  {"warning", YELLOW}, {"ended", FAINT}};
    table_cell cell = text(p);
    for (size_t i = 0; i < COUNT_OF(colours); i++)
        if (text_equal(cell.text, colours[i].name))
            cell.colour = colours[i].colour;
    if (json_is_true(json_object_get(p->item, "stale")))
        return (table_cell){.text = "running?", .colour = FAINT};
    if (json_is_true(json_object_get(p->item, "lingering")))
        return (table_cell){.text = "over, holding", .colour = YELLOW};
    if (json_get_text(p->item, "maintenance") && text_equal(p->field, "status"))
        return (table_cell){.text = "maintenance", .colour = YELLOW};
    if (json_is_true(json_object_get(p->item, "unwatched")) && text_equal(cell.text, "up"))
        return (table_cell){.text = "up, unwatched", .colour = YELLOW};
    bool reads_as_well =
        text_equal(cell.text, "up") || text_equal(cell.text, "busy") || text_equal(cell.text, "idle");
    if (json_is_false(json_object_get(p->item, "healthy")) && reads_as_well)
        return (table_cell){.text = ARENA_JOIN(p->memory, cell.text, ", sick"), .colour = RED};
    return cell;
}

static table_cell model(const place *p) {
    const char *shown = gpu_short_model(json_get_text(p->item, text_or(p->field, "model")));
    const char *profile = json_get_text(p->item, "mig_profile");
    return (table_cell){.text = profile && shown ? arena_format(p->memory, "%s %s", shown, profile)
                                                 : text_or(shown, profile)};
}

/* `3`, or `3:2` for GPU instance 2 of GPU 3. */
static table_cell position(const place *p) {
    const char *index = whole(p).text,
               *instance = format_whole(p->memory, number_at(p, "gpu_instance_id"), "");
    return (table_cell){.text =
                            index && instance ? arena_format(p->memory, "%s:%s", index, instance) : index};
}

static table_cell holders(const place *p) {
    const char *fault = json_get_text(p->item, "fault"), *names = texts(p).text;
    const char *node_fault = json_get_text(p->item, "node_fault");
    if (!fault && node_fault && text_equal(json_get_text(p->item, "state"), "unavailable"))
        return (table_cell){.text = ARENA_JOIN(p->memory, "(node: ", node_fault, ")"), .colour = FAINT};
    bool is_unread = !names && text_equal(json_get_text(p->item, "state"), "unknown");
    if (!fault && is_unread)
        return (table_cell){.text = text_equal(node_fault, "down") ? "(node: down)" : "(not read)",
                            .colour = FAINT};
    if (!fault)
        return (table_cell){.text = names};
    return (table_cell){.text =
                            arena_format(p->memory, "%s%s(%s)", text_or(names, ""), names ? " " : "", fault),
                        .colour = RED};
}

const char *view_cause_of(const json_t *workload) {
    bool was_requeued = json_is_true(json_object_get(json_object_get(workload, "outcome"), "requeued"));
    const char *given = json_get_text(workload, "cause");
    return was_requeued && !text_equal(given, "hardware") ? "requeued" : given;
}

static table_cell shown_id(const place *p) {
    return (table_cell){.text = sweep_shown_id(p->memory, p->item)};
}

static table_cell state_with_tasks(const place *p) {
    table_cell cell = state(p);
    const char *counts = sweep_spell_counts(p->memory, p->item);
    if (counts)
        cell.text = ARENA_JOIN(p->memory, cell.text, " (", counts, ")");
    return cell;
}

static table_cell cause(const place *p) {
    return (table_cell){.text = view_cause_of(p->item)};
}

static table_cell age(const place *p) {
    maybe start = number_at(p, p->field), end = maybe_or(number_at(p, "ended_at"), known(p->now));
    return (table_cell){
        .text = format_duration(p->memory, start.known ? known(end.value - start.value) : UNKNOWN)};
}

static table_cell date(const place *p) {
    maybe at = number_at(p, p->field);
    return (table_cell){.text = at.known ? dates_format(p->memory, at.value) : "-"};
}

static table_cell hours(const place *p) {
    return (table_cell){.text = format_hours(p->memory, number_at(p, p->field))};
}

static table_cell duration(const place *p) {
    return (table_cell){.text = format_duration(p->memory, number_at(p, p->field))};
}

static table_cell advice(const place *p) {
    const char *note = json_get_text(p->item, "note");
    double times = number_at(p, "times_before").value;
    maybe closed_at = number_at(p, "closed_at");
    const char *mark = closed_at.known
                           ? ARENA_JOIN(p->memory, "closed ", dates_format(p->memory, closed_at.value))
                       : json_get_text(p->item, "maintenance")              ? "in maintenance"
                       : json_is_true(json_object_get(p->item, "silenced")) ? "silenced"
                       : number_at(p, "acknowledged_at").known              ? "acknowledged"
                                                                            : NULL;
    return (table_cell){
        .text = arena_format(
            p->memory, "%s%s. %s%s", text_or(text(p).text, ""),
            times > 0 ? arena_format(p->memory, " (%.0f time%s before)", times, times > 1 ? "s" : "") : "",
            text_or(json_get_text(p->item, "action"), ""),
            mark ? arena_format(p->memory, " [%s%s%s]", mark, note ? ": " : "", text_or(note, "")) : ""),
        .colour = mark ? FAINT : PLAIN};
}

static table_cell health(const place *p) {
    bool failing = json_get_text(p->item, "error") && !json_is_true(json_object_get(p->item, "remark"));
    maybe progress = number_at(p, "progress");
    if (progress.known && !failing)
        return (table_cell){.text = progress.value < 1 ? format_percent(p->memory, progress) : "done",
                            .colour = GREEN};
    if (json_is_true(json_object_get(p->item, "up")))
        return failing ? (table_cell){.text = "warning", .colour = YELLOW}
                       : (table_cell){.text = "up", .colour = GREEN};
    return failing ? (table_cell){.text = "down", .colour = RED}
                   : (table_cell){.text = "starting", .colour = FAINT};
}

static table_cell brief(const place *p) {
    return (table_cell){.text = format_count(p->memory, number_at(p, p->field))};
}

static table_cell latency(const place *p) {
    return (table_cell){.text = format_latency(p->memory, number_at(p, p->field))};
}

static table_cell rate(const place *p) {
    return (table_cell){.text = money_spell_rate(p->memory, number_at(p, p->field), p->currency)};
}

static table_cell queue(const place *p) {
    return (table_cell){.text = brief(p).text,
                        .colour = maybe_above(number_at(p, p->field), 0) ? YELLOW : PLAIN};
}

static table_cell service_name(const place *p) {
    return (table_cell){.text = text_or(text(p).text, json_get_text(p->item, "workload")),
                        .colour = json_is_true(json_object_get(p->item, "running")) ? PLAIN : FAINT};
}

/* Without its publisher or its folder, since names differ at their ends. */
static table_cell served_model(const place *p) {
    span name = span_of(text(p).text);
    span_drop_suffix(&name, "/");
    return (table_cell){.text = arena_text(p->memory, span_after_last(name, "/"))};
}

/* `2/3` where only two of the three are read. */
static table_cell replicas(const place *p) {
    maybe read = number_at(p, "replicas_read");
    if (!json_is_true(json_object_get(p->item, "running")))
        return (table_cell){.text = "ended", .colour = FAINT};
    if (read.known && maybe_above(number_at(p, p->field), read.value))
        return (table_cell){.text = arena_format(p->memory, "%.0f/%s", read.value, whole(p).text),
                            .colour = YELLOW};
    return whole(p);
}

static table_cell replicas_needed(const place *p) {
    const char *count = whole(p).text, *bound = json_get_text(p->item, "replicas_needed_bound");
    const char *mark = text_equal(bound, "upper") ? "≤" : text_equal(bound, "lower") ? "≥" : "";
    return (table_cell){.text = count ? ARENA_JOIN(p->memory, mark, count) : NULL};
}

static table_cell replica_state(const place *p) {
    const char *role = json_get_text(p->item, "role");
    maybe quiet = number_at(p, "quiet_seconds");
    if (!json_is_true(json_object_get(p->item, "read")))
        return (table_cell){.text = "not read", .colour = RED};
    if (json_is_true(json_object_get(p->item, "asleep")))
        return (table_cell){.text = "asleep", .colour = FAINT};
    if (maybe_above(quiet, 60))
        return (table_cell){.text = ARENA_JOIN(p->memory, "quiet ", format_duration(p->memory, quiet)),
                            .colour = YELLOW};
    return (table_cell){.text = text_equal(role, "whole") ? "up" : role, .colour = GREEN};
}

typedef struct {
    const char *title, *field;
    table_cell (*cell)(const place *p);
    bool right_aligned;
    size_t least_columns; /* a narrower terminal leaves it out */
} view_column;

static const struct {
    const char *resource, *when_empty;
    view_column columns[MOST_COLUMNS];
} views[] = {
    {.resource = "nodes",
     .when_empty = "No nodes. If you expected some, `gpusight sources` shows what is read and what fails.\n"
                   "To find your clusters and write a config for them, run `gpusight init hub.yml`.",
     .columns =
         {{.title = "NODE", .field = "name", .cell = text},
          {.title = "STATUS", .field = "status", .cell = state},
          {.title = "MODE", .field = "gpu_mode", .cell = text, .right_aligned = false, .least_columns = 90},
          {.title = "GPUS", .field = "gpus", .cell = gpu_count, .right_aligned = true},
          {.title = "HELD", .field = "gpus_allocated", .cell = gpu_count, .right_aligned = true},
          {.title = "BUSY",
           .field = "gpus_busy",
           .cell = gpu_count,
           .right_aligned = true,
           .least_columns = 135},
          {.title = "IDLE",
           .field = "gpus_idle",
           .cell = gpu_count,
           .right_aligned = true,
           .least_columns = 135},
          {.title = "FREE", .field = "gpus_free", .cell = gpu_count, .right_aligned = true},
          {.title = "UTIL", .field = "utilization", .cell = percent, .right_aligned = true},
          {.title = "GPU MEMORY", .cell = memory, .right_aligned = true},
          {.title = "POWER", .field = "power_watts", .cell = watts, .right_aligned = true},
          {.title = "CPU", .field = "cpu_utilization", .cell = percent, .right_aligned = true},
          {.title = "HOST MEMORY",
           .field = NULL,
           .cell = host_memory,
           .right_aligned = true,
           .least_columns = 100}}},
    {.resource = "gpus",
     .when_empty = "No GPUs to show. `gpusight nodes` also counts the GPUs that only a scheduler reports.\n"
                   "`gpusight sources` shows what is read and what fails, and `gpusight init hub.yml` finds "
                   "your clusters.",
     .columns = {{.title = "NODE", .field = "node", .cell = text},
                 {.title = "GPU", .field = "index", .cell = position, .right_aligned = true},
                 {.title = "MODEL", .cell = model},
                 {.title = "STATE", .field = "state", .cell = state},
                 {.title = "UTIL", .field = "utilization", .cell = percent, .right_aligned = true},
                 {.title = "MEMORY", .cell = memory, .right_aligned = true},
                 {.title = "TEMP", .field = "temperature_celsius", .cell = celsius, .right_aligned = true},
                 {.title = "POWER", .field = "power_watts", .cell = watts, .right_aligned = true},
                 {.title = "HELD BY", .field = "holders", .cell = holders}}},
    {.resource = "processes",
     .when_empty = "No processes. dcgm-exporter lists none; the agent and hosts watched with -H do.",
     .columns = {{.title = "NODE", .field = "node", .cell = text},
                 {.title = "GPU", .field = "gpu_index", .cell = position, .right_aligned = true},
                 {.title = "PID", .field = "pid", .cell = whole, .right_aligned = true},
                 {.title = "USER", .field = "user", .cell = text},
                 {.title = "MEMORY", .field = "memory_used_bytes", .cell = bytes, .right_aligned = true},
                 {.title = "NAME", .field = "name", .cell = text},
                 {.title = "WORKLOAD", .field = "workload", .cell = text}}},
    {.resource = "workloads",
     .when_empty = "No jobs.",
     .columns =
         {{.title = "ID", .field = "id", .cell = shown_id},
          {.title = "NAME", .field = "name", .cell = text},
          {.title = "USER", .field = "user", .cell = text},
          {.title = "GROUP", .field = "group", .cell = text, .right_aligned = false, .least_columns = 100},
          {.title = "STATE", .field = "state", .cell = state_with_tasks},
          {.title = "TYPE", .field = "type", .cell = text, .right_aligned = false, .least_columns = 120},
          {.title = "ASKED",
           .field = "gpus_requested",
           .cell = whole,
           .right_aligned = true,
           .least_columns = 110},
          {.title = "GPUS", .field = "gpus_allocated", .cell = whole, .right_aligned = true},
          {.title = "UTIL", .field = "utilization", .cell = percent, .right_aligned = true},
          {.title = "MEMORY",
           .field = "memory_used_bytes",
           .cell = bytes,
           .right_aligned = true,
           .least_columns = 100},
          {.title = "TIME", .field = "started_at", .cell = age, .right_aligned = true},
          {.title = "CAUSE", .field = "cause", .cell = cause, .right_aligned = false, .least_columns = 140},
          {.title = "NODES", .field = "nodes", .cell = nodes_or_reason}}},
    {.resource = "services",
     .when_empty = "No services. `gpusight services` says how they are found.",
     .columns =
         {{.title = "SERVICE", .field = "name", .cell = service_name},
          {.title = "GROUP", .field = "group", .cell = text, .least_columns = 110},
          {.title = "MODEL", .field = "model", .cell = served_model},
          {.title = "ENGINE", .field = "engine", .cell = text, .least_columns = 130},
          {.title = "GPUS", .field = "gpus", .cell = brief, .right_aligned = true, .least_columns = 100},
          {.title = "REPL", .field = "replicas", .cell = replicas, .right_aligned = true},
          {.title = "NEED", .field = "replicas_needed", .cell = replicas_needed, .right_aligned = true},
          {.title = "TOKENS", .field = "generated_tokens", .cell = brief, .right_aligned = true},
          {.title = "COST", .field = "cost", .cell = money, .right_aligned = true, .least_columns = 140},
          {.title = "PER 1M", .field = "cost_per_million_tokens", .cell = rate, .right_aligned = true},
          {.title = "J/TOKEN",
           .field = "joules_per_token",
           .cell = brief,
           .right_aligned = true,
           .least_columns = 120},
          {.title = "FIRST", .field = "first_token_p95_seconds", .cell = latency, .right_aligned = true},
          {.title = "QUEUE", .field = "requests_waiting", .cell = queue, .right_aligned = true},
          {.title = "MAX KV",
           .field = "fullest_kv_cache_usage",
           .cell = percent,
           .right_aligned = true,
           .least_columns = 90}}},
    {.resource = "replicas",
     .when_empty = "It has no replica now.",
     .columns =
         {{.title = "REPLICA", .field = "name", .cell = text},
          {.title = "NODES", .field = "nodes", .cell = texts, .least_columns = 100},
          {.title = "GPUS", .field = "gpus", .cell = brief, .right_aligned = true},
          {.title = "RUNNING", .field = "requests_running", .cell = brief, .right_aligned = true},
          {.title = "QUEUE", .field = "requests_waiting", .cell = queue, .right_aligned = true},
          {.title = "KV", .field = "kv_cache_usage", .cell = percent, .right_aligned = true},
          {.title = "TOKENS/s", .field = "generated_tokens_per_second", .cell = brief, .right_aligned = true},
          {.title = "STATE", .field = "read", .cell = replica_state}}},
    {.resource = "token_prices",
     .when_empty = "No tokens were counted.",
     .columns =
         {{.title = "GPU", .field = "gpu_model", .cell = model},
          {.title = "PER 1M", .field = "cost_per_million_tokens", .cell = rate, .right_aligned = true},
          {.title = "J/TOKEN", .field = "joules_per_token", .cell = brief, .right_aligned = true},
          {.title = "TOKENS/s A GPU", .field = "tokens_per_gpu_second", .cell = brief, .right_aligned = true},
          {.title = "TOKENS", .field = "generated_tokens", .cell = brief, .right_aligned = true},
          {.title = "GPU h", .field = "counted_gpu_seconds", .cell = hours, .right_aligned = true}}},
    {.resource = "quotas",
     .when_empty = "No quotas. They come from --kube, and from --slurm where accounting is on.",
     .columns = {{.title = "NAME", .field = "name", .cell = text},
                 {.title = "GROUP", .field = "group", .cell = text},
                 {.title = "KIND", .field = "kind", .cell = text},
                 {.title = "RESOURCE", .field = "resource", .cell = text},
                 {.title = "MIN", .field = "min", .cell = quantity, .right_aligned = true},
                 {.title = "MAX", .field = "max", .cell = limit, .right_aligned = true},
                 {.title = "USED", .field = "used", .cell = used, .right_aligned = true}}},
    {.resource = "findings",
     .when_empty = "No findings.",
     .columns = {{.title = "ID", .field = "id", .cell = text, .right_aligned = false, .least_columns = 80},
                 {.title = "SEVERITY", .field = "severity", .cell = state},
                 {.title = "KIND", .field = "kind", .cell = text},
                 {.title = "SINCE", .field = "since", .cell = age, .right_aligned = true},
                 {.title = "WHAT, AND WHAT TO DO", .field = "summary", .cell = advice}}},
    {.resource = "incidents",
     .when_empty = "No incidents.",
     .columns = {{.title = "ID", .field = "id", .cell = text, .least_columns = 80},
                 {.title = "SEVERITY", .field = "severity", .cell = state},
                 {.title = "REMEDY", .field = "remedy", .cell = text},
                 {.title = "PLACE", .field = "nearest_place", .cell = text, .least_columns = 100},
                 {.title = "FINDINGS",
                  .field = "findings",
                  .cell = how_many,
                  .right_aligned = true,
                  .least_columns = 110},
                 {.title = "SINCE", .field = "since", .cell = age, .right_aligned = true},
                 {.title = "WHAT, AND WHAT TO DO", .field = "summary", .cell = advice}}},
    {.resource = "events",
     .when_empty = "No events in this period.",
     .columns = {{.title = "WHEN", .field = "at", .cell = date},
                 {.title = "KIND", .field = "kind", .cell = text},
                 {.title = "NODE", .field = "node", .cell = text},
                 {.title = "WHAT", .field = "summary", .cell = text}}},
    {.resource = "reliability",
     .when_empty = "No faults in this period.",
     .columns = {{.title = "FAULTY", .field = "key", .cell = text},
                 {.title = "FAULTS", .field = "faults", .cell = whole, .right_aligned = true},
                 {.title = "JOBS HIT", .field = "workloads_hit", .cell = whole, .right_aligned = true},
                 {.title = "DOWN GPU h", .field = "down_gpu_seconds", .cell = hours, .right_aligned = true},
                 {.title = "KILLED GPU h", .field = "lost_gpu_seconds", .cell = hours, .right_aligned = true},
                 {.title = "BETWEEN FAULTS",
                  .field = "mean_seconds_between_faults",
                  .cell = duration,
                  .right_aligned = true},
                 {.title = "KINDS", .field = "kinds", .cell = texts}}},
    {.resource = "budgets",
     .when_empty = "No budgets that you may see. An admin sets them with --budgets 'vision=5000,*=1000'.",
     .columns =
         {{.title = "GROUP", .field = "group", .cell = text},
          {.title = "BUDGET", .field = "budget", .cell = money, .right_aligned = true},
          {.title = "COST", .field = "cost", .cell = money, .right_aligned = true},
          {.title = "ADJ. FOR TIME", .field = "adjustments", .cell = money, .right_aligned = true},
          {.title = "ADJ. FOR CREDITS", .field = "credits", .cell = money, .right_aligned = true},
          {.title = "SPENT", .field = "spent", .cell = money, .right_aligned = true},
          {.title = "FORECAST", .field = "forecast", .cell = money, .right_aligned = true},
          {.title = "NO PRICE h", .field = "unpriced_gpu_seconds", .cell = hours, .right_aligned = true},
          {.title = "MONTH", .field = "month", .cell = text}}},
    {.resource = "credits",
     .when_empty = "No credits that you may see.",
     .columns = {{.title = "ID", .field = "id", .cell = whole, .right_aligned = true},
                 {.title = "WHEN", .field = "at", .cell = date},
                 {.title = "WHO", .field = "by", .cell = text},
                 {.title = "KIND", .field = "kind", .cell = text},
                 {.title = "MONTH", .field = "month", .cell = text},
                 {.title = "GROUP", .field = "group", .cell = text},
                 {.title = "GIVEN BACK", .field = "amount", .cell = amount, .right_aligned = true},
                 {.title = "JOB", .field = "workload", .cell = text},
                 {.title = "UNDONE BY", .field = "undone_by", .cell = whole, .right_aligned = true},
                 {.title = "NOTE", .field = "note", .cell = text}}},
    {.resource = "refunds",
     .when_empty = "No job is known to have been killed by hardware in that month.",
     .columns = {{.title = "JOB", .field = "workload", .cell = text},
                 {.title = "NAME", .field = "name", .cell = text},
                 {.title = "USER", .field = "user", .cell = text},
                 {.title = "GROUP", .field = "group", .cell = text},
                 {.title = "NODE", .field = "node", .cell = text},
                 {.title = "ENDED", .field = "ended_at", .cell = date},
                 {.title = "GPU h", .field = "gpu_seconds", .cell = hours, .right_aligned = true},
                 {.title = "BILLED", .field = "amount", .cell = amount, .right_aligned = true},
                 {.title = "REFUNDED BY", .field = "credit", .cell = whole, .right_aligned = true}}},
    {.resource = "tokens",
     .when_empty = "No tokens. Make one with `gpusight token create`.",
     .columns = {{.title = "ID", .field = "id", .cell = text},
                 {.title = "USER", .field = "user", .cell = text},
                 {.title = "MADE", .field = "created_at", .cell = date},
                 {.title = "LAST USED", .field = "last_used_at", .cell = date},
                 {.title = "ENDS", .field = "expires_at", .cell = date},
                 {.title = "PARENT", .field = "parent", .cell = text},
                 {.title = "NOTE", .field = "note", .cell = text}}},
    {.resource = "audit",
     .when_empty = "Nothing was changed.",
     .columns = {{.title = "WHEN", .field = "at", .cell = date},
                 {.title = "WHO", .field = "user", .cell = text},
                 {.title = "BY", .field = "way", .cell = text},
                 {.title = "DID", .field = "action", .cell = text},
                 {.title = "TO", .field = "subject", .cell = text},
                 {.title = "NOTE", .field = "note", .cell = text}}},
    {.resource = "maintenance",
     .when_empty = "No maintenance is planned.",
     .columns = {{.title = "ID", .field = "id", .cell = text},
                 {.title = "FROM", .field = "from", .cell = date},
                 {.title = "UNTIL", .field = "until", .cell = date},
                 {.title = "NOTE", .field = "note", .cell = text},
                 {.title = "NODES", .field = "nodes", .cell = texts}}},
    {.resource = "sources",
     .when_empty = "No sources.",
     .columns = {{.title = "KIND", .field = "kind", .cell = text},
                 {.title = "NAME", .field = "name", .cell = text},
                 {.title = "STATUS", .cell = health},
                 {.title = "LAST READ", .field = "last_seen_at", .cell = age, .right_aligned = true},
                 {.title = "CAUSE AND FIX", .field = "error", .cell = text}}},
};

static bool has_several_clusters(const json_t *items) {
    EACH_JSON(item, items)
        if (!text_equal(json_get_text(item, "cluster"), json_get_text(json_array_get(items, 0), "cluster")))
            return true;
    return false;
}

static bool has_places(const json_t *items) {
    EACH_JSON(item, items)
        if (json_array_size(json_object_get(item, "places")) && !json_object_get(item, "nearest_place"))
            return true;
    return false;
}

static table_cell nearest_place(const place *p) {
    return (table_cell){.text = json_string_value(json_array_get(json_object_get(p->item, "places"), 0))};
}

static void write_items(const view_column all[], const json_t *items, place usual, const screen *s,
                        buffer *out) {
    AUTO(table_free) table t = {0};
    view_column columns[MOST_COLUMNS + 2] = {0};
    for (const view_column *c = all; c->title; c++) {
        if (c == all + 1 && (!s->columns || s->columns >= 120) && has_several_clusters(items))
            columns[t.width++] = (view_column){.title = "CLUSTER", .field = "cluster", .cell = text};
        if (!s->columns || s->columns >= c->least_columns)
            columns[t.width++] = *c;
    }
    if ((!s->columns || s->columns >= 120) && has_places(items))
        columns[t.width++] = (view_column){.title = "PLACE", .cell = nearest_place};
    columns[0].title = text_or(usual.key_title, columns[0].title);
    for (size_t i = 0; i < t.width; i++)
        table_add(&t, (table_cell){.text = columns[i].title,
                                   .colour = BOLD,
                                   .right_aligned = columns[i].right_aligned});
    const json_t *item = NULL;
    size_t row = 0;
    json_array_foreach(items, row, item)
        for (size_t i = 0; i < t.width; i++) {
            table_cell cell = columns[i].cell(&(place){.memory = &t.memory,
                                                       .item = item,
                                                       .field = columns[i].field,
                                                       .now = usual.now,
                                                       .currency = usual.currency});
            cell.right_aligned = columns[i].right_aligned;
            table_add(&t, cell);
        }
    table_write(&t, s, out);
}

void view_write_demo_notice(const json_t *answer, const screen *s, buffer *out) {
    if (json_is_true(json_object_get(answer, "demo")))
        screen_add_line(s, YELLOW, DEMO_NOTICE, out);
}

static void write_view(const char *resource, const json_t *items, place usual, const screen *s, buffer *out) {
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        if (!text_equal(views[i].resource, resource))
            continue;
        if (json_array_size(items))
            write_items(views[i].columns, items, usual, s, out);
        else
            buffer_format(out, "%s\n", views[i].when_empty);
    }
}

void view_write_items(const char *resource, const json_t *items, double now, const screen *s, buffer *out) {
    write_view(resource, items, (place){.now = now}, s, out);
}

void view_write_priced(const char *resource, const json_t *items, const char *currency, const screen *s,
                       buffer *out) {
    write_view(resource, items, (place){.currency = currency}, s, out);
}

static const char *in_capitals(arena *a, const char *word) {
    char *copy = word ? (char *)arena_string(a, word) : NULL;
    for (char *c = copy; c && *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return copy;
}

void view_write(const char *resource, const json_t *list, double now, const screen *s, buffer *out) {
    const json_t *items = json_object_get(list, "items");
    AUTO_ARENA arena a = {0};
    const char *faults_by = text_equal(resource, "reliability") ? json_get_text(list, "by") : NULL;
    place usual = {
        .now = now, .currency = json_get_text(list, "currency"), .key_title = in_capitals(&a, faults_by)};
    view_write_demo_notice(list, s, out);
    bool has_fault_notes = text_equal(resource, "reliability") && fault_notes_exist(list);
    if (json_array_size(items) || !has_fault_notes)
        write_view(resource, items, usual, s, out);
    double left_out = json_get_number(list, "total").value - (double)json_array_size(items);
    if (left_out > 0)
        buffer_format(out, "and %.0f more\n", left_out);
    if (text_equal(resource, "nodes"))
        node_notes_write(items, s, out);
    if (has_fault_notes)
        fault_notes_write(list, out);
    if (faults_by)
        buffer_add_text(
            out, "Maintenance is left out, and so is a node that did not answer for under ten minutes.\n");
}
