#include "term/card.h"

#include <math.h>

#include "base/dates.h"
#include "base/text.h"
#include "model/money.h"
#include "term/format.h"
#include "term/outliers.h"
#include "term/sweep.h"
#include "term/views.h"

#define CHART_WIDTH 40
#define MOST_CHARTS 64

static void add_fact(table *t, const char *name, const char *value) {
    if (!value)
        return;
    table_add(t, (table_cell){.text = name, .colour = FAINT});
    table_add(t, (table_cell){.text = value});
}

static const char *joined(arena *a, const char *first, const char *between, const char *second) {
    return first && second ? arena_format(a, "%s%s%s", first, between, second) : first;
}

static void add_other_runs(table *t, const json_t *card) {
    arena *a = &t->memory;
    EACH_JSON(run, json_object_get(card, "runs")) {
        const char *id = json_get_text(run, "id");
        const char *state =
            json_is_true(json_object_get(run, "requeued")) ? "requeued" : json_get_text(run, "state");
        if (id && state && !text_equal(id, json_get_text(card, "id")))
            add_fact(t, arena_format(a, "Run %zu", run_at + 1), arena_format(a, "%s (%s)", id, state));
    }
}

static const char *place_of(arena *a, const json_t *card) {
    const char *name = json_get_text(card, "place");
    size_t own = json_array_size(json_object_get(card, "nodes"));
    if (json_get_number(card, "place_nodes").value == 1)
        return name;
    return name ? arena_format(a, "%s, on %zu of its %.0f nodes", name, own,
                               json_get_number(card, "place_nodes").value)
                : NULL;
}

static const char *limit_of(arena *a, const json_t *card) {
    maybe share = json_get_number(card, "limit_share");
    if (!json_get_text(card, "limit_summary"))
        return NULL;
    if (share.value < 0.025)
        return json_get_text(card, "limit");
    return arena_format(a, "%s, which costs about %.0f%% of its GPU time", json_get_text(card, "limit"),
                        5 * round(20 * share.value));
}

static void write_facts(const json_t *card, double now, const screen *s, buffer *out) {
    AUTO(table_free) table t = {.width = 2};
    arena *a = &t.memory;
    const char *currency = json_get_text(card, "currency");
    maybe start = json_get_number(card, "started_at"),
          end = maybe_or(json_get_number(card, "ended_at"), known(now));
    add_fact(&t, "Name", json_get_text(card, "name"));
    if (json_get_text(card, "sweep") && json_get_text(card, "alias"))
        add_fact(&t, "Id", json_get_text(card, "id"));
    add_fact(&t, "User", json_get_text(card, "user"));
    add_fact(&t, "Group", json_get_text(card, "group"));
    bool is_stale = json_is_true(json_object_get(card, "stale"));
    add_fact(&t, "State",
             joined(a, json_get_text(card, "state"), ": ",
                    is_stale ? "stale, so it may have ended" : json_get_text(card, "reason")));
    /* A job that ended well has the cause `none`, and its state has said that. */
    if (!text_equal(view_cause_of(card), "none"))
        add_fact(&t, "Cause", view_cause_of(card));
    add_other_runs(&t, card);
    add_fact(&t, "Waited", format_duration(a, json_get_number(card, "wait_seconds")));
    add_fact(&t, "Started",
             start.known ? joined(a, dates_format(a, start.value), ", for ",
                                  format_duration(a, known(end.value - start.value)))
                         : NULL);
    add_fact(
        &t, "GPUs",
        format_whole(a, maybe_or(json_get_number(card, "gpus_requested"), json_get_number(card, "most_gpus")),
                     ""));
    add_fact(&t, "Place", place_of(a, card));
    add_fact(&t, "GPU-hours", format_hours(a, json_get_number(card, "gpu_seconds")));
    add_fact(&t, "Utilization", format_percent(a, json_get_number(card, "mean_utilization")));
    add_fact(&t, "SM activity", format_percent(a, json_get_number(card, "mean_sm_activity")));
    add_fact(&t, "Tensor activity", format_percent(a, json_get_number(card, "mean_tensor_activity")));
    add_fact(&t, "Memory activity", format_percent(a, json_get_number(card, "mean_memory_activity")));
    add_fact(&t, "Limit", limit_of(a, card));
    add_fact(&t, "Busiest thread", format_percent(a, json_get_number(card, "mean_busiest_thread")));
    add_fact(&t, "Stalled on I/O", format_percent(a, json_get_number(card, "mean_io_stall")));
    add_fact(&t, "Stalled on CPU", format_percent(a, json_get_number(card, "mean_cpu_stall")));
    add_fact(&t, "Earlier runs", json_get_text(card, "comparison"));
    add_fact(&t, "Idle",
             joined(a, format_percent(a, json_get_number(card, "idle_share")),
                    " of the time; GPU-hours: ", format_hours(a, json_get_number(card, "idle_gpu_seconds"))));
    add_fact(&t, "Peak memory",
             joined(a, format_bytes(a, json_get_number(card, "peak_memory_bytes")), " of ",
                    format_bytes(a, json_get_number(card, "gpu_memory_bytes"))));
    add_fact(&t, "Energy", format_energy(a, json_get_number(card, "energy_joules")));
    add_fact(&t, "Cost",
             joined(a, money_spell(a, json_get_number(card, "cost"), currency), ", of which idle ",
                    money_spell(a, json_get_number(card, "idle_cost"), currency)));
    if (json_get_number(card, "cost").known &&
        maybe_above(json_get_number(card, "unpriced_gpu_seconds"), 1e-3))
        add_fact(&t, "With no price",
                 joined(a, format_hours(a, json_get_number(card, "unpriced_gpu_seconds")), " ",
                        "GPU-hours, which the cost leaves out"));
    table_write(&t, s, out);
}

