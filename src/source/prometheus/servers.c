#include "source/prometheus/servers.h"

#include <math.h>
#include <stdlib.h>

#include "base/address.h"
#include "base/metric_writer.h"
#include "base/text.h"
#include "model/cluster_name.h"
#include "source/inference/names.h"
#include "source/inference/page.h"

#define USUAL_SPACING_SECONDS 60
#define LONGEST_ARRIVAL_SECONDS 10
#define HANDOVER_SPACINGS 1.5
#define STALE_SPACINGS 3
#define FORGOTTEN_SPACINGS 10

typedef struct {
    const char *line; /* lacks its value */
    uint64_t scraper; /* a hash of its job and its replica of the Prometheus */
    const point *points;
    size_t count, next;
} track;

/* One server, through any number of jobs and replicas of the Prometheus. */
typedef struct {
    arena memory;
    const char *key, *target;
    server_report identity;
    bool is_named;
    ARRAY(track) tracks;
    uint64_t scraper;
    double spacing, read_at;
    arena figures;
    server_report last;
} played_server;

void servers_name(server_window *w, const char *instance, const server_report *identity) {
    server_report *copy = ARENA_NEW(&w->lasting, server_report);
    *copy = server_report_copy(&w->lasting, identity);
    const server_report *other = map_get(&w->named, span_of(instance));
    /* Two paths of one port cannot be told apart there. */
    if (other && !text_equal(other->name, identity->name))
        *copy = (server_report){.name = arena_string(&w->lasting, instance)};
    map_put(&w->named, span_of(arena_string(&w->lasting, instance)), copy);
}

void servers_clear(server_window *w) {
    arena_free(&w->memory);
    EACH_VALUE(played_server, each, &w->servers)
        each->tracks = (__typeof__(each->tracks)){0};
}

typedef struct {
    arena *memory;
    const known_target *target; /* NULL where there are no `up` series */
    json_t *labels;
    bool is_disowned; /* under honor_labels, it names another pod or job than its target's */
} labelled;

/* The first of these labels that discovery gave. What the server sent itself names nothing. */
static const char *given(labelled *l, const char *const names[]) {
    for (; *names; names++) {
        const char *value = json_get_text(l->labels, *names);
        if (value && (!l->target || targets_has_label(l->memory, l->target, *names, value)))
            return value;
    }
    return NULL;
}

#define GIVEN(l, ...) given(l, (const char *const[]){__VA_ARGS__, NULL})

static server_report identity_of(labelled *l, const char *instance) {
    arena *a = l->memory;
    const char *pod = GIVEN(l, "pod", "kubernetes_pod_name", "pod_name"),
               *namespace = GIVEN(l, "namespace", "kubernetes_namespace"), *job = GIVEN(l, "hpc_job");
    server_report identity = {.name = instance, .node = GIVEN(l, "kubernetes_node", "node")};
    address where = {0};
    address_parse(a, span_of(instance), &where, &(error){0});
    if (pod && namespace) {
        identity.name = arena_format(a, "%s/%s:%d", namespace, pod, where.port);
        identity.owner = (owner){.scheduler = SCHEDULER_KUBERNETES, .key = pod, .group = namespace};
        identity.pod = pod;
        return identity;
    }
    l->is_disowned = json_object_get(l->labels, "pod") && json_object_get(l->labels, "namespace");
    identity.node = text_or(identity.node, where.host);
    if (job)
        identity.owner = (owner){.scheduler = SCHEDULER_SLURM, .key = job};
    return identity;
}

static bool is_the_scrapers(const labelled *l, const char *name, const char *value) {
    static const char *const always[] = {"__name__", "job", "instance", "prometheus_replica", "__replica__"};
    return text_choice(name, always, COUNT_OF(always), SIZE_MAX) != SIZE_MAX ||
           targets_has_label(l->memory, l->target, name, value);
}

/* The sample's line as the server wrote it. Where a target has a label too, the server's is under exported_.
 */
static const char *line_of(server_window *w, const labelled *l, const char *metric) {
    AUTO_WRITER metric_writer out = {0};
    const char *name;
    json_t *value;
    json_object_foreach(l->labels, name, value) {
        span own = span_of(name);
        bool is_shadowed = json_object_get(l->labels, ARENA_JOIN(l->memory, "exported_", name));
        if (is_shadowed || is_the_scrapers(l, name, json_string_value(value)))
            continue;
        while (span_drop_prefix(&own, "exported_"))
            continue;
        if (span_only(own, LETTERS DIGITS "_"))
            metric_label(&out, own.at, json_string_value(value));
    }
    return arena_format(&w->memory, "%s{%s} ", metric, buffer_text(&out.labels));
}

static played_server *server_of(server_window *w, const char *key, const server_report *identity) {
    played_server *s = map_get(&w->servers, span_of(key));
    if (s)
        return s;
    s = memory_new(sizeof *s);
    s->key = arena_string(&s->memory, key);
    s->identity = server_report_copy(&s->memory, identity);
    map_put(&w->servers, span_of(s->key), s);
    return s;
}

static uint64_t scraper_of(const json_t *labels) {
    static const char *const names[] = {"job", "prometheus_replica", "__replica__", "replica"};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        hash = map_hash(span_of(json_get_text(labels, names[i])), hash);
    return hash;
}

static void add_track(server_window *w, played_server *s, const labelled *l, const char *metric,
                      const point points[], size_t count, double skew_seconds) {
    point *own = arena_alloc(&w->memory, count * sizeof *points);
    for (size_t i = 0; i < count; i++)
        own[i] = (point){.at = points[i].at - skew_seconds, .value = points[i].value};
    track added = {
        .line = line_of(w, l, metric), .scraper = scraper_of(l->labels), .points = own, .count = count};
    if (count > 2 || (count == 2 && s->spacing == 0))
        s->spacing = fmax(s->tracks.count ? s->spacing : 0, matrix_spacing(points, count));
    ARRAY_ADD(&w->memory, s->tracks, added);
}

