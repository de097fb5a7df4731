#include "cli/client.h"

#include <math.h>

#include "api/resources.h"
#include "api/routes.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/spreadsheet.h"
#include "base/sysfile.h"
#include "base/text.h"
#include "base/text_list.h"
#include "hub/demo_history.h"
#include "hub/options.h"
#include "hub/replay.h"
#include "hub/service.h"
#include "model/sheet.h"
#include "net/http_client.h"
#include "net/listen_address.h"
#include "net/munge.h"
#include "net/url.h"
#include "term/views.h"

#define TIMEOUT_SECONDS 60
#define LONG_TIMEOUT_SECONDS 3600
#define UNREACHABLE "cannot reach the hub"
#define LARGEST_ANSWER_BYTES (1 << 30)

const option client_options[] = {
    {.name = "hub",
     .kind = OPTION_TEXT,
     .placeholder = "URL",
     .help = "The address of the hub to ask",
     .fallback = "http://127.0.0.1:9480"},
    {.name = "token-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Sign in with the token in this file: your personal token, or the hub's admin token"},
    {.name = "ca-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Trust this certificate authority for the hub"},
    /* From a config that the hub has too. */
    {.name = "listen", .kind = OPTION_TEXT, .placeholder = "ADDRESS"},
    {.name = "tls-cert", .kind = OPTION_PATH, .placeholder = "FILE"},
    {.name = "data", .kind = OPTION_PATH, .placeholder = "DIR"},
    {0}};

const option output_options[] = {{.name = "json", .kind = OPTION_SWITCH, .help = "Print the API's JSON"},
                                 {.name = "csv", .kind = OPTION_SWITCH, .help = "Print every field as CSV"},
                                 {0}};

/* With no `answer`, any body will do. */
static int read_answer(long status, span body, json_t **answer, error *err) {
    if (status == 200 && !answer)
        return EXIT_OK;
    AUTO_JSON json_t *parsed = json_loadb(body.at, body.size, 0, NULL);
    if (status == 200 && json_is_object(parsed)) {
        *answer = json_incref(parsed);
        return EXIT_OK;
    }
    if (json_get_text(parsed, "error"))
        error_write(err, "%s", json_get_text(parsed, "error"));
    else
        error_write(err, "the answer (HTTP %ld) is not a gpusight hub's; check the address given to --hub",
                    status);
    return status == 400 && parsed ? EXIT_USAGE : EXIT_FAILED;
}

typedef struct {
    loop loop;
    const char *posted, *method;
    buffer body;
    http_result result;
    error failure;
} call;

static bool on_body(void *context, span piece) {
    call *c = context;
    buffer_add(&c->body, piece);
    return c->body.size < LARGEST_ANSWER_BYTES;
}

static void on_done(void *context, const http_result *result) {
    call *c = context;
    c->result = *result;
    error_write(&c->failure, "%s", result->detail);
    event_base_loopbreak(c->loop.events);
}

/* These may take long, and it is for the hub's --query-timeout to say how long. */
static double patience_for(const char *url) {
    static const char *const routes[] = {API_ROOT "report", API_ROOT "review", API_ROOT "statements"};
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strstr(url, routes[i]))
            return LONG_TIMEOUT_SECONDS;
    return TIMEOUT_SECONDS;
}

static bool fetch(call *c, const http_endpoint *endpoint, error *err) {
    static const http_handlers handlers = {on_body, on_done};
    loop_open(&c->loop);
    http_client *http = http_client_new(c->loop.events);
    http_request *sending = http_request_new(http, endpoint, patience_for(endpoint->url), &handlers, c);
    if (c->posted) {
        http_request_header(sending, "Content-Type: application/json");
        http_request_body(sending, span_of(c->posted));
    }
    if (c->method)
        http_request_method(sending, c->method);
    bool sent = http_request_send(sending, err);
    if (sent)
        event_base_dispatch(c->loop.events);
    bool interrupted = c->loop.interrupted;
    http_request_free(sending);
    http_client_free(http);
    loop_close(&c->loop);
    if (!sent || interrupted)
        return sent && error_set(err, "interrupted");
    return c->result.outcome == HTTP_ANSWERED ||
           error_set(err, UNREACHABLE ": %s; %s", c->failure.message,
                     c->result.outcome == HTTP_UNTRUSTED
                         ? "give the certificate of its certificate authority with --ca-file"
                         : "start one with `gpusight hub`, give its address "
                           "with --hub, or read hosts directly with -H");
}

