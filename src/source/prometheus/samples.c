#include "source/prometheus/samples.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/metric_writer.h"
#include "base/text.h"
#include "net/url.h"
#include "source/prometheus/matrix.h"
#include "source/scrape/reply.h"

#define USUAL_SPACING_SECONDS 60
#define FORGET_SECONDS 86400

typedef struct {
    const char *line, *replica; /* the line lacks its value */
    const point *points;
    size_t count, next;
    bool names_the_gpu; /* worth keeping through a gap */
} track_of_series;

/* What one job scraped of one node, through any number of replicas. */
typedef struct {
    ARRAY(track_of_series) series;
    buffer remnant;
    double spacing, read_at;
    char key[];
} scrape_target;

void samples_write_query(double at, double seconds, bool only_for_ledger, buffer *form) {
    AUTO_ARENA arena a = {0};
    const char *names = only_for_ledger
                            ? "DCGM_FI_(DEV_(FB_|POWER_USAGE|BOARD_POWER_WATTS|.*ENERGY|(GPU|ENC|DEC)_UTIL|"
                              "ROW_REMAP_FAIL)|PROF_GR_).*|dcgm_(fb_|power_u|total_e|gpu_u|enc_|dec_).*"
                            : "DCGM_FI_.+|dcgm_.+";
    url_add_parameter(form, "query",
                      arena_format(&a,
                                   "{__name__=~\"%s|gpusight_(gpu|process|agent)_.+|gpusight_workload_(start|"
                                   "cpu|host|genv).+\"}[%.0fs]",
                                   names, ceil(seconds)));
    buffer_format(form, "&time=%.3f", at);
}

static const char *label_of(const json_t *labels, const char *name) {
    char exported[64];
    snprintf(exported, sizeof exported, "exported_%s", name);
    return text_or(json_get_text(labels, exported), json_get_text(labels, name));
}

/* An exporter in a pod has the pod's name for a host name. */
static const char *host_of(arena *a, const json_t *labels) {
    const char *own = text_or(label_of(labels, "Hostname"), label_of(labels, "hostname")),
               *node = text_or(json_get_text(labels, "kubernetes_node"), json_get_text(labels, "node"));
    span instance = span_of(label_of(labels, "instance"));
    span_drop_suffix(&instance, ":9400");
    return own && !(node && (strstr(own, "dcgm-exporter") || text_equal(own, json_get_text(labels, "pod"))))
               ? own
               : text_or(node, arena_copy(a, instance));
}

/* Prometheus puts the exporter's own pod under `pod`, and the pod on the GPU under `exported_pod`. */
static const char *line_of(sample_window *t, json_t *labels, const char *host) {
    AUTO_WRITER metric_writer w = {0};
    const char *pod = json_get_text(labels, "pod"), *name;
    bool is_exporters_pod = json_get_text(labels, "exported_pod") ||
                            (pod && (strstr(pod, "dcgm-exporter") || strstr(pod, "gpusight") ||
                                     text_equal(pod, label_of(labels, "Hostname"))));
    json_t *value;
    metric_label(&w, "Hostname", host);
    json_object_foreach(labels, name, value) {
        span own = span_of(name);
        bool exported = span_drop_prefix(&own, "exported_"),
             of_pod = span_is(own, "pod") || span_is(own, "namespace") || span_is(own, "container");
        if (!span_is(own, "__name__") && !span_is(own, "Hostname") && span_only(own, LETTERS DIGITS "_") &&
            (exported || !(of_pod && is_exporters_pod)) &&
            (exported || label_of(labels, name) == json_string_value(value)))
            metric_label(&w, own.at, json_string_value(value));
    }
    return arena_format(&t->memory, "%s{%s} ", text_or(json_get_text(labels, "__name__"), "unnamed"),
                        buffer_text(&w.labels));
}

static int ascending(const void *a, const void *b) {
    return maybe_compare(known(*(const double *)a), known(*(const double *)b));
}

static double spacing_of(const track_of_series *s) {
    double steps[31];
    size_t count = 0;
    for (; count + 1 < s->count && count < COUNT_OF(steps); count++)
        steps[count] = s->points[s->count - 1 - count].at - s->points[s->count - 2 - count].at;
    arena_sort(steps, count, sizeof *steps, ascending);
    return count ? steps[(count - 1) / 2] : 0;
}

