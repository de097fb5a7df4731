#include "term/top_gpus.h"

#include <math.h>

#include "base/text.h"
#include "term/format.h"

#define LONGEST_TRAIL 30
#define MOST_TRAILS 2000

static const char *key_of(arena *a, const json_t *g) {
    return arena_format(a, "%s/%.0f", text_or(json_get_text(g, "uuid"), ""),
                        json_get_number(g, "gpu_instance_id").value);
}

void top_extend_trails(json_t *trails, const json_t *gpus, double now) {
    AUTO_ARENA arena a = {0};
    /* A key press asks again too, and must not hurry the sparklines. */
    if (now - json_get_number(trails, "at").value < 0.9)
        return;
    if (json_object_size(trails) > MOST_TRAILS)
        json_object_clear(trails);
    json_object_set_new(trails, "at", json_real(now));
    EACH_JSON(g, gpus) {
        if (!json_object_get(trails, key_of(&a, g)))
            json_object_set_new(trails, key_of(&a, g), json_array());
        json_t *trail = json_object_get(trails, key_of(&a, g));
        json_array_append_new(trail, json_from_maybe(json_get_number(g, "utilization")));
        if (json_array_size(trail) > LONGEST_TRAIL)
            json_array_remove(trail, 0);
    }
}

static const char *bar(arena *a, maybe ratio, size_t width) {
    AUTO_BUFFER buffer drawn = {0};
    for (size_t i = 0; i < width; i++)
        buffer_add_text(&drawn, (double)i < round(ratio.value * (double)width) ? "█" : "·");
    return arena_format(a, "%s %4s", buffer_text(&drawn), text_or(format_percent(a, ratio), "-"));
}

static const char *sparkline(arena *a, const json_t *trail, size_t width) {
    maybe values[LONGEST_TRAIL] = {0};
    for (size_t i = 0, count = json_array_size(trail); i < width && i < count; i++) {
        const json_t *value = json_array_get(trail, count - 1 - i);
        values[width - 1 - i] = (maybe){json_number_value(value), json_is_number(value)};
    }
    return format_sparkline(a, values, width);
}

static const char *who_has(arena *a, const json_t *g, const char *holder) {
    const char *state = json_get_text(g, "state"), *fault = json_get_text(g, "fault"),
               *node_fault = json_get_text(g, "node_fault");
    if (fault)
        return holder ? ARENA_JOIN(a, fault, ": ", holder) : fault;
    if (holder)
        return text_equal(state, "idle") ? ARENA_JOIN(a, "idle: ", holder) : holder;
    /* The header counts devices, so a slice must not read as one more free GPU. */
    if (text_equal(state, "free") && json_get_number(g, "gpu_instance_id").known)
        return ARENA_JOIN(a, "free slice ", text_or(json_get_text(g, "mig_profile"), ""));
    return node_fault && text_equal(state, "unavailable") ? ARENA_JOIN(a, "node: ", node_fault) : state;
}

void top_write_gpus(const json_t *gpus, const json_t *trails, const screen *s, buffer *out) {
    static const char *const titles[] = {"NODE",   "GPU",  "UTILIZATION", "RECENT",
                                         "MEMORY", "TEMP", "POWER",       "HELD BY"};
    AUTO(table_free) table t = {.width = COUNT_OF(titles)};
    arena *a = &t.memory;
    bool wide = s->columns >= 120;
    const char *last_node = NULL;
    for (size_t i = 0; i < t.width; i++)
        table_add(&t, (table_cell){.text = titles[i], .colour = BOLD});
    EACH_JSON(g, gpus) {
        const char *node = json_get_text(g, "node"), *state = json_get_text(g, "state"),
                   *fault = json_get_text(g, "fault"), *holder = NULL;
        EACH_JSON(name, json_object_get(g, "holders"))
            holder = holder ? arena_format(a, "%s, %s", holder, text_or(json_string_value(name), ""))
                            : json_string_value(name);
        maybe used = json_get_number(g, "memory_used_bytes"),
              total = json_get_number(g, "memory_total_bytes"),
              instance = json_get_number(g, "gpu_instance_id");
        colour hue = fault                       ? RED
                     : text_equal(state, "busy") ? BLUE
                     : text_equal(state, "idle") ? YELLOW
                     : text_equal(state, "free") ? GREEN
                                                 : FAINT;
        const table_cell cells[] = {
            {.text = text_equal(node, last_node) ? "" : node, .colour = BOLD},
            {.text = arena_format(a, instance.known ? "%.0f:%.0f" : "%.0f", json_get_number(g, "index").value,
                                  instance.value)},
            {.text = bar(a, json_get_number(g, "utilization"), wide ? 20 : 6), .colour = hue},
            {.text = sparkline(a, json_object_get(trails, key_of(a, g)), wide ? 20 : 6), .colour = hue},
            {.text = wide ? bar(a, (maybe){used.value / fmax(1, total.value), used.known && total.known}, 10)
                          : format_bytes(a, used),
             .right_aligned = true},
            {.text = format_whole(a, json_get_number(g, "temperature_celsius"), "°C")},
            {.text = format_whole(a, json_get_number(g, "power_watts"), " W"), .right_aligned = true},
            {.text = who_has(a, g, holder), .colour = hue == BLUE ? PLAIN : hue}};
        for (size_t i = 0; i < t.width; i++)
            table_add(&t, cells[i]);
        last_node = node;
    }
    table_write(&t, s, out);
}