/* Where the hub of the same --data says that it is, or NULL. */
static const char *address_left(arena *a, const settings *s) {
    AUTO_BUFFER buffer text = {0};
    return settings_text(s, "data") && sysfile_read(&text, "%s/" ADDRESS_FILE, settings_text(s, "data"))
               ? arena_text(a, span_trim(buffer_span(&text)))
               : NULL;
}

static const char *hub_address(arena *a, const settings *s) {
    if (settings_next(s, "hub", NULL)->origin > FROM_DEFAULT)
        return settings_text(s, "hub");
    const char *scheme = settings_text(s, "tls-cert") ? "https" : "http",
               *listen = text_or(settings_text(s, "listen"), "127.0.0.1:9480");
    return text_or(address_left(a, s), arena_format(a, "%s://%s", scheme, listen_address_to_dial(a, listen)));
}

http_endpoint client_endpoint(arena *a, const settings *s, const char *route) {
    span given = span_of(hub_address(a, s));
    bool is_own = settings_next(s, "hub", NULL)->origin == FROM_DEFAULT && settings_text(s, "tls-cert") &&
                  !settings_text(s, "ca-file");
    span_drop_suffix(&given, "/");
    const char *base = arena_copy(a, given);
    if (!span_has(given, "://"))
        base = arena_format(a, "http://%s%s", base, strpbrk(base, ":/") ? "" : ":9480");
    return (http_endpoint){.url = arena_format(a, "%s" API_ROOT "%s", base, route),
                           .token_file = settings_text(s, "token-file"),
                           .ca_file = settings_text(s, is_own ? "tls-cert" : "ca-file"),
                           .trusts_any_name = is_own};
}

bool client_is_asked_for_munge(const settings *s, long status, span body) {
    AUTO_ARENA arena a = {0};
    AUTO_JSON json_t *refusal = status == 401 ? json_loadb(body.at, body.size, 0, NULL) : NULL;
    return !settings_text(s, "token-file") && text_is_among(json_get_texts(&a, refusal, "sign_in"), "munge");
}

bool client_add_munge(arena *a, http_endpoint *endpoint, error *err) {
    endpoint->token_type = "Munge";
    return (endpoint->token = munge_make(a, endpoint->url, err)) ||
           error_prefix(err, "this hub needs you to sign in, by MUNGE or with --token-file");
}

static int ask(client *c, const char *route, buffer *body, json_t **answer, error *err) {
    AUTO_ARENA arena a = {0};
    call made = {.posted = c->posted, .method = c->method};
    bool is_answered = true;
    if (c->hub.collector) {
        made.result.status = routes_get(&c->hub.view, route, &made.body);
    } else {
        http_endpoint endpoint = client_endpoint(&a, c->settings, route);
        is_answered = fetch(&made, &endpoint, err);
        if (is_answered &&
            client_is_asked_for_munge(c->settings, made.result.status, buffer_span(&made.body))) {
            buffer_free(&made.body);
            made = (call){.posted = c->posted, .method = c->method};
            is_answered = client_add_munge(&a, &endpoint, err) && fetch(&made, &endpoint, err);
        }
    }
    *body = made.body;
    return is_answered ? read_answer(made.result.status, buffer_span(body), answer, err) : EXIT_FAILED;
}