static void add_series(void *context, json_t *labels, const point points[], size_t count) {
    sample_window *t = context;
    AUTO_ARENA arena a = {0};
    const char *host = host_of(&a, labels),
               *key = arena_format(&a, "%s %s %s", host, text_or(json_get_text(labels, "instance"), ""),
                                   text_or(json_get_text(labels, "job"), ""));
    const char *replica =
        text_or(json_get_text(labels, "prometheus_replica"), json_get_text(labels, "__replica__"));
    scrape_target *target_found = map_get(&t->targets, span_of(key));
    if (!target_found) {
        target_found = memory_new(sizeof *target_found + strlen(key) + 1);
        map_put(&t->targets, span_of(memcpy(target_found->key, key, strlen(key))), target_found);
    }
    const char *name = text_or(json_get_text(labels, "__name__"), "");
    /* Our own claims have a `replica` of their own. */
    replica = replica || span_ends(span_of(name), "claim_info") ? replica : json_get_text(labels, "replica");
    track_of_series s = {
        line_of(t, labels, host),
        arena_string(&t->memory, replica),
        memcpy(arena_alloc(&t->memory, count * sizeof *points), points, count * sizeof *points),
        count,
        0,
        strcasestr(name, "_FB_") || strcasestr(name, "GPU_UTIL")};
    if (count > 2 || (count == 2 && target_found->spacing == 0))
        target_found->spacing = target_found->series.count && target_found->spacing > 0
                                    ? fmin(target_found->spacing, spacing_of(&s))
                                    : spacing_of(&s);
    ARRAY_ADD(&t->memory, target_found->series, s);
    t->samples += count;
    t->newest_at = fmax(t->newest_at, points[count - 1].at);
}

bool samples_load(sample_window *t, span answer, error *err) {

    arena_free(&t->memory);
    t->samples = 0;
    EACH_VALUE(scrape_target, each, &t->targets)
        each->series = (__typeof__(each->series)){0};
    bool whole = matrix_read(answer, add_series, t, err);
    t->shortest_spacing = t->longest_spacing = 0;
    EACH_VALUE(scrape_target, each, &t->targets) {
        t->longest_spacing = fmax(t->longest_spacing, each->spacing);
        t->shortest_spacing =
            each->spacing > 0 && (t->shortest_spacing == 0 || each->spacing < t->shortest_spacing)
                ? each->spacing
                : t->shortest_spacing;
    }
    return whole;
}

/* The last scrape at or before `at`, of whichever replica has the latest. */
static void write_scrape(scrape_target *from, double at, buffer *text) {
    const track_of_series *latest = NULL;
    EACH(s, from->series) {
        while (s->next < s->count && s->points[s->next].at <= at + 0.0005)
            s->next++;
        latest = s->next && (!latest || s->points[s->next - 1].at > latest->points[latest->next - 1].at)
                     ? s
                     : latest;
    }
    if (!latest) {
        buffer_add(text, buffer_span(&from->remnant));
        return;
    }
    from->read_at = latest->points[latest->next - 1].at;
    buffer_truncate(&from->remnant, 0);
    EACH(s, from->series) {
        if (!s->next || (s->replica && !text_equal(s->replica, latest->replica)) ||
            from->read_at - s->points[s->next - 1].at > from->spacing / 2)
            continue;
        size_t start = text->size;
        buffer_add_text(text, s->line);
        buffer_add_number(text, s->points[s->next - 1].value);
        buffer_add_char(text, '\n');
        if (s->names_the_gpu)
            buffer_add(&from->remnant, span_from(buffer_span(text), start));
    }
}

static void add_target(reading *r, scrape_target *from, double at, double lag_seconds,
                       double least_period_seconds) {
    AUTO_BUFFER buffer text = {0};
    error err;
    write_scrape(from, at, &text);
    reading *own = reply_parse(buffer_span(&text), &err);
    if (!own) {
        r->warning = arena_format(&r->memory, "%s: %s", from->key, err.message);
        return;
    }
    double spacing = from->spacing > 0 ? from->spacing : USUAL_SPACING_SECONDS;
    EACH(each, own->nodes) {
        node_report *node = *each;
        node->name = text_or(node->name, "unnamed");
        node->age_seconds = fmax(0, at - from->read_at);
        node->period_seconds = fmax(spacing, least_period_seconds);
        node->is_stale = node->age_seconds - lag_seconds > 3 * spacing;
        if (node->devices.count && r->nodes.count < MAX_NODES)
            ARRAY_ADD(&r->memory, r->nodes, node);
    }
    arena_absorb(&r->memory, &own->memory);
    reading_free(own);
}

static void forget(sample_window *t, scrape_target *gone) {
    map_remove(&t->targets, span_of(gone->key));
    buffer_free(&gone->remnant);
    free(gone);
}

reading *samples_reading(sample_window *t, double at, double lag_seconds, double least_period_seconds) {
    reading *r = reading_new();
    scrape_target *gone = NULL;
    EACH_VALUE(scrape_target, each, &t->targets) {
        add_target(r, each, at, lag_seconds, least_period_seconds);
        gone = !each->series.count && at - each->read_at > FORGET_SECONDS ? each : gone;
    }
    if (gone)
        forget(t, gone);
    return r;
}

void samples_free(sample_window *t) {
    EACH_VALUE(scrape_target, each, &t->targets) {
        buffer_free(&each->remnant);
        free(each);
    }
    map_free(&t->targets);
    arena_free(&t->memory);
}