bool servers_add_series(server_window *w, const target_set *scraped, json_t *labels, const point points[],
                        size_t count, double skew_seconds) {
    const server_name *metric = server_names_find(span_of(json_get_text(labels, "__name__")));
    const char *instance = json_get_text(labels, "instance");
    if (!metric)
        return false;
    if (!instance || (metric->is_bare && !json_object_get(labels, "model_name")))
        return true;
    AUTO_ARENA arena a = {0};
    const char *cluster = targets_cluster_of(scraped, labels);
    /* The server's own label is not on its target. */
    if (cluster && map_get(&scraped->by_name, span_of(targets_name_of(&a, labels, NULL))))
        cluster = NULL;
    const char *target = targets_name_of(&a, labels, cluster);
    labelled l = {.memory = &a, .target = map_get(&scraped->by_name, span_of(target)), .labels = labels};
    const server_report *named = map_get(&w->named, span_of(instance));
    server_report identity = named ? *named : identity_of(&l, instance);
    if (l.is_disowned)
        return true;
    identity.cluster = cluster && *cluster && !named ? cluster_name_from(&a, span_of(cluster)) : NULL;
    played_server *s = server_of(
        w, ARENA_JOIN(&a, identity.cluster, " ", identity.owner.key, " ", identity.name), &identity);
    s->is_named = named;
    s->target = s->target ? s->target : arena_string(&s->memory, target);
    add_track(w, s, &l, metric->name, points, count, skew_seconds);
    return true;
}

static double time_of(const track *t) {
    return t->next ? t->points[t->next - 1].at : -INFINITY;
}

/* Two scrapers' samples need not be in order, and a counter that fell would pass for a restart. So it keeps
 * to one for as long as that goes on. NULL if there is nothing new. */
static const track *newest_scrape(played_server *s, double at) {
    const track *own = NULL, *any = NULL;
    EACH(t, s->tracks) {
        while (t->next < t->count && t->points[t->next].at <= at + 0.0005)
            t->next++;
        if (time_of(t) <= s->read_at)
            continue;
        if (!any || time_of(t) > time_of(any))
            any = t;
        if (t->scraper == s->scraper && (!own || time_of(t) > time_of(own)))
            own = t;
    }
    if (any && time_of(any) - (own ? time_of(own) : s->read_at) > HANDOVER_SPACINGS * s->spacing)
        return any;
    return own;
}

/* Remote write brings one scrape's series one by one. */
static bool is_still_arriving(const played_server *s, double at) {
    EACH(t, s->tracks)
        if (t->scraper == s->scraper && time_of(t) == s->read_at)
            return at - s->read_at < s->spacing + LONGEST_ARRIVAL_SECONDS;
    return false;
}

static void play(played_server *s, double at, bool is_present) {
    const track *latest = newest_scrape(s, at);
    if (!latest || (is_present && latest->scraper == s->scraper && is_still_arriving(s, at)))
        return;
    AUTO_BUFFER buffer page = {0};
    s->read_at = time_of(latest);
    s->scraper = latest->scraper;
    EACH(t, s->tracks)
        if (time_of(t) == s->read_at && t->scraper == s->scraper) {
            buffer_add_text(&page, t->line);
            buffer_format(&page, "%.17g\n", t->points[t->next - 1].value);
        }
    arena_free(&s->figures);
    s->last = s->identity;
    server_page_read(buffer_span(&page), &s->figures, &s->last);
}

static void forget(played_server *s) {
    arena_free(&s->memory);
    arena_free(&s->figures);
    free(s);
}

static void add_report(const played_server *s, double age_seconds, bool is_stale, reading *r) {
    server_report report = s->last;
    report.age_seconds = fmax(0, age_seconds);
    if (is_stale) {
        report = s->identity;
        report.engine = s->last.engine;
        report.role = s->last.role;
        report.error = "Prometheus has no recent samples of it; check its target in Prometheus";
    }
    report.cluster = r->has_clusters ? report.cluster : NULL;
    ARRAY_ADD(&r->memory, r->servers, server_report_copy(&r->memory, &report));
}

void servers_report(server_window *w, const target_set *present, double at, double lag_seconds, reading *r) {
    AUTO_ARENA arena a = {0};
    ARRAY(played_server *) gone = {0};
    EACH_VALUE(played_server, s, &w->servers) {
        play(s, at, present != NULL);
        double spacing = s->spacing > 0 ? s->spacing : USUAL_SPACING_SECONDS;
        double spacings = (at - s->read_at - lag_seconds) / spacing;
        if (spacings > FORGOTTEN_SPACINGS && !s->tracks.count)
            ARRAY_ADD(&a, gone, s);
        const known_target *target = present ? map_get(&present->by_name, span_of(s->target)) : NULL;
        bool is_stale = spacings > STALE_SPACINGS;
        bool is_withdrawn = is_stale && target && target->health == TARGET_WITHDRAWN;
        /* For the present, the hub reads a named one itself. */
        if (spacings <= FORGOTTEN_SPACINGS && !is_withdrawn && !(present && s->is_named))
            add_report(s, at - s->read_at, is_stale, r);
    }
    EACH(s, gone) {
        map_remove(&w->servers, span_of((*s)->key));
        forget(*s);
    }
}

void servers_free(server_window *w) {
    EACH_VALUE(played_server, each, &w->servers)
        forget(each);
    map_free(&w->servers);
    map_free(&w->named);
    arena_free(&w->memory);
    arena_free(&w->lasting);
}