int client_ask(client *c, const char *route, json_t **answer, error *err) {
    AUTO_BUFFER buffer body = {0};
    return ask(c, route, &body, answer, err);
}

int client_print_file(client *c, const char *route, error *err) {
    AUTO_BUFFER buffer body = {0};
    int status = ask(c, route, &body, NULL, err);
    if (!status)
        fputs(buffer_text(&body), stdout);
    return status;
}

bool client_finds_hub(settings *s) {
    AUTO_JSON json_t *cluster = NULL;
    error err = {0};
    bool is_named = address_left(&s->memory, s) || settings_text(s, "listen");
    if (settings_text(s, "data") && !is_named && !settings_text(s, "config"))
        return false;
    if (client_ask(&(client){.settings = s}, "cluster", &cluster, &err) != EXIT_OK)
        return is_named && !span_starts(span_of(err.message), UNREACHABLE);
    /* The hub at the usual address may be another file's. */
    return is_named || !settings_text(s, "config") ||
           text_equal(json_get_text(cluster, "config_id"), hub_config_id(s));
}

bool client_reads_sources(settings *s) {
    int source_origin = hub_source_origin(s);
    return source_origin > (int)settings_next(s, "hub", NULL)->origin &&
           !(source_origin == FROM_CONFIG && client_finds_hub(s));
}

static int choose(client *c, settings *s, error *err) {
    int hub_origin = (int)settings_next(s, "hub", NULL)->origin, source_origin = hub_source_origin(s);
    c->settings = s;
    if (hub_origin == FROM_FLAG && source_origin == FROM_FLAG) {
        error_write(err, "--hub asks a running hub, but a source flag such as --hosts reads the source "
                         "directly; give one or the other");
        return EXIT_USAGE;
    }
    if (!client_check_output(s, err))
        return EXIT_USAGE;
    if (!client_reads_sources(s))
        return EXIT_OK;
    if (s->has_source_mistakes) {
        error_write(err, "this command must read the sources itself, so it cannot ignore the config's "
                         "mistakes above; correct them, or give --hub to ask a running hub");
        return EXIT_USAGE;
    }
    if (!hub_open(&c->hub, s, c->keeps_reading ? HUB_QUIET : HUB_ONCE, err))
        return EXIT_USAGE;
    if (source_origin == FROM_CONFIG)
        log_line("no hub of %s is running, so its sources are read once; findings that need time to develop, "
                 "and ids that a hub assigns, are not shown",
                 settings_text(s, "config"));
    else if (!settings_on(s, "json") && !settings_on(s, "csv") && !settings_on(s, "exit-code") &&
             !settings_on(s, "env") && !c->keeps_reading && !c->hub.view.demo)
        log_line("reading the sources directly, without a hub");
    return EXIT_OK;
}

static int open_store(hub *h, error *err) {
    h->view.store = store_open((store_config){.retention_seconds = INFINITY}, err);

    return h->view.store ? EXIT_OK : EXIT_FAILED;
}

int client_open(client *c, settings *s, error *err) {
    int status = choose(c, s, err);
    bool needs_past = settings_text(s, OPERAND) || settings_text(s, "idle-after") ||
                      settings_text(s, "sweep") || settings_text(s, "name");
    if (!status && c->hub.view.demo && needs_past && !(status = open_store(&c->hub, err)))
        hub_resume(&c->hub);
    return status || !c->hub.collector || hub_try_each_source(&c->hub, err) ? status : EXIT_FAILED;
}

