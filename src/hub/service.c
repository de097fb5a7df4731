#include "hub/service.h"

#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "api/routes.h"
#include "base/exit_status.h"
#include "base/log.h"
#include "export/metrics.h"
#include "hub/backfill.h"
#include "hub/billing.h"
#include "hub/demo_history.h"
#include "hub/digest_sender.h"
#include "hub/hub.h"
#include "hub/options.h"
#include "hub/reload.h"
#include "hub/self_check.h"
#include "hub/sign_in_service.h"
#include "net/server.h"
#include "notify/notifier.h"

#define LONGEST_WAIT_SECONDS 10
#define TRIM_SECONDS 10

typedef struct {
    hub hub;
    server *server;
    notifier *notifier;
    backfill *backfill;
    billing *billing;
    digest_sender digests;
    sign_in_service sign_in;
    struct event *tick, *hang_up;
    settings *settings;
    loaded_config *reloaded;
    error reload_failure;
    const char *own_url, *address_file;
    double started_at, trimmed_at;
    bool recording, has_left_address;
} service;

static void gather_troubles(service *v) {
    trouble_list *list = &v->hub.engine.findings.troubles;
    self_check_add_troubles(&v->hub, list);
    notifier_add_troubles(v->notifier, list);
    if (v->reload_failure.message[0])
        trouble_add(list, (hub_trouble){.name = "config",
                                        .summary = v->reload_failure.message,
                                        .action = "Correct it, and send SIGHUP again.",
                                        .severity = SEVERITY_WARNING});
}

static void on_judged(void *context) {
    notifier_queue_news(((service *)context)->notifier);
}

static void write_own_metrics(void *context, metric_writer *w) {
    const service *v = context;
    self_check_write_metrics(&v->hub, w);
    notifier_write_metrics(v->notifier, w);
}

static void on_hang_up(evutil_socket_t number, short what, void *context) {
    service *v = context;
    error err;
    v->reload_failure = (error){0};
    if (reload_config(&v->hub, v->settings, &v->reloaded, &err))
        notifier_configure(v->notifier, &v->reloaded->settings, &(notice_changes){0}, v->own_url);
    else
        error_write(&v->reload_failure, "the config was not reloaded, and the last good one stays in use: %s",
                    err.message);
    log_line("%s", v->reload_failure.message[0] ? v->reload_failure.message : "the config was reloaded");
}

/* So that a command with the same --data finds the hub. On a full disk it is tried again at each tick. */
static void leave_address(service *v) {
    FILE *file = v->address_file && !v->has_left_address ? fopen(v->address_file, "we") : NULL;
    if (file) {
        fputs(server_url(v->server), file);
        v->has_left_address = fclose(file) == 0;
    }
}

/* Departed nodes and large queries leave holes in the heap, and free() gives back only its end. */
static void trim_heap(service *v) {
    double now = clock_now().steady;
    if (now - v->trimmed_at < TRIM_SECONDS)
        return;
    v->trimmed_at = now;
    malloc_trim(0);
}

/* Ticks fall on whole intervals of the calendar, which history packs best. */
static void on_tick(evutil_socket_t fd, short what, void *context) {
    service *v = context;
    double interval = v->hub.view.interval_seconds;
    /* Until every source has answered, a node may go by another name, and a job by another id. */
    v->recording |= collector_all_tried(v->hub.collector) ||
                    clock_now().steady - v->started_at > fmin(LONGEST_WAIT_SECONDS, 4 * interval);
    if (v->recording) {
        leave_address(v);
        gather_troubles(v);
        billing_poke(v->billing, v->reloaded ? &v->reloaded->settings : v->settings);
        hub_tick(&v->hub);
        backfill_poke(v->backfill);
        if (!backfill_is_running(v->backfill))
            digest_sender_poke(&v->digests);
        sign_in_service_poke(&v->sign_in, v->hub.loop.events);
        notifier_poke(v->notifier, interval, self_check_is_well(&v->hub));
        trim_heap(v);
    }
    double delay = interval - fmod(clock_now().at, interval);
    clock_arm(v->tick, !v->recording           ? fmin(interval, 0.1)
                       : delay < interval / 10 ? delay + interval
                                               : delay);
}

static server *new_server(struct event_base *events, settings *s, hub_view *view, error *err) {
    server_config config = {.listen = settings_text(s, "listen"),
                            .token_file = settings_text(s, "token-file"),
                            .tls_cert = settings_text(s, "tls-cert"),
                            .tls_key = settings_text(s, "tls-key"),
                            .open_to_all = settings_on(s, "no-auth"),
                            .has_sign_in = sign_in_is_on(s),
                            .settings = s,
                            .answer = routes_answer,
                            .context = view};
    for (const setting *host = NULL; (host = settings_next(s, "allow-host", host));)
        ARRAY_ADD(&s->memory, config.other_hosts, host->text);
    return server_new(events, &config, err);
}

static bool check_other_parts(const hub *h, settings *s, error *err) {
    return notifier_check(s, err) && backfill_check(h, s, err) && remote_writer_check(s, err);
}