static double part_of(const json_t *point, size_t which) {
    return json_number_value(json_array_get(point, which));
}

static int by_size(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* Readings may be further apart than the step. The median is not moved by a real gap. */
static double usual_spacing(const json_t *history) {
    AUTO_ARENA arena a = {0};
    ARRAY(double) gaps = {0};
    EACH_JSON(item, json_object_get(history, "items")) {
        const json_t *points = json_object_get(item, "points");
        for (size_t i = 1; i < json_array_size(points); i++)
            ARRAY_ADD(&a, gaps,
                      part_of(json_array_get(points, i), 0) - part_of(json_array_get(points, i - 1), 0));
    }
    ARRAY_SORT(gaps, by_size);
    return fmax(json_get_number(history, "step").value, gaps.count ? gaps.items[(gaps.count - 1) / 2] : 0);
}

static void add_chart(table *t, const json_t *history, size_t index, double spacing,
                      const json_t *peak_memory) {
    arena *a = &t->memory;
    const json_t *item = json_array_get(json_object_get(history, "items"), index),
                 *labels = json_object_get(item, "labels"), *point;
    double from = json_get_number(history, "from").value,
           seconds = fmax(1e-3, json_get_number(history, "to").value - from);
    size_t width = (size_t)fmax(1, fmin(CHART_WIDTH, seconds / fmax(1e-3, spacing) / 1.5)), i;
    mean columns[CHART_WIDTH] = {0}, all = {0};
    maybe values[CHART_WIDTH], peak = UNKNOWN;
    json_array_foreach(json_object_get(item, "points"), i, point) {
        mean_add(&columns[(size_t)fmax(
                     0, fmin((double)width - 1, (part_of(point, 0) - from) / seconds * (double)width))],
                 known(part_of(point, 1)), 1);
        mean_add(&all, known(part_of(point, 1)), 1);
    }
    json_array_foreach(
        json_object_get(json_array_get(json_object_get(peak_memory, "items"), index), "points"), i, point)
        peak = known(fmax(peak.value, part_of(point, 1)));
    for (i = 0; i < width; i++)
        values[i] = mean_of(columns[i]);
    table_add(t, (table_cell){.text = json_get_text(labels, "node")});
    table_add(t, (table_cell){.text = joined(a, format_whole(a, json_get_number(labels, "index"), ""), ":",
                                             format_whole(a, json_get_number(labels, "gpu_instance_id"), "")),
                              .right_aligned = true});
    table_add(t, (table_cell){.text = format_percent(a, mean_of(all)), .right_aligned = true});
    table_add(t, (table_cell){.text = format_bytes(a, peak), .right_aligned = true});
    table_add(t, (table_cell){.text = format_sparkline(a, values, width), .colour = BLUE});
}

void card_write(const json_t *card, const json_t *utilization, const json_t *peak_memory, double now,
                const screen *s, buffer *out) {
    static const char *const titles[] = {"NODE", "GPU", "MEAN", "PEAK MEMORY", "UTILIZATION OVER TIME"};
    AUTO(table_free) table t = {.width = COUNT_OF(titles)};
    size_t gpus = json_array_size(json_object_get(utilization, "items"));
    view_write_demo_notice(card, s, out);
    screen_add_line(s, BOLD, sweep_shown_id(&t.memory, card), out);
    outliers_write(card, s, out);
    write_facts(card, now, s, out);
    for (size_t i = 0; i < t.width; i++)
        table_add(&t, (table_cell){.text = titles[i], .colour = BOLD, .right_aligned = i > 0 && i < 4});
    double spacing = usual_spacing(utilization);
    for (size_t i = 0; i < gpus && i < MOST_CHARTS; i++)
        add_chart(&t, utilization, i, spacing, peak_memory);
    if (gpus) {
        buffer_add_char(out, '\n');
        table_write(&t, s, out);
    }
    if (gpus > MOST_CHARTS)
        buffer_format(out, "and %zu more\n", gpus - MOST_CHARTS);
    buffer_add_char(out, '\n');
    const char *verdict = json_get_text(card, "verdict");
    screen_add_line(s, BOLD, verdict, out);
    bool points_there = verdict && strstr(verdict, "`gpusight services");
    if (json_is_true(json_object_get(card, "serves")) && !points_there)
        screen_add_paragraph(s, FAINT,
                             ARENA_JOIN(&t.memory, "It serves a model: `gpusight services ",
                                        json_get_text(card, "id"), "` has its tokens and replicas."),
                             out);
}
