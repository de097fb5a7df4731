#include "api/statement_html.h"

#include <math.h>

#include "api/html.h"
#include "base/map.h"
#include "base/text.h"
#include "words/credit_words.h"
#include "words/reconciliation_words.h"
#include "words/statement_words.h"

#define MOST_JOBS_OF_A_USER 10
#define MOST_WASTEFUL 5
#define CHART_WIDTH 700
#define CHART_HEIGHT 170
#define HALF_A_LABEL 34

#define STYLE                                                                                                \
    "body{max-width:50em;margin:2em auto;padding:0 1em;color:#151a24;background:#fff;font:14px/1.5 "         \
    "system-ui,sans-serif;overflow-wrap:anywhere}"                                                           \
    "h1{margin:0;font-size:22px}h2{margin:1.6em 0 .4em;font-size:16px;break-after:avoid}p{margin:.3em "      \
    "0}.quiet,th{color:#586276}"                                                                             \
    ".total{margin-top:.5em;font-size:32px;font-weight:650}table{width:100%;border-collapse:collapse;font-"  \
    "variant-numeric:tabular-nums}"                                                                          \
    "th,td{min-width:5em;padding:4px 0 4px 12px;border-bottom:1px solid "                                    \
    "#e2e6ed;text-align:right;white-space:nowrap}th{font-size:12px}"                                         \
    "tr>:first-child{width:100%;padding-left:0;text-align:left;white-space:normal}.job>:first-child{"        \
    "padding-left:1.5em}.sum{font-weight:600}"                                                               \
    "tr,li,svg{break-inside:avoid}svg{width:100%}svg "                                                       \
    "text{fill:#586276;font-size:11px}li{margin-bottom:.4em}ol{padding-left:1.4em}"                          \
    ".key{margin-right:1em;font-size:12px}"

/* The last is for all the smaller groups together. */
static const char *const colours[] = {"#2b7fd4", "#e69f00", "#009e73", "#cc79a7",
                                      "#56b4e9", "#d55e00", "#8f7ee6", "#8c96a8"};

typedef struct {
    const json_t *statement, *groups;
    buffer *out;
    arena memory;
    bool has_adjustments, has_unpriced;
} page;

static const char *escaped(page *p, const char *text) {
    return html_escape(&p->memory, text);
}

static const char *money_of(page *p, const json_t *line, const char *field) {
    return escaped(p, statement_money(&p->memory, p->statement, json_get_number(line, field)));
}

static const char *hours_of(page *p, const json_t *line, const char *field) {
    return statement_hours(&p->memory, json_get_number(line, field));
}

static void write_paragraph(page *p, const char *style, const char *text) {
    if (text)
        buffer_format(p->out, "<p class=\"%s\">%s</p>\n", style, escaped(p, text));
}

static void write_electricity(page *p) {
    const json_t *used = json_object_get(p->statement, "electricity");
    maybe cost = json_get_number(used, "cost"), kilograms = json_get_number(used, "co2_kilograms");
    if (cost.known || kilograms.known)
        buffer_format(p->out, "<p>Electricity: %.1f kWh%s%s%s. That covers %s.</p>\n",
                      json_get_number(used, "energy_joules").value / 3.6e6, cost.known ? ", " : "",
                      cost.known ? money_of(p, used, "cost") : "",
                      kilograms.known ? arena_format(&p->memory, ", %.1f kg of CO2", kilograms.value) : "",
                      json_get_text(used, "covers"));
}

static void write_lead(page *p) {
    arena *a = &p->memory;
    const char *month = statement_name(a, p->statement), *only = json_get_text(p->statement, "only"),
               *issuer = json_get_text(p->statement, "issuer"),
               *title = escaped(p, arena_format(a, "GPU %s%s%s%s", month ? "statement for " : "report",
                                                text_or(month, ""), only ? ": " : "", text_or(only, "")));
    buffer_format(p->out,
                  "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" "
                  "content=\"width=device-width\">\n"
                  "<title>%s</title><style>%s</style></head><body>\n<h1>%s</h1>\n",
                  title, STYLE, title);
    write_paragraph(p, "quiet", issuer);
    write_paragraph(p, "sum",
                    json_is_true(json_object_get(p->statement, "demo"))
                        ? "Simulated demo fleet: these are not real GPUs."
                        : NULL);
    write_paragraph(p, "quiet", statement_status(a, p->statement));
    write_paragraph(p, "sum", statement_limit(a, p->statement));
    write_paragraph(p, "total", statement_money(a, p->statement, json_get_number(p->statement, "total")));
    write_paragraph(p, "sum", statement_change(a, p->statement));
    string_array remarks = statement_remarks(a, p->statement);
    EACH(remark, remarks)
        write_paragraph(p, "remark", *remark);
    write_electricity(p);
}

