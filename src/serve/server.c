#include "serve/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/errand.h"
#include "base/text.h"
#include "base/textfile.h"
#include "serve/api.h"
#include "serve/crowd.h"
#include "serve/response.h"
#include "serve/tls.h"

#define IDLE_SECONDS 120
#define LARGEST_HEADERS_BYTES 65536
#define LARGEST_BODY_BYTES 65536
#define PAUSE_SECONDS 0.02

#define MOST_SLOW_AT_ONCE 4

typedef struct slow_answer {
    TAILQ_ENTRY(slow_answer) link;
    server *server;
    struct evhttp_request *request;
    exchange exchange;
    int status;
    errand *errand; /* NULL while it waits its turn */
} slow_answer;

struct server {
    TAILQ_HEAD(, slow_answer) slow;
    server_config config;
    struct event_base *loop;
    struct evhttp *http;
    arena memory;
    const char *host, *url; /* no host means every address */
    long port;
    struct addrinfo *address;
    bool on_loopback;
    buffer token;
    tls *tls;
    outbox outbox;
    struct evconnlistener *listener;
    struct event *resumer;
};

static const char *header(struct evhttp_request *request, const char *name) {
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

/* A page elsewhere can point its own name at 127.0.0.1 and so read a server that trusts loopback. */
static bool is_own_host(const server *s, const char *host_header) {
    AUTO_ARENA arena a = {0};
    address asked;
    error ignored;
    if (!host_header || !s->on_loopback || s->token.size)
        return true;
    if (!address_parse(&a, span_of(host_header), &asked, &ignored) || asked.user)
        return false;
    EACH(allowed, s->config.other_hosts)
        if (span_is_caseless(span_of(asked.host), *allowed))
            return true;
    return address_is_loopback(asked.host) || span_is_caseless(span_of(asked.host), s->host);
}

static bool has_token(const server *s, const char *authorization) {
    span given = span_of(authorization);
    return !s->token.size || (span_is_caseless(span_word(&given), "Bearer") &&
                              tls_secrets_equal(given, buffer_span(&s->token)));
}

static void work_slowly(void *context) {
    slow_answer *a = context;
    a->status = a->exchange.later(a->exchange.later_context, &a->exchange.body);
}

static void finish_slow(slow_answer *a) {
    TAILQ_REMOVE(&a->server->slow, a, link);
    response_send(&a->server->outbox, a->request, a->status, &a->exchange);
    free(a);
}

static void start_slow(server *s);

static void on_slow_answer(void *context) {
    server *s = ((slow_answer *)context)->server;
    finish_slow(context);
    start_slow(s);
}

static void start_slow(server *s) {
    slow_answer *a = TAILQ_FIRST(&s->slow);
    for (int running = 0; a && a->errand; a = ++running < MOST_SLOW_AT_ONCE ? TAILQ_NEXT(a, link) : NULL)
        continue;
    if (a && !(a->errand = errand_start(s->loop, work_slowly, on_slow_answer, a))) {
        work_slowly(a);
        finish_slow(a);
    }
}

static void on_request(struct evhttp_request *request, void *context) {
    server *s = context;
    exchange e = {.target = span_of(evhttp_request_get_uri(request)),
                  .authorized = has_token(s, header(request, "Authorization"))};
    span rest = e.target;
    span_next(&rest, '?', &e.path);
    bool posts = evhttp_request_get_command(request) == EVHTTP_REQ_POST && s->config.posts_under &&
                 span_starts(e.path, s->config.posts_under);
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    if (posts)
        e.posted = (span){text_or((const char *)evbuffer_pullup(input, -1), ""), evbuffer_get_length(input)};
    int status = 0;
    if (!is_own_host(s, header(request, "Host")))
        status = api_error(
            &e.body, 403,
            "this Host is refused on loopback; use %s, or start with --allow-host or --token-file", s->url);
    else if (posts && !span_starts(span_of(header(request, "Content-Type")),
                                   "application/json")) /* which another site's form cannot send */
        status = api_error(&e.body, 415, "send JSON, with `Content-Type: application/json`");
    else if (!posts && !(evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD)))
        status = api_error(&e.body, 405, "only GET and HEAD are answered here");
    else if (response_repeat(&s->outbox, request, e.authorized))
        return;
    else
        status = s->config.answer(s->config.context, &e);
    if (!e.later) {
        response_send(&s->outbox, request, status, &e);
        return;
    }
    slow_answer *a = memory_new(sizeof *a);
    *a = (slow_answer){.server = s, .request = request, .exchange = e};
    TAILQ_INSERT_TAIL(&s->slow, a, link);
    start_slow(s);
}

