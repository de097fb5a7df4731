#include "term/service_card.h"

#include <math.h>

#include "base/dates.h"
#include "base/text.h"
#include "base/text_list.h"
#include "model/money.h"
#include "term/format.h"
#include "term/views.h"

#define CHART_WIDTH 42
#define HOURS_A_DAY 24
#define HOUR_ROW_WIDTH 72

typedef const char *speller(arena *a, maybe number);

typedef struct {
    const char *before, *figure, *after;
} phrase;

/* A phrase whose figure is unknown is left out, and a line with none is a dash. */
static void add_phrases(table *t, const char *name, const phrase phrases[], size_t count) {
    AUTO_BUFFER buffer line = {0};
    for (const phrase *p = phrases; p < phrases + count; p++)
        if (p->figure)
            buffer_format(&line, "%s%s%s%s", line.size ? ", " : "", text_or(p->before, ""), p->figure,
                          text_or(p->after, ""));
    table_add(t, (table_cell){.text = name, .colour = FAINT});
    table_add(t, (table_cell){.text = arena_text(&t->memory, buffer_span(&line))});
}

#define ADD_FACT(t, name, ...)                                                                               \
    add_phrases(t, name, (const phrase[]){__VA_ARGS__}, COUNT_OF(((const phrase[]){__VA_ARGS__})))

static const char *spelt(table *t, const json_t *service, const char *field, speller *spell) {
    return spell(&t->memory, json_get_number(service, field));
}

/* The part of its GPU time on which the cost of a token rests, unless that is nearly all. */
static const char *part_counted(arena *a, const json_t *service) {
    maybe counted = json_get_number(service, "counted_gpu_seconds");
    double held = json_get_number(service, "gpu_seconds").value;
    return counted.known && counted.value < 0.99 * held ? format_percent(a, known(counted.value / held))
                                                        : NULL;
}

static void add_costs(table *t, const json_t *service) {
    arena *a = &t->memory;
    const char *currency = json_get_text(service, "currency");
    const char *requests = spelt(t, service, "requests", format_count);
    ADD_FACT(t, "Tokens",
             {.figure = spelt(t, service, "generated_tokens", format_count), .after = " generated"},
             {.figure = spelt(t, service, "prompt_tokens", format_count), .after = " in prompts"},
             {.figure = requests, .after = text_equal(requests, "1") ? " request" : " requests"});
    ADD_FACT(t, "Cost", {.figure = money_spell(a, json_get_number(service, "cost"), currency)},
             {.figure = spelt(t, service, "gpu_seconds", format_hours), .after = " GPU-hours"});
    ADD_FACT(t, "A million",
             {.figure = money_spell_rate(a, json_get_number(service, "cost_per_million_tokens"), currency)},
             {.figure = spelt(t, service, "joules_per_token", format_count), .after = " J a token"},
             {.before = "counted for ", .figure = part_counted(a, service), .after = " of the time"});
}

static void add_load(table *t, const json_t *service) {
    ADD_FACT(
        t, "First token",
        {.before = "half within ", .figure = spelt(t, service, "first_token_p50_seconds", format_latency)},
        {.before = "95% within ", .figure = spelt(t, service, "first_token_p95_seconds", format_latency)});
    ADD_FACT(t, "Queue", {.figure = spelt(t, service, "requests_waiting", format_count), .after = " now"},
             {.figure = spelt(t, service, "mean_requests_waiting", format_count), .after = " on average"},
             {.figure = spelt(t, service, "most_requests_waiting", format_count), .after = " at most"});
    const char *cache = spelt(t, service, "kv_cache_usage", format_percent);
    const char *fullest = spelt(t, service, "fullest_kv_cache_usage", format_percent);
    const char *now = text_equal(cache, fullest) || !fullest
                          ? " now"
                          : ARENA_JOIN(&t->memory, " now (", fullest, " in its fullest replica)");
    ADD_FACT(t, "KV cache", {.figure = cache, .after = now},
             {.figure = spelt(t, service, "mean_kv_cache_usage", format_percent), .after = " on average"},
             {.figure = spelt(t, service, "most_kv_cache_usage", format_percent), .after = " at most"},
             {.figure = spelt(t, service, "preemptions", format_count), .after = " preemptions"});
}

static void write_facts(const json_t *service, const screen *s, buffer *out) {
    AUTO(table_free) table t = {.width = 2};
    arena *a = &t.memory;
    bool is_running = json_is_true(json_object_get(service, "running"));
    ADD_FACT(&t, "Model", {.figure = json_get_text(service, "model")},
             {.before = "served by ", .figure = json_get_text(service, "engine")});
    EACH_JSON(other, json_object_get(service, "models"))
        if (json_is_string(other) && !text_equal(json_string_value(other), json_get_text(service, "model")))
            ADD_FACT(&t, "Also serves", {.figure = json_string_value(other), .after = " (see --model)"});
    ADD_FACT(&t, "Owner", {.figure = json_get_text(service, "user")},
             {.before = "group ", .figure = json_get_text(service, "group")});
    ADD_FACT(&t, is_running ? "GPUs" : "Its last GPUs", {.figure = spelt(&t, service, "gpus", format_count)},
             {.figure = arena_text(a, span_of(text_list(a, json_get_texts(a, service, "gpu_models"), 2)))});
    ADD_FACT(&t, "Period",
             {.figure = ARENA_JOIN(a, dates_format(a, json_get_number(service, "from").value), " to ",
                                   dates_format(a, json_get_number(service, "to").value))});
    add_costs(&t, service);
    add_load(&t, service);
    table_write(&t, s, out);
}

