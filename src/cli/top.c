#include "term/top.h"

#include <unistd.h>

#include "cli/client.h"
#include "net/http_call.h"

#define REFRESH_SECONDS 1
/* Keys are read on a timer, since a change of size comes to ncurses as a signal and not as input. */
#define KEY_SECONDS 0.03

static const option options[] = {{.name = "interval",
                                  .kind = OPTION_DURATION,
                                  .placeholder = "TIME",
                                  .help = "Read each source this often, when running without a hub",
                                  .fallback = "2s",
                                  .is_for_sources = true},
                                 {0}};

typedef struct {
    client client;
    top *screen;
    http_client *http; /* NULL when it reads the sources itself */
    http_call *call;
    bool uses_munge;
    json_t *cluster;
    struct event *refresher, *keys;
} session;

static void ask_hub(session *s, const char *route, void (*done)(void *, const http_answer *)) {
    AUTO_ARENA arena a = {0};
    http_call_cancel(&s->call);
    http_endpoint endpoint = client_endpoint(&a, s->client.settings, route);
    if (s->uses_munge)
        client_add_munge(&a, &endpoint, &(error){0});
    http_call_start(s->http, &(http_question){.endpoint = endpoint, .timeout_seconds = 10}, &s->call, done,
                    s);
}

static void on_list(void *context, const http_answer *answer) {
    session *s = context;
    AUTO_JSON json_t *list = answer->failure ? NULL : json_loadb(answer->body.at, answer->body.size, 0, NULL);
    top_show(s->screen, s->cluster, list,
             list ? NULL
             : answer->result.status == 401
                 ? "the hub needs its token, or one of yours; give --token-file"
                 : "the hub does not answer; start `gpusight hub`, or give --hub, -H or --local");
    clock_arm(s->refresher, REFRESH_SECONDS);
}

static void on_cluster(void *context, const http_answer *answer) {
    session *s = context;
    AUTO_BUFFER buffer route = {0};
    if (!s->uses_munge && (s->uses_munge = client_is_asked_for_munge(s->client.settings,
                                                                     answer->result.status, answer->body))) {
        clock_arm(s->refresher, 0);
        return;
    }
    json_decref(s->cluster);
    s->cluster = json_loadb(answer->body.at, answer->body.size, 0, NULL);
    top_write_route(s->screen, &route);
    if (answer->failure)
        on_list(s, answer);
    else
        ask_hub(s, buffer_text(&route), on_list);
}

static void on_refresh(evutil_socket_t fd, short what, void *context) {
    session *s = context;
    if (s->http) {
        ask_hub(s, "cluster", on_cluster);
        return;
    }
    AUTO_BUFFER buffer route = {0};
    AUTO_JSON json_t *cluster = NULL;
    AUTO_JSON json_t *list = NULL;
    error err;
    hub_tick(&s->client.hub);
    top_write_route(s->screen, &route);
    bool failed = client_ask(&s->client, "cluster", &cluster, &err) ||
                  client_ask(&s->client, buffer_text(&route), &list, &err);
    top_show(s->screen, cluster, list, failed ? err.message : NULL);
    clock_arm(s->refresher, collector_all_tried(s->client.hub.collector) ? REFRESH_SECONDS : 0.2);
}

static void on_keys(evutil_socket_t fd, short what, void *context) {
    session *s = context;
    top_wish wish = isatty(STDIN_FILENO) ? top_read_keys(s->screen) : TOP_QUIT;
    clock_arm(s->keys, KEY_SECONDS);
    if (wish == TOP_QUIT)
        event_base_loopbreak(s->client.hub.loop.events);
    if (wish == TOP_ASK_AGAIN)
        clock_arm(s->refresher, 0);
}

static int run(const command *self, settings *settings_given, error *err) {
    session s = {.client = {.settings = settings_given}};
    hub *h = &s.client.hub;
    bool has_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO),
         own_sources = has_terminal && client_reads_sources(settings_given);
    if (!own_sources)
        loop_open(&h->loop);
    if (has_terminal && (!own_sources || hub_open(h, settings_given, HUB_QUIET, err)) &&
        !(s.screen = top_open()))
        error_write(err, "this terminal's type is not known; set TERM, for example to xterm-256color");
    if (!has_terminal)
        error_write(err, "top needs a terminal; in a script, use `gpusight gpus`");
    if (s.screen) {
        s.http = own_sources ? NULL : http_client_new(h->loop.events);
        s.refresher = memory_checked(evtimer_new(h->loop.events, on_refresh, &s));
        s.keys = memory_checked(evtimer_new(h->loop.events, on_keys, &s));
        clock_arm(s.refresher, 0);
        clock_arm(s.keys, 0);
        event_base_dispatch(h->loop.events);
        top_close(s.screen);
        http_call_cancel(&s.call);
        http_client_free(s.http);
        json_decref(s.cluster);
        event_free(s.refresher);
        event_free(s.keys);
    }
    client_close(&s.client);
    return s.screen ? EXIT_OK : EXIT_USAGE;
}

const command top_command = {
    .name = "top",
    .summary = "Watch the GPUs live in this terminal, from a hub or directly with -H or --local",
    .options = {options, client_options},
    .reads_sources = true,
    .run = run};
