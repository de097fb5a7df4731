#include "cli/hub.h"

#include <stdio.h>

#include "cli/watch.h"
#include "serve/routes.h"

const option hub_options[] = {
    {"listen", OPTION_TEXT, "ADDRESS", "Serve here", "127.0.0.1:9480"},
    {"interval", OPTION_DURATION, "TIME", "Read each source this often", "5s"},
    {"data", OPTION_PATH, "DIR", "The folder for history; nothing is kept there yet"},
    {"token-file", OPTION_PATH, "FILE", "Ask every reader for the bearer token in this file"},
    {"no-auth", OPTION_SWITCH, NULL, "Serve off loopback with no token"},
    {"allow-host", OPTION_TEXT, "NAME",
     "On loopback with no token, also answer to this name, as a proxy sends it", .repeats = true},
    {"tls-cert", OPTION_PATH, "FILE", "Serve HTTPS with this certificate chain"},
    {"tls-key", OPTION_PATH, "FILE", "The certificate's key"},
    {0}};

typedef struct {
    watch watch;
    hub_routes routes;
    server *server;
    struct event *tick;
    double interval_seconds;
} hub;

static const fleet *picture(void *context) {
    return watch_picture(&((hub *)context)->watch);
}

/* Workloads start and end whether or not anyone is looking. */
static void on_tick(evutil_socket_t fd, short what, void *context) {
    hub *h = context;
    picture(h);
    clock_arm(h->tick, h->interval_seconds);
}

static server *new_server(struct event_base *events, settings *s, hub_routes *routes, error *err) {
    server_config config = {settings_text(s, "listen"),
                            settings_text(s, "token-file"),
                            settings_text(s, "tls-cert"),
                            settings_text(s, "tls-key"),
                            settings_on(s, "no-auth"),
                            .answer = routes_answer,
                            .context = routes};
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
    server_free(h->server);
    watch_close(&h->watch);
}

static int run(const command *self, settings *s, error *err) {
    AUTO(close_hub) hub h = {.routes = {picture, &h}, .interval_seconds = settings_number(s, "interval")};
    if (!watch_open(&h.watch, s, false, err) ||
        !(h.server = new_server(h.watch.loop.events, s, &h.routes, err)))
        return EXIT_USAGE;
    if (!server_listen(h.server, err))
        return EXIT_FAILED;
    h.tick = memory_checked(evtimer_new(h.watch.loop.events, on_tick, &h));
    clock_arm(h.tick, h.interval_seconds);
    announce(&h);
    event_base_dispatch(h.watch.loop.events);
    return EXIT_OK;
}

const command hub_command = {
    "hub", "Watch GPU hosts, and serve the dashboard, the API and /metrics", {hub_options}, true, run};