static double first_hour_at(const json_t *service) {
    return json_get_number(json_array_get(json_object_get(service, "hours"), 0), "at").value;
}

/* The sum of an hour that the period cuts would look like a fall. */
static maybe figure_of(const json_t *service, const json_t *hour, const char *field) {
    double at = json_get_number(hour, "at").value;
    bool is_cut =
        at < json_get_number(service, "from").value || at + 3600 > json_get_number(service, "to").value;
    return is_cut && text_equal(field, "generated_tokens") ? UNKNOWN : json_get_number(hour, field);
}

/* A bar is the mean of its hours. One that has none on record is blank. */
static void add_chart(table *t, const json_t *service, const char *title, const char *field, speller *spell) {
    double first = floor(first_hour_at(service) / 3600);
    double hours = fmax(1, ceil(json_get_number(service, "to").value / 3600) - first);
    size_t width = (size_t)fmin(CHART_WIDTH, hours);
    mean bars[CHART_WIDTH] = {0};
    maybe heights[CHART_WIDTH] = {0}, highest = UNKNOWN;
    EACH_JSON(hour, json_object_get(service, "hours")) {
        double place = (json_get_number(hour, "at").value / 3600 - first) * (double)width / hours;
        mean_add(&bars[(size_t)fmax(0, fmin((double)width - 1, place))], figure_of(service, hour, field), 1);
    }
    for (size_t i = 0; i < width; i++) {
        heights[i] = mean_of(bars[i]);
        if (heights[i].known)
            highest = known(fmax(highest.value, heights[i].value));
    }
    if (!highest.known || width < 2)
        return;
    for (size_t i = 0; i < width && highest.value > 0; i++)
        heights[i].value /= highest.value;
    table_add(t, (table_cell){.text = title, .colour = FAINT});
    table_add(t, (table_cell){.text = ARENA_JOIN(&t->memory, "0 to ", spell(&t->memory, highest))});
    table_add(t, (table_cell){.text = format_sparkline(&t->memory, heights, width), .colour = BLUE});
}

static void write_charts(const json_t *service, const screen *s, buffer *out) {
    AUTO(table_free) table t = {.width = 3};
    add_chart(&t, service, "Tokens an hour", "generated_tokens", format_count);
    add_chart(&t, service, "First token, 95%", "first_token_p95_seconds", format_latency);
    add_chart(&t, service, "Mean queue", "requests_waiting", format_count);
    add_chart(&t, service, "Mean KV cache", "kv_cache_usage", format_percent);
    if (!t.cells.count)
        return;
    buffer_add_char(out, '\n');
    screen_add_line(
        s, BOLD, ARENA_JOIN(&t.memory, "From ", dates_format(&t.memory, first_hour_at(service)), " on"), out);
    table_write(&t, s, out);
}

/* Replicas mostly fail alike, so each cause is told once. */
static void write_replicas(const json_t *service, const screen *s, buffer *out) {
    AUTO_ARENA arena a = {0};
    const json_t *replicas = json_object_get(service, "replica_list");
    string_array told = {0};
    buffer_add_char(out, '\n');
    view_write_items("replicas", replicas, 0, s, out);
    EACH_JSON(replica, replicas) {
        const char *why = json_get_text(replica, "error");
        if (!why || text_is_among(told, why))
            continue;
        ARRAY_ADD(&a, told, why);
        screen_add_paragraph(
            s, YELLOW,
            arena_format(&a, "%s is not read: %s", text_or(json_get_text(replica, "name"), "-"), why), out);
    }
}

static void write_day(const json_t *by_hour, const screen *s, buffer *out) {
    static const struct {
        const char *title, *field;
        colour colour;
    } rows[] = {{.title = "Hour", .field = "hour", .colour = FAINT},
                {.title = "Had", .field = "replicas"},
                {.title = "Needed", .field = "replicas_needed", .colour = BLUE}};
    AUTO_ARENA arena a = {0};
    size_t across = HOURS_A_DAY;
    EACH_JSON(hour, by_hour)
        if (fmax(json_get_number(hour, "replicas").value, json_get_number(hour, "replicas_needed").value) >
            99)
            across = HOURS_A_DAY / 2;
    for (size_t first = 0; first < json_array_size(by_hour); first += across)
        for (size_t row = 0; row < COUNT_OF(rows); row++) {
            AUTO_BUFFER buffer line = {0};
            buffer_format(&line, "%-6s", rows[row].title);
            for (size_t i = first; i < first + across; i++) {
                maybe count = json_get_number(json_array_get(by_hour, i), rows[row].field);
                buffer_format(&line, "%*s", (int)(HOUR_ROW_WIDTH / across),
                              text_or(format_whole(&a, count, ""), "-"));
            }
            screen_add_line(s, rows[row].colour, buffer_text(&line), out);
        }
}

void service_card_write(const json_t *service, const screen *s, buffer *out) {
    const char *sizing = json_get_text(service, "replicas_summary");
    const char *cost_note = json_get_text(service, "cost_note");
    view_write_demo_notice(service, s, out);
    screen_add_line(s, BOLD, json_get_text(service, "workload"), out);
    write_facts(service, s, out);
    if (cost_note)
        screen_add_paragraph(s, YELLOW, cost_note, out);
    write_charts(service, s, out);
    write_replicas(service, s, out);
    if (!sizing)
        return;
    buffer_add_char(out, '\n');
    write_day(json_object_get(service, "replicas_by_hour"), s, out);
    screen_add_paragraph(s, BOLD, sizing, out);
}
