#include "source/scrape/scraper.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/address.h"
#include "base/text.h"
#include "model/names.h"
#include "net/http_poller.h"
#include "source/scrape/dialect_table.h"
#include "source/scrape/freeze.h"
#include "source/scrape/pace.h"
#include "source/scrape/reply.h"

#define TIMEOUT_SECONDS 9

typedef struct {
    source *handle;
    const target *target;
    scrape_pace pace;
    struct event *timer;
    http_poller *poller;
    reply *reply;
    freeze_detector freeze;
    reply_state state;
    bool had_dynamic_claims; /* then it may list no GPU while none is held */
} scraper;

/* A container's id, or the name of the exporter's own pod. */
static bool names_a_container(span name) {
    return (name.size == 12 && span_only(name, HEX_DIGITS)) || span_has(name, "dcgm-exporter");
}

static void name_node(reading *r, node_report *node, const target *t) {
    bool host_only = !node->devices.count && !node->faults.count;
    node->only_joins = host_only && t->may_lack_gpus;
    const char *dialled =
        host_only || (dialect_is_usual_port(t->port) && text_equal(t->node, t->address)) ? t->address : NULL;
    if (dialled && (address_is_numeric(dialled) || address_is_loopback(dialled) || r->nodes.count > 1))
        dialled = NULL;
    dialled = arena_string(&r->memory, dialled);
    if (node->name && names_a_container(span_of(node->name)))
        node->name_rank = NAME_OF_CONTAINER;
    if (t->found_for && r->nodes.count == 1) {
        node->name = arena_string(&r->memory, t->found_for);
        node->name_rank = NAME_BY_SCHEDULER;
        return;
    }
    if (dialled && (!node->name || node->name_rank == NAME_OF_CONTAINER)) {
        node->name = dialled;
        node->name_rank = NAME_OF_HOST;
    } else if (node->name) {
        node->alias = dialled;
    } else {
        node->name = arena_string(&r->memory, text_or(t->node, t->endpoint));
        node->name_rank = NAME_IS_ADDRESS;
    }
}

static bool check_result(const http_result *result, error *err) {
    static const char *const advice[] = {
        [HTTP_UNKNOWN_HOST] = "unknown host: the name does not resolve; check its spelling",
        [HTTP_UNREACHABLE] =
            "cannot connect: refused or unreachable; check the port, and that the exporter is running",
        [HTTP_TIMED_OUT] = "the scrape timed out; check that the host is on, that no firewall is in the way, "
                           "and the exporter's log",
        [HTTP_UNTRUSTED] = "the certificate is not trusted; give its certificate authority with "
                           "--scrape-ca-file, and use the host name that is in the certificate",
        [HTTP_TLS_FAILED] =
            "TLS failed; if the exporter has no TLS, write http://, and otherwise check the certificates",
        [HTTP_BROKEN] =
            "the reply was cut short or is not HTTP; check the port, the scheme and the exporter's log"};
    if (result->outcome == HTTP_NOT_SENT)
        return error_set(err, "%s", result->detail);
    if (result->status == 401 || result->status == 403)
        return error_set(err,
                         "HTTP %ld: the exporter wants other credentials; give user:password@ in its URL, or "
                         "--scrape-token-file",
                         result->status);
    if (result->outcome == HTTP_ANSWERED && result->status / 100 == 3)
        return error_set(err, "HTTP %ld: a redirect, which is not followed; give the final URL with --scrape",
                         result->status);
    if (result->status >= 400 || (result->outcome == HTTP_ANSWERED && result->status != 200))
        return error_set(err, "HTTP %ld; %s", result->status,
                         result->status == 404 ? "check the path (dcgm-exporter answers on /metrics)"
                         : result->status == 400
                             ? "if the exporter has TLS, write https://"
                             : "see the log of the exporter, or of the proxy in front of it");
    /* A reply that was abandoned says why when it is finished. */
    return result->outcome == HTTP_ANSWERED || result->outcome == HTTP_ABANDONED ||
           error_set(err, "%s (%s)", advice[result->outcome], result->detail);
}

static const char *explain_no_gpus(reading *r) {
    if (r->why_empty)
        return r->why_empty;
    if (r->unknown_gpu_metric)
        return arena_format(
            &r->memory,
            "the reply has GPU metrics that gpusight does not know, such as %.80s; it reads " KNOWN_EXPORTERS,
            r->unknown_gpu_metric);
    return "the reply has no GPU metrics; check that this is the port of dcgm-exporter or another GPU "
           "exporter, and that it sees the GPUs";
}

static bool check_reading(scraper *s, const reading *r, error *err) {

    double frozen_seconds = r->may_stand_still ? 0 : freeze_seconds(&s->freeze, r, clock_now().steady);
    return frozen_seconds == 0 || error_set(err,
                                            "the exporter is frozen: its values are stale, unchanged for "
                                            "%.0f s; restart it, and its DCGM host engine if it has one",
                                            frozen_seconds);
}

static void on_done(void *context, const http_result *result) {
    scraper *s = context;
    error err;
    reading *r = NULL;
    if (!s->reply)
        s->reply = reply_new(&s->state);
    bool is_read = check_result(result, &err) && (r = reply_finish(s->reply, result->framed, &err)) &&
                   check_reading(s, r, &err);
    if (is_read && !r->nodes.count && !s->target->may_lack_gpus && !s->had_dynamic_claims) {
        source_fail_empty(s->handle, explain_no_gpus(r));
        reading_free(r);
    } else if (is_read) {
        if (r->nodes.count)
            s->had_dynamic_claims = r->nodes.items[0]->has_dynamic_claims;
        EACH(node, r->nodes) {
            name_node(r, *node, s->target);
            bool is_named = (*node)->name_rank > NAME_OF_CONTAINER && !names_are_local((*node)->name);
            if ((*node)->has_unplaced_uuids)
                reading_remake_uuids(r, *node, is_named ? (*node)->name : s->target->endpoint);
        }
        source_deliver(s->handle, r, http_poller_seconds_taken(s->poller));
    } else {
        reading_free(r);
        source_fail(s->handle, "%s", err.message);
    }
    reply_free(s->reply);
    s->reply = NULL;
    clock_arm(s->timer, scrape_pace_next(&s->pace, result->outcome == HTTP_ABANDONED));
}

static bool on_body(void *context, span piece) {
    scraper *s = context;
    if (!s->reply)
        s->reply = reply_new(&s->state);
    return reply_feed(s->reply, piece);
}

static void on_timer(evutil_socket_t fd, short what, void *context) {
    http_poller_send(((scraper *)context)->poller);
}

static void *start(source *handle, const source_context *context, const target *t) {
    static const http_handlers handlers = {on_body, on_done};
    scraper *s = memory_new(sizeof *s);
    *s = (scraper){.handle = handle, .target = t, .pace = scrape_pace_new(context->interval_seconds)};
    s->timer = memory_checked(evtimer_new(context->loop, on_timer, s));
    s->poller = http_poller_new(context->http, &t->http, TIMEOUT_SECONDS, &handlers, s);
    clock_arm(s->timer, 0);
    return s;
}

static void stop(void *state) {
    scraper *s = state;
    http_poller_free(s->poller);
    event_free(s->timer);
    reply_free(s->reply);
    free(s);
}

const source_type exporter_source = {
    .kind = "scrape", .spacing_seconds = 0.0025, .start = start, .stop = stop, .offers = OFFERS_METRICS_PAGE};