int client_open_ledger(client *c, settings *s, period when, error *err) {
    /* A config that names the hub's own sources still means that hub. */
    if (hub_source_origin(s) < FROM_FLAG &&
        !(settings_text(s, "prometheus") && !settings_text(s, "config"))) {
        c->settings = s;
        for (const option *o = billing_options; o->name; o++)
            if (settings_next(s, o->name, NULL) && settings_next(s, o->name, NULL)->origin == FROM_FLAG &&
                !text_equal(o->name, "timezone"))
                log_line("warning: this flag is ignored, because a hub's report uses the hub's prices and "
                         "groups; give --%s to the hub",
                         o->name);
        return client_check_output(s, err) ? EXIT_OK : EXIT_USAGE;
    }
    int status = choose(c, s, err);
    if (!status && c->hub.view.demo && !(status = open_store(&c->hub, err)))
        hub_resume(&c->hub);
    if (!status && settings_text(s, "prometheus") && !(status = open_store(&c->hub, err)) &&
        !replay_ledger(&c->hub, s, when, err))
        return EXIT_FAILED;
    return status;
}

void client_close(client *c) {
    hub_close(&c->hub);
}

void client_add_parameter(buffer *route, const char *name, const char *value) {
    buffer_add_text(route, strchr(buffer_text(route), '?') ? "" : "?");
    url_add_parameter(route, name, value);
}

bool client_check_output(const settings *s, error *err) {
    static const char *const formats[] = {"json", "csv", "html", "focus"};
    const char *first = NULL;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (first && settings_on(s, formats[i]))
            return error_set(err, "--%s and --%s cannot both be printed; give one", first, formats[i]);
        first = settings_on(s, formats[i]) ? formats[i] : first;
    }
    return true;
}

bool client_print_data(const settings *s, column_list columns, const json_t *answer) {
    AUTO_BUFFER buffer out = {0};
    AUTO_ARENA arena a = {0};
    if (settings_on(s, "json")) {
        json_write(&out, answer, JSON_INDENT(2) | JSON_ENSURE_ASCII);
        buffer_add_char(&out, '\n');
    } else if (settings_on(s, "csv")) {
        string_array fields = sheet_fields(&a, columns);
        AUTO_JSON json_t *alone = json_pack("[O]", answer);
        const json_t *items = json_object_get(answer, "items");
        spreadsheet_add_header(fields, &out);
        EACH_JSON(item, items ? items : alone)
            sheet_add_row(fields, item, json_get_text(answer, "currency"), &out);
        if (json_is_true(json_object_get(answer, "demo")))
            log_line(DEMO_NOTICE);
    }
    fputs(buffer_text(&out), stdout);
    return out.size;
}

void client_print_list(const settings *s, const char *subject, const json_t *list) {
    AUTO_BUFFER buffer out = {0};
    AUTO_ARENA arena a = {0};
    screen terminal = screen_of(stdout);
    if (!client_print_data(s, resource_columns(&a, subject), list))
        view_write(subject, list, clock_now().at, &terminal, &out);
    fputs(buffer_text(&out), stdout);
}

const char *client_read_month(arena *a, const char *typed, period *when, error *err) {
    double now = clock_now().at;
    int month = 0;
    if (!dates_parse_month(typed, now, &month, err))
        return NULL;
    span words = span_of(typed), first = span_word(&words);
    *when = calendar_month(month);
    return span_is_caseless(first, "this")   ? "this"
           : span_is_caseless(first, "last") ? "last"
                                             : calendar_spell_month(a, month);
}

int client_report_failures(client *c) {
    const fleet *f = hub_picture(&c->hub);
    size_t up = 0;
    EACH(each, f->sources) {
        up += (*each)->up;
        if ((*each)->error)
            log_line("%s %s: %s", (*each)->kind, (*each)->name, (*each)->error);
    }
    EACH(each, f->server_sources)
        if ((*each)->offers & OFFERS_ONLY_SERVERS && !(*each)->is_found_server && (*each)->error)
            log_line("%s %s: %s", (*each)->kind, (*each)->name, (*each)->error);
    return up || !f->sources.count ? EXIT_OK : EXIT_FAILED;
}

void client_add_clusters(const settings *s, buffer *route) {
    for (const setting *name = NULL; (name = settings_next(s, "cluster", name));)
        if (name->origin == FROM_FLAG)
            client_add_parameter(route, "cluster", name->text);
}
