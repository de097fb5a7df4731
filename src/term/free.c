#include "term/free.h"

#include <math.h>

#include "base/dates.h"
#include "base/text.h"
#include "term/format.h"

#define MOST_SICK_NODES 5

static const char *model_of(arena *a, const json_t *item) {
    const char *model = json_get_text(item, "model"), *profile = json_get_text(item, "mig_profile");
    return profile ? arena_format(a, "%s slice of %s", profile, text_or(model, "a GPU")) : model;
}

/* Rounded down, so that asking for what is shown succeeds. */
static const char *unused_memory(arena *a, const json_t *item) {
    const double step_bytes = 0x1p30 / 10;
    maybe bytes = json_get_number(item, "memory_unused_bytes");
    if (bytes.value >= 0x1p30)
        bytes.value = floor(bytes.value / step_bytes + 1e-9) * step_bytes;
    return format_bytes(a, bytes);
}

static const char *way_in(arena *a, const json_t *offer) {
    const char *owner = json_get_text(offer, "scheduler"), *warning = json_get_text(offer, "warning");
    return !owner ? "log in"
                  : arena_format(a, "%s: %s%s%s", owner, text_or(json_get_text(offer, "ask_for"), ""),
                                 warning ? "; but " : "", text_or(warning, ""));
}

static void write_offers(const json_t *offers, bool shows_places, const screen *s, buffer *out) {
    static const char *const titles[] = {"NODE", "MODEL", "INDEXES", "FREE MEMORY", "FREE", "TO GET THEM"};
    AUTO(table_free) table t = {.width = COUNT_OF(titles) + shows_places};
    arena *a = &t.memory;
    if (shows_places)
        table_add(&t, (table_cell){.text = "PLACE", .colour = BOLD});
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_add(&t, (table_cell){.text = titles[i], .colour = BOLD, .right_aligned = i == 3 || i == 4});
    EACH_JSON(offer, offers) {
        const char *indexes = NULL;
        EACH_JSON(index, json_object_get(offer, "indexes"))
            indexes = json_is_number(index) ? arena_format(a, "%s%s%.0f", text_or(indexes, ""),
                                                           indexes ? "," : "", json_number_value(index))
                                            : indexes;
        const table_cell cells[] = {
            {.text = json_get_text(offer, "node"), .colour = GREEN},
            {.text = model_of(a, offer)},
            {.text = indexes},
            {.text = unused_memory(a, offer), .colour = PLAIN, .right_aligned = true},
            {.text = format_whole(a, json_get_number(offer, "gpus_free"), ""),
             .colour = PLAIN,
             .right_aligned = true},
            {.text = way_in(a, offer), .colour = json_get_text(offer, "warning") ? YELLOW : PLAIN}};
        if (shows_places)
            table_add(&t, (table_cell){.text = json_string_value(
                                           json_array_get(json_object_get(offer, "places"), 0))});
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            table_add(&t, cells[i]);
    }
    table_write(&t, s, out);
}

static void write_nearest(const json_t *near, const screen *s, buffer *out) {
    AUTO_ARENA arena a = {0};
    double free = json_get_number(near, "gpus_free").value,
           fitting = json_get_number(near, "gpus_fitting").value;
    screen_add_line(
        s, PLAIN,
        arena_format(&a, "  %s: %.0f free (%s)%s", json_get_text(near, "node"), free,
                     text_or(model_of(&a, near), "model unknown"),
                     fitting == free
                         ? ""
                         : arena_format(&a, ", of which %.0f with enough memory; the most unused is %s",
                                        fitting, text_or(unused_memory(&a, near), "not known"))),
        out);
    EACH_JSON(holder, json_object_get(near, "idle_holders")) {
        const char *who = text_or(json_get_text(holder, "user"), json_get_text(holder, "group"));
        screen_add_line(s, YELLOW,
                        arena_format(&a, "    %.0f held idle by %s%s%s (%s)",
                                     json_get_number(holder, "gpus").value, text_or(who, ""), who ? "/" : "",
                                     text_or(json_get_text(holder, "name"), ""),
                                     json_get_text(holder, "workload")),
                        out);
    }
}