static void write_reconciliation(page *p) {
    reconciliation_rows rows =
        reconciliation_spell(&p->memory, json_object_get(p->statement, "reconciliation"));
    if (!rows.count)
        return;
    buffer_add_text(p->out, "<h2>From cost to statement</h2>\n<table>\n");
    EACH(row, rows)
        buffer_format(p->out, "<tr><td>%s<td>%s</tr>\n", escaped(p, row->title), escaped(p, row->amount));
    buffer_add_text(p->out, "</table>\n");
}

static double on_day(const json_t *group, const char *field, size_t day) {
    return fmax(0, json_number_value(json_array_get(json_object_get(group, field), day)));
}

static void write_legend(page *p) {
    buffer_add_text(p->out, "<p>");
    for (size_t i = 0; i < json_array_size(p->groups) && i < COUNT_OF(colours); i++)
        buffer_format(p->out, "<span class=\"key\"><span style=\"color:%s\">&#9632;</span>&nbsp;%s</span> ",
                      colours[i],
                      i + 1 == COUNT_OF(colours) && json_array_size(p->groups) > i + 1
                          ? "the others"
                          : escaped(p, json_get_text(json_array_get(p->groups, i), "group")));
    buffer_add_text(p->out, "</p>\n");
}

static void write_chart(page *p) {
    const json_t *days = json_object_get(p->statement, "days");
    bool is_priced = maybe_above(statement_sum(p->statement, "cost"), 0);
    const char *field = is_priced ? "daily_cost" : "daily_gpu_hours";
    double highest = 0, width = (double)CHART_WIDTH / fmax(1, (double)json_array_size(days));
    double(*stacks)[COUNT_OF(colours) + 1] =
        arena_alloc(&p->memory, (json_array_size(days) + 1) * sizeof *stacks);
    for (size_t day = 0; day < json_array_size(days); day++)
        EACH_JSON(group, p->groups) {
            stacks[day][group_at < COUNT_OF(colours) ? group_at : COUNT_OF(colours) - 1] +=
                on_day(group, field, day);
            stacks[day][COUNT_OF(colours)] += on_day(group, field, day);
            highest = fmax(highest, stacks[day][COUNT_OF(colours)]);
        }
    if (highest == 0)
        return;
    const char *title = is_priced ? "Cost by day" : "GPU-hours by day";
    /* A month that an earlier release closed keeps the page that it had. */
    int margin = json_object_get(p->statement, "complete") ? HALF_A_LABEL : 0;
    buffer_format(p->out,
                  "<h2>%s</h2>\n<svg viewBox=\"%d -16 %d %d\" role=\"img\" aria-label=\"%s\"><text "
                  "y=\"-5\">%s</text><path d=\"M0 0H%dM0 %dH%d\" stroke=\"#e2e6ed\"/>\n",
                  title, -margin, CHART_WIDTH + 2 * margin, CHART_HEIGHT + 34, title,
                  is_priced ? escaped(p, statement_money(&p->memory, p->statement, known(highest)))
                            : statement_hours(&p->memory, known(highest)),
                  CHART_WIDTH, CHART_HEIGHT, CHART_WIDTH);
    size_t days_to_a_label = (size_t)ceil(90 / width);
    EACH_JSON(day, days) {
        double top = CHART_HEIGHT, left = width * (double)day_at;
        for (size_t i = 0; i < COUNT_OF(colours); i++) {
            double height = stacks[day_at][i] / highest * CHART_HEIGHT;
            top -= height;
            if (height > 0)
                buffer_format(p->out,
                              "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\"/>",
                              left, top, 0.85 * width, height, colours[i]);
        }
        if (day_at % days_to_a_label != 0)
            continue;
        double middle = left + 0.85 * width / 2;
        if (margin)
            buffer_format(p->out,
                          "<path d=\"M%.1f %dv4\" stroke=\"#586276\"/>"
                          "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
                          middle, CHART_HEIGHT, middle, CHART_HEIGHT + 15,
                          escaped(p, json_string_value(day)));
        else if (left < CHART_WIDTH - 70)
            buffer_format(p->out, "<text x=\"%.1f\" y=\"%d\">%s</text>\n", left, CHART_HEIGHT + 14,
                          escaped(p, json_string_value(day)));
    }
    buffer_add_text(p->out, "</svg>\n");
    write_legend(p);
}

