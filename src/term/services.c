#include "term/services.h"

#include "base/dates.h"
#include "base/text.h"
#include "term/views.h"

#define MOST_ERRORS 5

static const char how_they_are_found[] =
    "With --kube, a GPU pod is found by its command, port or annotations. Under Slurm and on plain hosts, "
    "`gpusight agent` finds a GPU process by its command line. Name any other to the hub:";

static void write_none(const screen *s, buffer *out) {
    screen_add_paragraph(s, PLAIN, "No inference server that you may see was found in this period.", out);
    buffer_add_char(out, '\n');
    screen_add_paragraph(s, PLAIN, how_they_are_found, out);
    buffer_add_text(out, "\n  --inference WORKLOAD=http://HOST:8000/metrics\n");
}

static bool has_bound(const json_t *items, const char *bound) {
    EACH_JSON(item, items)
        if (text_equal(json_get_text(item, "replicas_needed_bound"), bound))
            return true;
    return false;
}

static void write_errors(const json_t *items, const screen *s, buffer *out) {
    AUTO_ARENA arena a = {0};
    size_t count = 0;
    EACH_JSON(item, items) {
        const char *why = json_get_text(item, "error");
        const char *name = text_or(json_get_text(item, "name"), json_get_text(item, "workload"));
        if (why && ++count <= MOST_ERRORS)
            screen_add_paragraph(s, YELLOW, arena_format(&a, "Not read, of %s: %s", text_or(name, "-"), why),
                                 out);
    }
    if (count > MOST_ERRORS)
        screen_add_line(s, YELLOW,
                        arena_format(&a, "%zu more %s a replica that is not read.", count - MOST_ERRORS,
                                     count - MOST_ERRORS == 1 ? "has" : "have"),
                        out);
}

static void write_cost_notes(const json_t *items, const screen *s, buffer *out) {
    AUTO_ARENA arena a = {0};
    EACH_JSON(item, items) {
        const char *note = json_get_text(item, "cost_note");
        const char *name = text_or(json_get_text(item, "name"), json_get_text(item, "workload"));
        if (note)
            screen_add_paragraph(s, YELLOW, arena_format(&a, "%s: %s", text_or(name, "-"), note), out);
    }
}

void services_write(const json_t *list, const screen *s, buffer *out) {
    AUTO_ARENA arena a = {0};
    const json_t *items = json_object_get(list, "items");
    view_write_demo_notice(list, s, out);
    if (!json_array_size(items)) {
        write_none(s, out);
        return;
    }
    screen_add_line(s, FAINT,
                    arena_format(&a, "%s to %s. Replicas and queue are current values.",
                                 dates_format(&a, json_get_number(list, "from").value),
                                 dates_format(&a, json_get_number(list, "to").value)),
                    out);
    view_write_priced("services", items, json_get_text(list, "currency"), s, out);
    write_errors(items, s, out);
    write_cost_notes(items, s, out);
    buffer_add_char(out, '\n');
    screen_add_paragraph(
        s, FAINT,
        ARENA_JOIN(&a,
                   "TOKENS were generated, and PER 1M is the cost of a million. 95% of first tokens came "
                   "within FIRST. NEED is the replicas for the busiest time",
                   has_bound(items, "upper") ? "; ≤ is at most, as none was seen near its limit" : "",
                   has_bound(items, "lower") ? "; ≥ is at least, as requests queued" : "",
                   ". `gpusight services NAME` shows one in full."),
        out);
}

void services_write_prices(const json_t *prices, const char *model, const screen *s, buffer *out) {
    AUTO_ARENA arena a = {0};
    AUTO_JSON json_t *kinds = json_array();
    const json_t *items = json_object_get(prices, "items");
    EACH_JSON(item, items) {
        const char *own = json_get_text(item, "model");
        json_array_append(kinds, item);
        if (own && text_equal(own, json_get_text(json_array_get(items, item_at + 1), "model")))
            continue;
        if (json_array_size(kinds) > 1 && (!model || text_equal(own, model))) {
            buffer_add_char(out, '\n');
            screen_add_paragraph(
                s, BOLD, ARENA_JOIN(&a, own, " by GPU, the cheapest first, under the load that each had"),
                out);
            view_write_priced("token_prices", kinds, json_get_text(prices, "currency"), s, out);
        }
        json_array_clear(kinds);
    }
}