static void write_silent(const json_t *silent, const screen *s, buffer *out) {
    AUTO_ARENA arena a = {0};
    const char *kind = json_get_text(silent, "scheduler"), *cluster = json_get_text(silent, "cluster");
    const char *name = text_equal(kind, "slurm")        ? "Slurm"
                       : text_equal(kind, "kubernetes") ? "Kubernetes"
                                                        : "A scheduler";
    maybe answered_at = json_get_number(silent, "answered_at");
    screen_add_line(s, YELLOW,
                    arena_format(&a, "%s%s is silent, so which of its GPUs are free is not known. %s.", name,
                                 cluster ? ARENA_JOIN(&a, " (", cluster, ")") : "",
                                 answered_at.known ? ARENA_JOIN(&a, "It last answered at ",
                                                                dates_format(&a, answered_at.value))
                                                   : "It has not answered yet"),
                    out);
}

static void write_sick(const json_t *nodes, const screen *s, buffer *out) {
    AUTO_ARENA arena a = {0};
    size_t count = json_array_size(nodes);
    if (count)
        buffer_add_text(out, "Out of use for a fault; `gpusight findings` says what to do:\n");
    for (size_t i = 0; i < count && i < MOST_SICK_NODES; i++) {
        const json_t *sick = json_array_get(nodes, i);
        const char *why = text_or(json_get_text(sick, "fault"), "");
        /* Who holds the GPUs of a node that is down may not be known. */
        if (!text_equal(why, "down"))
            why = arena_format(&a, "%.0f not held (%s)", json_get_number(sick, "gpus").value, why);
        screen_add_line(s, RED, arena_format(&a, "  %s: %s", text_or(json_get_text(sick, "node"), ""), why),
                        out);
    }
    if (count > MOST_SICK_NODES)
        buffer_format(out, "  and %zu more\n", count - MOST_SICK_NODES);
}

static void add_reason(const json_t *answer, buffer *out) {
    const char *reason = json_get_text(answer, "reason");
    buffer_add_text(out, reason ? " " : "");
    text_add_printable(out, span_of(reason));
}

static void write_miss(const json_t *answer, bool has_silent, buffer *out) {
    buffer_add_text(out, has_silent ? "Nothing fits elsewhere." : "Nothing fits.");
    add_reason(answer, out);
    buffer_add_text(out, json_array_size(json_object_get(answer, "nearest"))
                             ? "\nThe nearest:\n"
                             : "\n`gpusight gpus` lists them all.\n");
}

static void write_together(const json_t *answer, const screen *s, buffer *out) {
    const json_t *offers = json_object_get(answer, "items");
    const char *ask_for = json_text_at(answer, "together.ask_for");
    bool has_places = false;
    EACH_JSON(offer, offers)
        has_places |= json_array_size(json_object_get(offer, "places")) > 0;
    if (json_array_size(offers))
        write_offers(offers, has_places, s, out);
    /* Neither is cut to the screen's width: one is the answer, and the other is to be copied. */
    text_add_printable(out, span_of(json_text_at(answer, "together.summary")));
    add_reason(answer, out);
    buffer_add_text(out, ask_for ? "\nAsk Slurm for them with: " : "");
    text_add_printable(out, span_of(ask_for));
    buffer_add_text(
        out, json_array_size(json_object_get(answer, "nearest")) ? "\nThe nearest of the others:\n" : "\n");
}

void free_write(const json_t *answer, const screen *s, buffer *out) {
    const json_t *offers = json_object_get(answer, "items"), *nearest = json_object_get(answer, "nearest");
    const json_t *silent = json_object_get(answer, "silent_schedulers");
    EACH_JSON(each, silent)
        write_silent(each, s, out);
    if (json_object_get(answer, "together"))
        write_together(answer, s, out);
    else if (json_array_size(offers))
        write_offers(offers, false, s, out);
    else if (json_array_size(nearest) || !json_array_size(silent))
        write_miss(answer, json_array_size(silent) > 0, out);
    EACH_JSON(near, nearest)
        write_nearest(near, s, out);
    write_sick(json_object_get(answer, "sick_nodes"), s, out);
}
