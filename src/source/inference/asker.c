#include "source/inference/asker.h"

#include <stdlib.h>

#include "base/address.h"
#include "net/http_plain.h"
#include "net/http_poller.h"
#include "source/inference/page.h"

#define TIMEOUT_SECONDS 9

struct server_asker {
    http_endpoint endpoint;
    const server_report *identity;
    server_handler *done;
    void *context;
    http_poller *poller; /* one of these two is set */
    http_plain *plain;
    server_page *page; /* while a reply comes in */
    bool was_refused;
};

static bool check_status(const server_asker *asker, long status, error *err) {
    if (status >= 300 && status < 400)
        return error_set(
            err, "HTTP %ld: a redirect, which is not followed; give the final URL of the metrics", status);
    if (status == 401 || status == 403)
        return error_set(err,
                         "HTTP %ld: it wants credentials for its metrics; name it with --inference, and give "
                         "--inference-token-file or user:password@ in its URL",
                         status);
    if (status == 404 || status == 501)
        return error_set(err, "HTTP %ld: it gives no metrics there; %s", status,
                         server_page_advice(asker->identity));
    return error_set(err, "HTTP %ld; it may still be loading its model, or else see its log", status);
}

static bool check_result(const server_asker *asker, const http_result *result, error *err) {
    static const char *const advice[] = {
        [HTTP_UNKNOWN_HOST] = "unknown host: the name does not resolve; check its spelling",
        [HTTP_UNREACHABLE] = ("cannot connect: refused or unreachable; it may still be loading its model, or "
                              "else check the port and the address that it listens on"),
        [HTTP_TIMED_OUT] = "the scrape timed out; check that no firewall or network policy is in the way",
        [HTTP_UNTRUSTED] =
            "the certificate is not trusted; give its certificate authority with --scrape-ca-file",
        [HTTP_TLS_FAILED] = "TLS failed; if the server has no TLS, write http://",
        [HTTP_BROKEN] = "the reply was cut short or is not HTTP; check the port and the scheme"};
    if (result->outcome == HTTP_NOT_SENT)
        return error_set(err, "%s", result->detail);
    if (result->status >= 300 || (result->outcome == HTTP_ANSWERED && result->status != 200))
        return check_status(asker, result->status, err);
    /* A reply that was abandoned says why when it is finished. */
    return result->outcome == HTTP_ANSWERED || result->outcome == HTTP_ABANDONED ||
           error_set(err, "%s", advice[result->outcome]);
}

static server_page *page_of(server_asker *asker) {
    if (!asker->page)
        asker->page = server_page_new();
    return asker->page;
}

static bool on_body(void *context, span piece) {
    return server_page_feed(page_of(context), piece);
}

static void on_done(void *context, const http_result *result) {
    server_asker *asker = context;
    AUTO_ARENA arena a = {0};
    server_report report = *asker->identity;
    error err;
    if (check_result(asker, result, &err) &&
        server_page_finish(page_of(asker), result->framed, &a, &report, &err))
        report.started_at = maybe_or(result->process_started_at, report.started_at);
    else
        report.error = err.message;
    server_page_free(asker->page);
    asker->page = NULL;
    asker->was_refused = result->outcome == HTTP_ABANDONED;
    asker->done(asker->context, &report);
}

static void on_declined(void *context) {
    http_result result = http_plain_refusal(((server_asker *)context)->plain);
    on_done(context, &result);
}

static const http_handlers handlers = {.body = on_body, .done = on_done};

server_asker *server_asker_new(http_client *client, const http_endpoint *endpoint,
                               const server_report *identity, server_handler *done, void *context) {
    server_asker *asker = memory_new(sizeof *asker);
    *asker = (server_asker){.endpoint = *endpoint, .identity = identity, .done = done, .context = context};
    asker->endpoint.ignores_redirects = true;
    asker->poller = http_poller_new(client, &asker->endpoint, TIMEOUT_SECONDS, &handlers, asker);
    return asker;
}

server_asker *server_asker_new_local(struct event_base *loop, const char *ip, int port, const char *path,
                                     const server_report *identity, server_handler *done, void *context) {
    AUTO_ARENA arena a = {0};
    server_asker *asker = memory_new(sizeof *asker);
    *asker = (server_asker){.identity = identity, .done = done, .context = context};
    asker->plain = http_plain_new(loop, ip, port, NULL, &handlers, on_declined, asker);
    if (!asker->plain) {
        free(asker);
        return NULL;
    }
    http_plain_set_request(asker->plain, address_format(&a, ip, port), path, NULL);
    return asker;
}

void server_asker_send(server_asker *asker) {
    if (asker->plain)
        http_plain_send(asker->plain, TIMEOUT_SECONDS);
    else
        http_poller_send(asker->poller);
}

double server_asker_seconds_taken(const server_asker *asker) {
    return http_poller_seconds_taken(asker->poller);
}

bool server_asker_was_refused(const server_asker *asker) {
    return asker->was_refused;
}

void server_asker_free(server_asker *asker) {
    if (!asker)
        return;
    if (asker->poller)
        http_poller_free(asker->poller);
    http_plain_free(asker->plain);
    server_page_free(asker->page);
    free(asker);
}
