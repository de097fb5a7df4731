#include "cli/hub.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/backfill.h"
#include "cli/replay.h"
#include "cli/watch.h"
#include "serve/metrics.h"
#include "serve/routes.h"

#define LONGEST_WAIT_SECONDS 10

const option hub_options[] = {
    {"listen", OPTION_TEXT, "ADDRESS", "Serve here", "127.0.0.1:9480"},
    {"interval", OPTION_DURATION, "TIME", "Read each source this often", "5s"},
    {"backfill", OPTION_DURATION, "TIME", "First build this much history and ledger from --prometheus"},
    {"shard", OPTION_TEXT, "I/N", "Read only this part of the nodes, as in 2/4"},
    {"token-file", OPTION_PATH, "FILE", "Ask every reader for the bearer token in this file"},
    {"no-auth", OPTION_SWITCH, NULL, "Serve off loopback with no token"},
    {"allow-host", OPTION_TEXT, "NAME",
     "On loopback with no token, also answer to this name, as a proxy sends it", .repeats = true},
    {"tls-cert", OPTION_PATH, "FILE", "Serve HTTPS with this certificate chain"},
    {"tls-key", OPTION_PATH, "FILE", "The certificate's key"},
    {0}};

typedef struct {
    watch watch;
    server *server;
    notifier *notifier;
    struct event *tick;
    double started_at;
    bool recording;
} hub;

/* Ticks fall on whole intervals of the calendar, which history packs best. */
static void on_tick(evutil_socket_t fd, short what, void *context) {
    hub *h = context;
    double interval = h->watch.view.interval_seconds;
    /* Until every source has answered, a node may go by another name, and a job by another id. */
    h->recording |= collector_all_tried(h->watch.collector) ||
                    clock_now().steady - h->started_at > fmin(LONGEST_WAIT_SECONDS, 4 * interval);
    if (h->recording) {
        watch_renew(&h->watch);
        watch_record(&h->watch, false);
        notifier_poke(h->notifier, interval);
    }
    double delay = interval - fmod(clock_now().at, interval);
    clock_arm(h->tick, !h->recording           ? fmin(interval, 0.1)
                       : delay < interval / 10 ? delay + interval
                                               : delay);
}

static server *new_server(struct event_base *events, settings *s, hub_view *view, error *err) {
    server_config config = {settings_text(s, "listen"),   settings_text(s, "token-file"),
                            settings_text(s, "tls-cert"), settings_text(s, "tls-key"),
                            settings_on(s, "no-auth"),    .posts_under = API_ROOT "findings/",
                            .answer = routes_answer,      .context = view};
    for (const setting *host = NULL; (host = settings_next(s, "allow-host", host));)
        ARRAY_ADD(&s->memory, config.other_hosts, host->text);
    return server_new(events, &config, err);
}

bool hub_check_serving(struct event_base *events, settings *s, error *err) {
    server *tried = new_server(events, s, NULL, err);
    bool valid = tried;
    server_free(tried);
    return valid;
}

static void announce(hub *h) {
    source_list sources = collector_sources(h->watch.collector);
    if (h->watch.fleet.demo)
        puts("Showing a simulated fleet (--demo), not real GPUs.");
    else if (sources.count == 1)
        printf("Watching %s (%s).\n", sources.items[0]->name, sources.items[0]->kind);
    else
        printf("Watching %zu sources.%s\n", sources.count,
               sources.count ? "" : " The target files are empty, and are read again when they change.");
    printf("Dashboard: %s\n", server_url(h->server));
    fflush(stdout);
}

static void close_hub(hub *h) {
    if (h->tick)
        event_free(h->tick);
    if (h->watch.view.store)
        store_interrupt(h->watch.view.store);
    server_free(h->server);
    notifier_free(h->notifier);
    remote_writer_stop(h->watch.view.writer);
    if (h->recording) {
        watch_renew(&h->watch);
        ledger_advance(&h->watch.ledger, &h->watch.fleet);
        batch *last = batch_new(&h->watch.fleet, &h->watch.ledger, NULL);
        batch_add_findings(last, &h->watch.findings);
        store_write(h->watch.view.store, last);
    }
    watch_close(&h->watch);
}

static void write_page(void *context, buffer *out) {
    metrics_write(context, out);
}

static bool start_writing(watch *w, settings *s, error *err) {
    char host[256] = "localhost";
    gethostname(host, sizeof host - 1);
    const char *folder =
        arena_format(&s->memory, "%s/%sremote-write", books_folder(s), w->fleet.demo ? "demo-" : "");
    return remote_writer_start(
        w->loop.events, s,
        (remote_write_config){folder, host, w->view.interval_seconds, write_page, &w->view}, &w->view.writer,
        err);
}

static int run(const command *self, settings *s, error *err) {
    AUTO(close_hub) hub h = {.started_at = clock_now().steady};
    watch *w = &h.watch;
    store_config config;
    if (!books_read_store(s, &config, err) || !watch_open(w, s, WATCH_AND_LOG, err) ||
        !(h.server = new_server(w->loop.events, s, &w->view, err)) ||
        !(h.notifier = notifier_new(w->loop.events, s, &w->findings, w->fleet.demo, err)))
        return EXIT_USAGE;
    if (settings_text(s, "backfill") && !settings_text(s, "prometheus")) {
        error_write(err, "--backfill reads the past from --prometheus; give that too");
        return EXIT_USAGE;
    }
    if (!watch_check_open_files(w, err) || !server_listen(h.server, err) ||
        !(w->view.store = store_open(config, err)))
        return EXIT_FAILED;
    store_restore(w->view.store, &w->fleet, &w->ledger, clock_now());
    store_restore_findings(w->view.store, &w->findings, clock_now());
    collector_resume(w->collector, w->fleet.recorded_until);
    if (w->fleet.demo)
        replay_demo(w);
    announce(&h);
    if (settings_text(s, "backfill") && !backfill_store(w, s, settings_number(s, "backfill")))
        return EXIT_OK;
    if (!start_writing(w, s, err))
        return EXIT_USAGE;
    h.tick = memory_checked(evtimer_new(w->loop.events, on_tick, &h));
    clock_arm(h.tick, 0);
    event_base_dispatch(h.watch.loop.events);
    return EXIT_OK;
}

const command hub_command = {
    "hub", "Watch GPU hosts, and serve the dashboard, the API and /metrics", {HUB_OPTIONS}, true, run};