bool service_check(const hub *h, settings *s, error *err) {
    server *tried = new_server(h->loop.events, s, NULL, err);
    AUTO_FREE sign_in_service *d = memory_new(sizeof *d);
    bool valid = tried && sign_in_service_read(d, s, err) && check_other_parts(h, s, err);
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
    if (hub_source_origin(v->settings) < 0)
        fputs(HUB_NO_SOURCE_ADVICE, stdout);
    printf("Dashboard: %s\n", server_url(v->server));
    fflush(stdout);
}

/* False if some of the ledger could not be written. */
static bool close_service(service *v, error *loss) {
    hub *h = &v->hub;
    if (v->tick)
        event_free(v->tick);
    if (v->hang_up)
        event_free(v->hang_up);
    if (v->address_file)
        unlink(v->address_file);
    if (h->view.store)
        store_interrupt(h->view.store);
    backfill_free(v->backfill);
    billing_free(v->billing);
    digest_sender_close(&v->digests);
    server_free(v->server);
    sign_in_service_close(&v->sign_in);
    notifier_free(v->notifier);
    remote_writer_stop(h->writer);
    if (v->recording) {
        engine_look(&h->engine, collector_sources(h->collector), clock_now());
        engine_finish(&h->engine);
    }
    bool is_written = !h->view.store || store_finish(h->view.store, loss);
    hub_close(h);
    reload_free(v->reloaded);
    return is_written;
}

static bool start_writing(hub *h, settings *s, error *err) {
    char host[256] = "localhost";
    gethostname(host, sizeof host - 1);
    const char *folder =
        arena_format(&s->memory, "%s/%sremote-write", options_data_folder(s), h->view.demo ? "demo-" : "");
    return remote_writer_start(h->loop.events, s,
                               (remote_write_config){.folder = folder,
                                                     .instance = host,
                                                     .interval_seconds = h->view.interval_seconds,
                                                     .begin_page = hub_begin_metrics,
                                                     .context = h},
                               &h->writer, err);
}

static void start_notifying(service *v) {
    hub *h = &v->hub;
    notice_changes stored = {0};
    db *d = store_begin_reading(h->view.store);
    notices_read(d, &stored);
    store_end_reading(h->view.store, d, &(error){0});
    v->notifier = notifier_new(h->loop.events, &h->engine.findings, &h->engine.notices, h->view.demo);
    v->own_url = server_url_for_others(v->server);
    notifier_configure(v->notifier, v->settings, &stored, v->own_url);
    digest_sender_open(&v->digests, h, v->notifier, &stored);
    arena_free(&stored.memory);
    h->engine.context = v;
    h->engine.on_judged = on_judged;
    h->write_more_metrics = write_own_metrics;
}

static void refresh_prices(void *context) {
    service *v = context;
    billing_refresh(v->billing, v->reloaded ? &v->reloaded->settings : v->settings);
}

static int serve(service *v, settings *s, error *err) {
    signal(SIGHUP, SIG_IGN);            /* until it can be acted on */
    mallopt(M_ARENA_MAX, 1);            /* so that what one thread has freed serves another */
    mallopt(M_MMAP_THRESHOLD, 1 << 20); /* else large, brief blocks leave holes in the heap */
    mallopt(M_TRIM_THRESHOLD, 4 << 20);

    hub *h = &v->hub;
    store_config config;
    v->billing = billing_new(h, s);
    if (!options_read_store(s, &config, err) || !hub_open(h, s, HUB_LOGGING, err) ||
        !sign_in_service_read(&v->sign_in, s, err) ||
        !(v->server = new_server(h->loop.events, s, &h->view, err)) || !check_other_parts(h, s, err) ||
        !settings_stop_collecting(s))
        return EXIT_USAGE;
    if (!hub_check_open_files(h, err) || !server_listen(v->server, err) ||
        !(h->view.store = store_open(config, err)) ||
        !(v->sign_in.gate.keyring = keyring_open(h->view.store, err)))
        return EXIT_FAILED;
    h->view.gate = &v->sign_in.gate;
    h->view.query_limit_seconds = settings_next(s, "query-timeout", NULL)->number;
    h->view.refresh_prices = refresh_prices;
    h->view.prices_context = v;
    collector_resume(h->collector, maybe_or(store_fact(h->view.store, "jobs_known_until"),
                                            store_fact(h->view.store, "written_at")));
    backfill_end_played_runs(h);
    hub_resume(h);
    v->backfill = backfill_new(h, s);
    start_notifying(v);
    v->address_file = config.folder ? arena_format(&s->memory, "%s/" ADDRESS_FILE, config.folder) : NULL;
    leave_address(v);
    v->hang_up = memory_checked(evsignal_new(h->loop.events, SIGHUP, on_hang_up, v));
    event_add(v->hang_up, NULL);
    announce(v);
    if (!start_writing(h, s, err))
        return EXIT_USAGE;
    v->tick = memory_checked(evtimer_new(h->loop.events, on_tick, v));
    clock_arm(v->tick, 0);
    event_base_dispatch(h->loop.events);
    return EXIT_OK;
}

int service_run(settings *s, error *err) {
    service v = {.settings = s, .started_at = clock_now().steady};
    error loss;
    int status = serve(&v, s, err);
    if (close_service(&v, &loss) || status != EXIT_OK)
        return status;
    *err = loss;
    return EXIT_FAILED;
}
