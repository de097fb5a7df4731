#include "hub/hub.h"

#include <math.h>
#include <sys/resource.h>

#include "base/log.h"
#include "billing/budgets.h"
#include "export/metrics.h"
#include "hub/demo_history.h"
#include "hub/options.h"
#include "source/clusters.h"
#include "source/types.h"
#include "store/ledger/closings.h"

#define SHORTEST_INTERVAL_SECONDS 0.05
#define OWN_OPEN_FILES 56
#define FILES_OF_A_CHILD 2
/* Longer than any wait for a slow source, so that the others are neither read again nor go stale. */
#define ONCE_SECONDS 3600
/* A picture also ages when nothing arrives, since silence makes readings stale. */
#define PICTURE_LIFE_SECONDS 0.1
/* A costly one is shown for longer, so that readers take a bounded part of the loop's time. */
#define PICTURE_LIFE_COSTS 20
#define CHEAP_PICTURE_SECONDS 0.005
#define OUTDATED (~0UL)

int hub_source_origin(const settings *s) {
    int strongest = -1;
    EACH(value, s->values)
        if (value->option->names_source && (value->option->kind != OPTION_SWITCH || value->number != 0) &&
            (int)value->origin > strongest)
            strongest = (int)value->origin;
    return strongest;
}

bool hub_check_open_files(const hub *h, error *err) {
    struct rlimit files = {0};
    size_t needed = OWN_OPEN_FILES;
    source_list sources = collector_sources(h->collector);
    EACH(each, sources)
        needed += (*each)->sole ? FILES_OF_A_CHILD : 1;
    return getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= needed ||
           error_set(err,
                     "%zu sources need about %zu open files, but the limit is %zu; raise it with `ulimit "
                     "-n`, or LimitNOFILE in systemd",
                     sources.count, needed, (size_t)files.rlim_cur);
}

static const fleet *picture(void *context) {
    return hub_picture(context);
}

static metrics_input metrics_of(hub *h) {
    return (metrics_input){.fleet = hub_picture(h),
                           .ledger = &h->engine.ledger,
                           .findings = &h->engine.findings,
                           .store = h->view.store,
                           .writer = h->writer};
}

static void write_own_metrics(hub *h, buffer *out) {
    AUTO_WRITER metric_writer w = {.out = out};
    if (h->write_more_metrics)
        h->write_more_metrics(h->engine.context, &w);
}

typedef struct {
    hub *hub;
    metrics_place place;
} metrics_reader;

static bool add_metrics(void *context, buffer *out) {
    metrics_reader *reader = context;
    metrics_input input = metrics_of(reader->hub);
    return metrics_write_next(&input, &reader->place, out);
}

static void end_metrics(void *context) {
    buffer_free(&((metrics_reader *)context)->place.last_node);
    free(context);
}

void hub_begin_metrics(void *context, buffer *first_piece, body_source *rest) {
    metrics_reader *reader = memory_new(sizeof *reader);
    reader->hub = context;
    write_own_metrics(context, first_piece);
    if (add_metrics(reader, first_piece))
        *rest = (body_source){.add_piece = add_metrics, .end = end_metrics, .context = reader};
    else
        end_metrics(reader);
}

static void write_metrics(void *context, exchange *e) {
    hub_begin_metrics(context, &e->body, &e->rest);
}

static void note_change(void *context) {
    ((hub *)context)->version = OUTDATED;
}

const char *hub_config_id(settings *s) {
    AUTO_FREE char *path = settings_text(s, "config") ? realpath(settings_text(s, "config"), NULL) : NULL;
    return path ? arena_format(&s->memory, "%016llx", (unsigned long long)map_stable_hash(span_of(path), 0))
                : NULL;
}

bool hub_add_default_source(settings *s, error *err) {
    static const option local = {.name = "local", .kind = OPTION_SWITCH};
    return hub_source_origin(s) >= 0 || settings_add(s, &local, "true", FROM_DEFAULT, "the default", err);
}

