#include "term/capacity.h"

#include <math.h>

#include "base/dates.h"
#include "base/text.h"
#include "term/format.h"
#include "term/views.h"
#include "words/count_words.h"
#include "words/sizing_words.h"

#define CHART_WIDTH 72

static const char *count_of(arena *a, const json_t *row, const char *field) {
    maybe count = json_get_number(row, field);
    return count.known ? arena_format(a, "%.10g", round(10 * count.value) / 10) : NULL;
}

static void add_cells(table *t, const char *const texts[], colour shade) {
    for (size_t i = 0; i < t->width; i++)
        table_add(t, (table_cell){.text = texts[i], .colour = shade, .right_aligned = i > 0});
}

/* With gaps in the record, it is only a floor. */
static const char *needed_of(arena *a, const json_t *row) {
    const char *needed = count_of(a, row, "needed_gpus");
    return needed && json_get_number(row, "gap_seconds").value > 0 ? ARENA_JOIN(a, needed, "+") : needed;
}

static void add_model(table *t, const char *name, const json_t *row) {
    arena *a = &t->memory;
    add_cells(t,
              (const char *const[]){name, count_of(a, row, "gpus"), count_of(a, row, "in_service_gpus"),
                                    needed_of(a, row), count_of(a, row, "waiting_gpus"),
                                    count_of(a, row, "demand_mean_gpus"), count_of(a, row, "demand_p95_gpus"),
                                    count_of(a, row, "demand_peak_gpus"),
                                    format_duration(a, json_get_number(row, "wait_median_seconds")),
                                    format_duration(a, json_get_number(row, "wait_p95_seconds")),
                                    count_of(a, row, "stranded_gpus")},
              PLAIN);
}

static void write_models(const json_t *answer, const screen *s, buffer *out) {
    static const char *const titles[] = {"MODEL", "GPUS", "IN SERVICE", "NEEDED",   "WAITING", "DEMAND",
                                         "95%",   "PEAK", "WAIT",       "WAIT 95%", "STRANDED"};
    AUTO(table_free) table t = {.width = COUNT_OF(titles)};
    add_cells(&t, titles, BOLD);
    EACH_JSON(row, json_object_get(answer, "items"))
        add_model(&t, json_get_text(row, "model"), row);
    if (json_get_number(answer, "total").value > 1)
        add_model(&t, "the whole fleet", json_object_get(answer, "totals"));
    table_write(&t, s, out);
}

static void write_trend(const json_t *answer, const json_t *row, const screen *s, buffer *out) {
    AUTO_ARENA arena a = {0};
    const json_t *points = json_object_get(row, "points");
    double step = json_get_number(answer, "step").value,
           first = json_get_number(json_array_get(points, 0), "at").value,
           steps = ceil((json_get_number(answer, "to").value - first) / step),
           full = fmax(
               1, fmax(json_get_number(row, "demand_peak_gpus").value, json_get_number(row, "gpus").value));
    size_t width = (size_t)fmax(1, fmin(CHART_WIDTH, steps));
    maybe highest[CHART_WIDTH] = {0};
    EACH_JSON(point, points) {
        maybe *column =
            &highest[(size_t)fmin((double)width - 1, (json_get_number(point, "at").value - first) / step *
                                                         (double)width / fmax(1, steps))];
        *column = known(fmax(column->value, json_get_number(point, "peak").value / full));
    }
    screen_add_line(
        s, BOLD,
        arena_format(&a, "Demand over time; a full bar is %s", count_with(&a, round(10 * full) / 10, "GPU")),
        out);
    screen_add_line(s, BLUE, format_sparkline(&a, highest, width), out);
}

static void write_week(const json_t *row, const screen *s, buffer *out) {
    static const char *const days[] = {"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
    AUTO_ARENA arena a = {0};
    double gpus = fmax(1, json_get_number(row, "gpus").value);
    screen_add_line(s, BOLD, "Mean demand by hour; a full bar is every GPU", out);
    screen_add_line(s, FAINT, "    0h          6h          12h         18h", out);
    for (size_t day = 0; day < COUNT_OF(days); day++) {
        maybe halves[48];
        for (size_t i = 0; i < COUNT_OF(halves); i++) {
            const json_t *demand = json_array_get(json_object_get(row, "week"), day * 24 + i / 2);
            halves[i] = (maybe){json_number_value(demand) / gpus, json_is_number(demand)};
        }
        screen_add_line(s, PLAIN,
                        arena_format(&a, "%s %s", days[day], format_sparkline(&a, halves, COUNT_OF(halves))),
                        out);
    }
}

static void write_waits(const json_t *waits, const screen *s, buffer *out) {
    static const char *const titles[] = {"WAITS BY", "JOBS", "MEDIAN", "95%", "LONGEST"};
    AUTO(table_free) table t = {.width = COUNT_OF(titles)};
    arena *a = &t.memory;
    add_cells(&t, titles, BOLD);
    EACH_JSON(w, waits)
        add_cells(&t,
                  (const char *const[]){
                      arena_format(a, "%s %s", json_get_text(w, "by"), json_get_text(w, "key")),
                      count_of(a, w, "jobs"), format_duration(a, json_get_number(w, "median_seconds")),
                      format_duration(a, json_get_number(w, "p95_seconds")),
                      format_duration(a, json_get_number(w, "longest_seconds"))},
                  PLAIN);
    buffer_add_char(out, '\n');
    table_write(&t, s, out);
}

void capacity_write(const json_t *answer, const screen *s, buffer *out) {
    AUTO_ARENA arena a = {0};
    const json_t *items = json_object_get(answer, "items"), *row = json_array_size(items) == 1
                                                                       ? json_array_get(items, 0)
                                                                       : json_object_get(answer, "totals");
    view_write_demo_notice(answer, s, out);
    if (!json_array_size(items)) {
        buffer_add_text(out, "No such GPU is on record in this period.\n");
        return;
    }
    screen_add_line(s, FAINT,
                    arena_format(&a, "%s to %s. Demand is the GPUs held and waited for.",
                                 dates_format(&a, json_get_number(answer, "from").value),
                                 dates_format(&a, json_get_number(answer, "to").value)),
                    out);
    screen_add_line(
        s, FAINT,
        arena_format(
            &a, "NEEDED would have started %d%% of jobs within %s. WAITING is the GPUs waited for now.",
            SIZING_PERCENT, sizing_spell_limit(&a, json_get_number(row, "wait_limit_seconds").value)),
        out);
    write_models(answer, s, out);
    buffer_add_char(out, '\n');
    EACH_JSON(verdict, json_object_get(row, "verdicts"))
        screen_add_line(s, PLAIN, json_string_value(verdict), out);
    EACH_JSON(node, json_object_get(row, "stranded_nodes"))
        screen_add_line(s, YELLOW,
                        arena_format(&a, "Stranded on %s: %s; %s.", json_get_text(node, "node"),
                                     count_of(&a, node, "gpus"), json_get_text(node, "why")),
                        out);
    if (json_array_size(json_object_get(row, "points"))) {
        buffer_add_char(out, '\n');
        write_trend(answer, row, s, out);
        buffer_add_char(out, '\n');
        write_week(row, s, out);
    }
    if (json_array_size(json_object_get(row, "waits")))
        write_waits(json_object_get(row, "waits"), s, out);
}
