#include "hub/service.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "api/routes.h"
#include "base/exit_status.h"
#include "export/metrics.h"
#include "hub/backfill.h"
#include "hub/demo_history.h"
#include "hub/hub.h"
#include "hub/options.h"
#include "net/server.h"
#include "notify/notifier.h"

#define LONGEST_WAIT_SECONDS 10

typedef struct {
    hub hub;
    server *server;
    notifier *notifier;
    backfill *backfill;
    struct event *tick;
    double started_at;
    bool recording;
} service;

/* Ticks fall on whole intervals of the calendar, which history packs best. */
static void on_tick(evutil_socket_t fd, short what, void *context) {
    service *v = context;
    double interval = v->hub.view.interval_seconds;
    /* Until every source has answered, a node may go by another name, and a job by another id. */
    v->recording |= collector_all_tried(v->hub.collector) ||
                    clock_now().steady - v->started_at > fmin(LONGEST_WAIT_SECONDS, 4 * interval);
    if (v->recording) {
        hub_tick(&v->hub);
        backfill_poke(v->backfill);
        notifier_poke(v->notifier, interval);
    }
    double delay = interval - fmod(clock_now().at, interval);
    clock_arm(v->tick, !v->recording           ? fmin(interval, 0.1)
                       : delay < interval / 10 ? delay + interval
                                               : delay);
}

static server *new_server(struct event_base *events, settings *s, hub_view *view, error *err) {
    server_config config = {settings_text(s, "listen"),
                            settings_text(s, "token-file"),
                            settings_text(s, "tls-cert"),
                            settings_text(s, "tls-key"),
                            settings_on(s, "no-auth"),
                            .answer = routes_answer,
                            .context = view};
    for (const setting *host = NULL; (host = settings_next(s, "allow-host", host));)
        ARRAY_ADD(&s->memory, config.other_hosts, host->text);
    return server_new(events, &config, err);
}

bool service_check(struct event_base *events, settings *s, error *err) {
    server *tried = new_server(events, s, NULL, err);
    bool valid = tried;
    server_free(tried);
    return valid;
}

static void announce(const service *v) {
    source_list sources = collector_sources(v->hub.collector);
    if (v->hub.view.demo)
        puts("Showing a simulated fleet (--demo), not real GPUs.");
    else if (sources.count == 1)
        printf("Watching %s (%s).\n", sources.items[0]->name, sources.items[0]->kind);
    else
        printf("Watching %zu sources.%s\n", sources.count,
               sources.count ? "" : " The target files are empty, and are read again when they change.");
    printf("Dashboard: %s\n", server_url(v->server));
    fflush(stdout);
}

static void close_service(service *v) {
    hub *h = &v->hub;
    if (v->tick)
        event_free(v->tick);
    if (h->view.store)
        store_interrupt(h->view.store);
    backfill_free(v->backfill);
    server_free(v->server);
    notifier_free(v->notifier);
    remote_writer_stop(h->writer);
    if (v->recording) {
        engine_look(&h->engine, collector_sources(h->collector), clock_now());
        engine_finish(&h->engine);
    }
    hub_close(h);
}

static bool start_writing(hub *h, settings *s, error *err) {
    char host[256] = "localhost";
    gethostname(host, sizeof host - 1);
    const char *folder =
        arena_format(&s->memory, "%s/%sremote-write", options_data_folder(s), h->view.demo ? "demo-" : "");
    return remote_writer_start(
        h->loop.events, s,
        (remote_write_config){folder, host, h->view.interval_seconds, h->view.write_metrics, h}, &h->writer,
        err);
}

int service_run(settings *s, error *err) {
    AUTO(close_service) service v = {.started_at = clock_now().steady};
    hub *h = &v.hub;
    store_config config;
    if (!options_read_store(s, &config, err) || !hub_open(h, s, HUB_LOGGING, err) ||
        !(v.server = new_server(h->loop.events, s, &h->view, err)) ||
        !(v.notifier = notifier_new(h->loop.events, s, &h->engine.findings, h->view.demo, err)))
        return EXIT_USAGE;
    if (settings_text(s, "backfill") && !settings_text(s, "prometheus")) {
        error_write(err, "--backfill reads the past from --prometheus; give that too");
        return EXIT_USAGE;
    }
    if (!hub_check_open_files(h, err) || !server_listen(v.server, err) ||
        !(h->view.store = store_open(config, err)))
        return EXIT_FAILED;
    collector_resume(h->collector, maybe_or(store_fact(h->view.store, "jobs_known_until"),
                                            store_fact(h->view.store, "written_at")));
    v.backfill = backfill_new(h, s);
    hub_resume(h);
    announce(&v);
    if (!start_writing(h, s, err))
        return EXIT_USAGE;
    v.tick = memory_checked(evtimer_new(h->loop.events, on_tick, &v));
    clock_arm(v.tick, 0);
    event_base_dispatch(h->loop.events);
    return EXIT_OK;
}