/* One user's runs of one name. */
typedef struct {
    const char *owner, *name;
    const json_t *first_run;
    double runs, idle_hours, read_hours;
    maybe idle_cost;
} waste;

typedef ARRAY(waste *) waste_list;

static int most_wasteful_first(const void *a, const void *b) {
    const waste *first = *(waste *const *)a, *second = *(waste *const *)b;
    int order = COMPARE(second->idle_cost.value, first->idle_cost.value);
    order = order ? order : COMPARE(second->idle_hours, first->idle_hours);
    return order
               ? order
               : text_compare(json_get_text(first->first_run, "id"), json_get_text(second->first_run, "id"));
}

static void gather_waste(page *p, const char *owner, const json_t *jobs, waste_list *all) {
    AUTO_MAP map by_name = {0};
    EACH_JSON(job, jobs) {
        const char *name = text_or(json_get_text(job, "name"), json_get_text(job, "id"));
        waste *own = map_get(&by_name, span_of(name));
        if (!maybe_above(json_get_number(job, "idle_gpu_hours"), 0))
            continue;
        if (!own) {
            own = ARENA_NEW(&p->memory, waste);
            *own = (waste){.owner = owner, .name = name, .first_run = job};
            map_put(&by_name, span_of(name), own);
            ARRAY_ADD(&p->memory, *all, own);
        }
        own->runs++;
        own->idle_hours += json_get_number(job, "idle_gpu_hours").value;
        own->read_hours +=
            json_get_number(job, "gpu_hours").value - json_get_number(job, "unobserved_gpu_hours").value;
        maybe_add(&own->idle_cost, json_get_number(job, "idle_cost"));
    }
}

static void write_waste(page *p) {
    arena *a = &p->memory;
    waste_list all = {0};
    EACH_JSON(group, p->groups)
        EACH_JSON(user, json_object_get(group, "users"))
            gather_waste(p,
                         text_equal(json_get_text(user, "user"), "(no user)") ? json_get_text(group, "group")
                                                                              : json_get_text(user, "user"),
                         json_object_get(user, "jobs"), &all);
    ARRAY_SORT(all, most_wasteful_first);
    buffer_format(p->out, "<h2>The largest waste</h2>\n%s",
                  all.count ? "<ol>\n" : "<p>No job was seen to hold a GPU idle.</p>\n");
    for (size_t i = 0; i < all.count && i < MOST_WASTEFUL; i++) {
        const waste *each = all.items[i];
        double part = fmin(1, each->idle_hours / fmax(1e-9, each->read_hours));
        buffer_format(p->out,
                      "<li><b>%s</b>, of %s: idle for %s GPU-hours (%s), %.0f%% of the time.<br>%s</li>\n",
                      escaped(p, each->runs > 1 ? arena_format(a, "%s (%.0f runs)", each->name, each->runs)
                                                : statement_job_title(a, each->first_run)),
                      escaped(p, each->owner), statement_hours(a, known(each->idle_hours)),
                      escaped(p, statement_money(a, p->statement, each->idle_cost)), 100 * part,
                      part > 0.9   ? "It hardly used its GPUs: release them, or run it without any."
                      : part > 0.2 ? "Request fewer GPUs, or prepare its data before it takes them."
                                   : "That is little for its size; check its start and its pauses first.");
    }
    buffer_add_text(p->out, all.count ? "</ol>\n" : "");
}