bool hub_open(hub *h, settings *s, hub_mode mode, error *err) {
    const setting *interval = settings_next(s, "interval", NULL);
    double interval_seconds = interval ? interval->number : 5;
    if (interval && (interval_seconds < SHORTEST_INTERVAL_SECONDS || interval_seconds > 3600)) {
        error_write(err, "an interval of %s is out of range; give one from 50ms to 1h", interval->text);
        if (!settings_note(s, interval, err))
            return false;
    }
    if (!hub_add_default_source(s, err))
        return false;
    const price_list *prices = options_read_prices(s, err);
    if (!prices)
        return false;
    h->engine = engine_new(ENGINE_LIVE, prices, &h->groups_by_user);
    price_list_release(prices);
    if (!options_read_groups(s, &h->groups_by_user, err) ||
        !options_read_separate_clusters(s, &h->engine.fleet.lasting.separate_clusters, err) ||
        !options_read_findings(s, &h->engine.findings, interval_seconds, err))
        return false;
    AUTO(topology_free) topology places = {0};
    if (!options_read_topology(s, &places, err))
        return false;
    hub_set_topology(h, &places);
    h->view = (hub_view){.picture = picture,
                         .write_metrics = write_metrics,
                         .context = h,
                         .findings = &h->engine.findings,
                         .prices = h->engine.prices,
                         .interval_seconds = interval_seconds,
                         .demo = settings_on(s, "demo"),
                         .config_id = hub_config_id(s),
                         .fleet = &h->engine.fleet,
                         .ledger = &h->engine.ledger,
                         .changed = note_change};
    h->version = OUTDATED;
    long shard = 0, shards = 0;
    span count = span_of(settings_text(s, "shard")), own;
    if (span_next(&count, '/', &own) &&
        !(span_integer(own, &shard) && span_integer(count, &shards) && shard >= 1 && shard <= shards &&
          (shards <= MAX_NODES || !settings_on(s, "stable-shards")))) {
        error_write(err, "--shard: '%s' is not a shard; write 2/4 for the second of four",
                    settings_text(s, "shard"));
        if (!settings_note_key(s, "shard", err))
            return false;
        shards = 0;
    }
    loop_open(&h->loop);
    h->engine.fleet.lasting.demo = h->view.demo;
    h->engine.findings.is_one_shard = shards > 1;
    h->engine.coverage.interval_seconds = interval_seconds;
    h->view.cluster = h->engine.fleet.lasting.cluster = arena_text(&s->memory, span_of(clusters_own_name(s)));
    h->collector = collector_new(
        h->loop.events,
        (collector_config){.types = source_types,
                           .settings = s,
                           .interval_seconds = mode == HUB_ONCE ? ONCE_SECONDS : interval_seconds,
                           .logs_changes = mode == HUB_LOGGING,
                           .shard = shard,
                           .shards = shards,
                           .keeps_nodes = settings_on(s, "stable-shards")},
        err);
    return h->collector;
}

void hub_set_billing(hub *h, const price_list *prices, const map *groups_by_user) {
    error err;
    db *d = store_begin_reading(h->view.store);
    const price_list *with_closed = closings_apply(d, prices);
    if (store_end_reading(h->view.store, d, &err))
        engine_set_billing(&h->engine, h->view.prices = with_closed, groups_by_user);
    else
        log_line("%s", err.message);
    price_list_release(with_closed);
    h->version = OUTDATED;
}

void hub_set_topology(hub *h, topology *from) {
    topology_free(&h->topology);
    h->topology = *from;
    *from = (topology){0};
    h->engine.fleet.lasting.topology = h->topology.nodes.count ? &h->topology : NULL;
    h->version = OUTDATED;
}

static void find_spending(hub *h) {
    db *d = store_begin_reading(h->view.store);
    h->engine.findings.spending = budgets_find(d, h->engine.prices, clock_now().at);
    store_end_reading(h->view.store, d, &(error){0});
}

void hub_resume(hub *h) {
    hub_set_billing(h, h->engine.prices, &h->groups_by_user);
    engine_resume(&h->engine, h->view.store, clock_now());
    if (h->view.demo)
        demo_history_play(&h->engine, clock_now());
    /* Before the first tick, which would else close a budget's finding. */
    find_spending(h);
    h->version = OUTDATED;
}

void hub_close(hub *h) {
    store_close(h->view.store);
    engine_free(&h->engine);
    map_free(&h->groups_by_user);
    topology_free(&h->topology);
    collector_free(h->collector);
    loop_close(&h->loop);
}

const fleet *hub_picture(hub *h) {
    double life = PICTURE_LIFE_COSTS * h->picture_cost_seconds;
    collector_notice_stall(h->collector);
    moment now = clock_now();
    if (h->version != collector_version(h->collector) ||
        now.steady - h->engine.fleet.now.steady > fmax(PICTURE_LIFE_SECONDS, life)) {
        collector_keep_readings(h->collector, 0);
        h->version = collector_version(h->collector);
        engine_look(&h->engine, collector_sources(h->collector), now);
        h->picture_cost_seconds = clock_now().steady - now.steady;
        collector_keep_readings(h->collector, h->picture_cost_seconds > CHEAP_PICTURE_SECONDS ? life : 0);
    }
    return &h->engine.fleet;
}

void hub_tick(hub *h) {
    unsigned long findings_before = h->engine.findings.version;
    collector_notice_stall(h->collector);
    collector_keep_readings(h->collector, 0);
    engine_tick(&h->engine, collector_sources(h->collector), clock_now());
    /* A finding that opened or closed changes its node's health. */
    h->version = findings_before == h->engine.findings.version ? collector_version(h->collector) : OUTDATED;
}

bool hub_try_each_source(hub *h, error *err) {
    while (!h->loop.interrupted && !collector_all_tried(h->collector))
        event_base_loop(h->loop.events, EVLOOP_ONCE);
    findings_advance(&h->engine.findings, hub_picture(h));
    h->version = OUTDATED;
    return !h->loop.interrupted || error_set(err, "interrupted before every source had answered");
}