static bool parse_listen(server *s, error *err) {
    span text = span_trim(span_of(s->config.listen)), port = span_after_last(text, ":");
    span host = {text.at, text.size - port.size};
    if (!span_drop_suffix(&host, ":") || !span_integer(port, &s->port) || s->port > 65535)
        return error_set(
            err,
            "--listen: '%s' is not an address and a port; write it as 127.0.0.1:9480, or :9480 for "
            "every address",
            s->config.listen);
    if (span_drop_prefix(&host, "["))
        span_drop_suffix(&host, "]");
    s->host = arena_text(&s->memory, host);
    int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const char *every_address = probe >= 0 ? "::" : "0.0.0.0";
    close(probe);
    /* Of localhost's two addresses, clients are surest to try this one. */
    const char *name = text_equal(s->host, "localhost") ? "127.0.0.1" : text_or(s->host, every_address);
    int failure = getaddrinfo(name, arena_copy(&s->memory, port),
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &s->address);
    char numeric[NI_MAXHOST] = "";
    if (failure)
        return error_set(err, "--listen: cannot resolve '%s': %s; give an address of this machine", name,
                         gai_strerror(failure));
    getnameinfo(s->address->ai_addr, s->address->ai_addrlen, numeric, sizeof numeric, NULL, 0,
                NI_NUMERICHOST);
    s->on_loopback = address_is_loopback(numeric);
    return true;
}

static bool prepare(server *s, error *err) {
    const server_config *config = &s->config;
    if (!parse_listen(s, err))
        return false;
    if (config->token_file && !textfile_read_secret(config->token_file, &s->token, err))
        return error_prefix(err, "--token-file");
    if (!s->on_loopback && !config->token_file && !config->open_to_all)
        return error_set(err,
                         "%s can be reached from other machines; give --token-file FILE, or --no-auth to let "
                         "anyone there read it",
                         config->listen);
    if (!config->tls_cert != !config->tls_key)
        return error_set(err, "TLS needs both --tls-cert and --tls-key; give the other too");
    return !config->tls_cert || (s->tls = tls_new(config->tls_cert, config->tls_key, err));
}

server *server_new(struct event_base *loop, const server_config *config, error *err) {
    server *s = memory_new(sizeof *s);
    *s = (server){.config = *config, .loop = loop};
    TAILQ_INIT(&s->slow);
    outbox_init(&s->outbox);
    if (prepare(s, err))
        return s;
    server_free(s);
    return NULL;
}

static int bind_socket(const struct addrinfo *where) {
    int fd = socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), yes = 1, no = 0;
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes); /* connections inherit it */
    if (where->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
    if (bind(fd, where->ai_addr, where->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static void on_resume(evutil_socket_t fd, short what, void *context) {
    evconnlistener_enable(((server *)context)->listener);
}

static struct bufferevent *on_client(struct event_base *loop, void *context) {
    server *s = context;
    if (crowd_thin_out(evconnlistener_get_fd(s->listener))) {
        evconnlistener_disable(s->listener);
        clock_arm(s->resumer, PAUSE_SECONDS);
    }
    struct bufferevent *link =
        s->tls ? tls_accept(loop, s->tls) : bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);
    /* Else a client that sends without reading is buffered without end. */
    if (link)
        bufferevent_setwatermark(link, EV_READ, 0, (size_t)2 * (LARGEST_HEADERS_BYTES + LARGEST_BODY_BYTES));
    return link;
}

/* Its context is libevent's own, so it cannot pause as on_client does. */
static void on_accept_error(struct evconnlistener *listener, void *context) {
    if (crowd_thin_out(evconnlistener_get_fd(listener)))
        usleep(1000);
}

bool server_listen(server *s, error *err) {
    int fd = bind_socket(s->address);
    if (fd < 0)
        return error_set(err, "cannot listen on %s: %s; %s", s->config.listen, strerror(errno),
                         errno == EADDRINUSE
                             ? "stop what uses that port, or choose another with --listen"
                             : "give --listen an address of this machine and a port above 1023");
    bool everywhere = !s->host || text_equal(s->host, "0.0.0.0") || text_equal(s->host, "::");
    s->url = arena_format(&s->memory, "%s://%s/", s->tls ? "https" : "http",
                          address_format(&s->memory, everywhere ? "127.0.0.1" : s->host, crowd_port(fd)));
    s->http = memory_checked(evhttp_new(s->loop));
    evhttp_set_gencb(s->http, on_request, s);
    evhttp_set_timeout(s->http, IDLE_SECONDS);
    evhttp_set_max_headers_size(s->http, LARGEST_HEADERS_BYTES);
    evhttp_set_max_body_size(s->http, LARGEST_BODY_BYTES);
    evhttp_set_allowed_methods(s->http, 0xFFFF); /* so that refusing one is ours, and in JSON */
    evhttp_set_bevcb(s->http, on_client, s);
    unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC;
    s->listener = memory_checked(evconnlistener_new(s->loop, NULL, NULL, flags, 0, fd));
    s->resumer = memory_checked(evtimer_new(s->loop, on_resume, s));
    evconnlistener_set_error_cb(s->listener, on_accept_error);
    evhttp_bind_listener(s->http, s->listener);
    return true;
}

const char *server_url(const server *s) {
    return s->url;
}

void server_free(server *s) {
    if (!s)
        return;
    for (slow_answer *a = TAILQ_FIRST(&s->slow), *next; a; a = next) {
        next = TAILQ_NEXT(a, link);
        if (a->errand)
            errand_wait(a->errand);
        else
            work_slowly(a);
        finish_slow(a);
    }
    if (s->http) {
        evhttp_free(s->http);
        event_free(s->resumer);
    }
    outbox_close(&s->outbox);
    if (s->address)
        freeaddrinfo(s->address);
    tls_free(s->tls);
    buffer_free(&s->token);
    arena_free(&s->memory);
    free(s);
}
