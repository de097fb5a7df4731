#include "net/http_poller.h"

#include <stdlib.h>

#include "base/address.h"
#include "base/arena.h"
#include "base/textfile.h"
#include "net/http_plain.h"

#define MOST_DECLINES 5

struct http_poller {
    http_client *client;
    const http_endpoint *endpoint;
    double timeout_seconds;
    const http_handlers *handlers;
    void *context;
    http_request *request; /* at most one of these two is set */
    http_plain *plain;
    int declines;        /* in a row */
    uint64_t token_seen; /* the fingerprint of its file, when `plain` was given the token */
};

static bool on_body(void *context, span piece) {
    http_poller *p = context;
    return p->handlers->body(p->context, piece);
}

static void on_done(void *context, const http_result *result);
static const http_handlers relay = {on_body, on_done};

static void leave_short_cut(http_poller *p) {
    http_plain_free(p->plain);
    p->plain = NULL;
}

static void on_declined(void *context) {
    http_poller *p = context;
    error err;
    p->declines++;
    leave_short_cut(p);
    if (!http_poller_send(p, &err))
        p->handlers->done(p->context, &(http_result){HTTP_BROKEN, .detail = err.message});
}

static bool may_be_plain(const http_endpoint *e) {
    span url = span_of(e->url);
    return (span_drop_prefix(&url, "http://") || span_drop_prefix(&url, "https://")) &&
           span_only(url, LETTERS DIGITS ":/-._~?=&%[]") && !e->proxy && !e->socket_path && !e->username &&
           !e->token_type && !e->ca_pem && !e->cert_pem && !e->trusts_any_name;
}

static bool has_tls(const http_endpoint *e) {
    return span_starts(span_of(e->url), "https://");
}

static uint64_t token_fingerprint(const http_poller *p) {
    const char *path = p->endpoint->token_file;
    return path ? textfile_fingerprint((string_array){&path, 1}) : 0;
}

static tls_link *link_to(const http_poller *p, span host) {
    AUTO_ARENA arena a = {0};
    address where = {0};
    tls_credentials *credentials = http_client_credentials(p->client, p->endpoint);
    return credentials && address_parse(&a, host, &where, &(error){0})
               ? tls_link_new(credentials, where.host, !p->endpoint->skip_verify)
               : NULL;
}

static void take_short_cut(http_poller *p, const http_result *result) {
    AUTO_ARENA arena a = {0};
    span path = span_of(strstr(p->endpoint->url, "//") + 2), host;
    span_next(&path, '/', &host);
    AUTO_BUFFER buffer token = {0};
    p->token_seen = token_fingerprint(p);
    buffer_add_text(&token, p->endpoint->token);
    if ((!token.size && p->endpoint->token_file &&
         !textfile_read_secret(p->endpoint->token_file, &token, &(error){0})) ||
        strpbrk(buffer_text(&token), "\r\n"))
        return;
    const char *request =
        arena_format(&a,
                     "GET /%s HTTP/1.1\r\nHost: %s\r\nUser-Agent: gpusight/" GPUSIGHT_VERSION
                     "\r\nAccept: */*\r\nAccept-Encoding: gzip\r\n%s\r\n",
                     path.at, arena_copy(&a, host),
                     token.size ? arena_format(&a, "Authorization: Bearer %s\r\n", token.data) : "");
    tls_link *tls = has_tls(p->endpoint) ? link_to(p, host) : NULL;
    if (has_tls(p->endpoint) && !tls)
        return;
    p->plain = http_plain_new(http_client_loop(p->client), result->ip, result->port, tls, request, &relay,
                              on_declined, p);
    if (p->plain) {
        http_request_free(p->request);
        p->request = NULL;
    }
}

static void on_done(void *context, const http_result *result) {
    http_poller *p = context;
    /* After a failure the name is looked up again. */
    if (result->outcome != HTTP_ANSWERED)
        leave_short_cut(p);
    p->declines = p->plain ? 0 : p->declines;
    p->handlers->done(p->context, result);
    if (p->request && result->outcome == HTTP_ANSWERED && result->status == 200 && result->ip &&
        may_be_plain(p->endpoint) && p->declines < MOST_DECLINES)
        take_short_cut(p, result);
    if (p->request && result->status == 200)
        http_request_keep_connection(p->request, true);
}

http_poller *http_poller_new(http_client *client, const http_endpoint *endpoint, double timeout_seconds,
                             const http_handlers *handlers, void *context) {
    http_poller *p = memory_new(sizeof *p);
    *p = (http_poller){client, endpoint, timeout_seconds, handlers, context};
    return p;
}

bool http_poller_send(http_poller *p, error *err) {
    if (p->plain && token_fingerprint(p) != p->token_seen)
        leave_short_cut(p);
    if (p->plain) {
        http_plain_send(p->plain, p->timeout_seconds);
        return true;
    }
    if (!p->request) {
        p->request = http_request_new(p->client, p->endpoint, p->timeout_seconds, &relay, p);
        http_request_keep_connection(p->request, !may_be_plain(p->endpoint));
    }
    return http_request_send(p->request, err);
}

void http_poller_free(http_poller *p) {
    http_plain_free(p->plain);
    http_request_free(p->request);
    free(p);
}