static void begin_table(page *p, const char *title, const char *subject, bool compares) {
    buffer_format(p->out, "<h2>%s</h2>\n<table><tr><th>%s<th>GPU-hours<th>Idle%s%s%s<th>Amount</tr>\n",
                  escaped(p, title), subject, p->has_unpriced ? "<th>With no price" : "",
                  compares ? "<th>Before" : "", p->has_adjustments ? "<th>Adjustment" : "");
}

static void write_line(page *p, const char *style, const char *title, const json_t *line, bool compares) {
    bool is_read =
        json_get_number(line, "gpu_hours").value - json_get_number(line, "unobserved_gpu_hours").value > 1e-6;
    buffer_format(p->out, "<tr class=\"%s\"><td>%s<td>%s<td>%s", style, escaped(p, title),
                  hours_of(p, line, "gpu_hours"), is_read ? hours_of(p, line, "idle_gpu_hours") : "&ndash;");
    if (p->has_unpriced)
        buffer_format(p->out, "<td>%s", hours_of(p, line, "unpriced_gpu_hours"));
    if (compares)
        buffer_format(p->out, "<td>%s", money_of(p, line, "previous_amount"));
    if (p->has_adjustments)
        buffer_format(p->out, "<td>%s", escaped(p, credit_money_of_line(&p->memory, p->statement, line)));
    buffer_format(p->out, "<td>%s</tr>\n", money_of(p, line, "amount"));
}

static void write_adjustments(page *p) {
    arena *a = &p->memory;
    AUTO_BUFFER buffer rows = {0};
    EACH_JSON(group, p->groups)
        EACH_JSON(cause, json_object_get(group, "adjustments"))
            buffer_format(&rows, "<tr><td>%s<td>%s<td>%s<td>%s</tr>\n", escaped(p, credit_cause(a, cause)),
                          escaped(p, json_get_text(group, "group")),
                          escaped(p, json_get_text(cause, "month")),
                          escaped(p, credit_adjustment_money(a, p->statement, cause)));
    if (rows.size)
        buffer_format(
            p->out, "<h2>Adjustments</h2>\n<table><tr><th>Cause<th>Group<th>For<th>Amount</tr>\n%s</table>\n",
            buffer_text(&rows));
}

static void write_group(page *p, const json_t *group) {
    begin_table(p, json_get_text(group, "group"), "User, and jobs", false);
    EACH_JSON(user, json_object_get(group, "users")) {
        const json_t *jobs = json_object_get(user, "jobs");
        write_line(p, "sum", json_get_text(user, "user"), user, false);
        for (size_t i = 0; i < json_array_size(jobs) && i < MOST_JOBS_OF_A_USER; i++)
            write_line(p, "job", statement_job_title(&p->memory, json_array_get(jobs, i)),
                       json_array_get(jobs, i), false);
        AUTO_JSON json_t *rest = statement_sum_from(jobs, MOST_JOBS_OF_A_USER);
        if (rest)
            write_line(p, "job quiet", json_get_text(rest, "id"), rest, false);
    }
    buffer_add_text(p->out, "</table>\n");
}

void statement_write_html(const json_t *statement, buffer *out) {
    page p = {.statement = statement,
              .groups = json_object_get(statement, "items"),
              .out = out,
              .has_adjustments = json_get_number(statement, "adjustments_from").known,
              .has_unpriced = maybe_above(statement_sum(statement, "unpriced_gpu_hours"), 0)};
    bool compares = json_get_number(statement, "previous_total").known;
    write_lead(&p);
    write_reconciliation(&p);
    if (json_array_size(p.groups)) {
        write_chart(&p);
        if (!json_get_number(p.statement, "jobs_left_out_past").known)
            write_waste(&p);
        begin_table(&p, "By group", "Group", compares);
        EACH_JSON(group, p.groups)
            write_line(&p, "group", json_get_text(group, "group"), group, compares);
        buffer_add_text(out, "</table>\n");
        write_adjustments(&p);
    } else {
        write_paragraph(&p, "remark", statement_nothing(&p.memory, statement, "period"));
    }
    EACH_JSON(group, p.groups)
        if (json_object_get(group, "users"))
            write_group(&p, group);
    buffer_add_text(out, "</body></html>\n");
    arena_free(&p.memory);
}
