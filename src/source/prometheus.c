/* An existing Prometheus, or anything with its query API, in place of scraping. */
#include "source/prometheus.h"

#include <event2/event.h>
#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "net/url.h"
#include "source/prometheus/samples.h"
#include "source/source.h"

#define FIRST_WINDOW_SECONDS 300
/* Remote write and a server's own buffers hold samples back for a while. */
#define LONGEST_LAG_SECONDS 10

extern const source_type prometheus_source;

static const option options[] = {
    {"prometheus", OPTION_TEXT, "URL", "Read GPUs from this Prometheus, or anything with its query API",
     .names_source = true},
    {"prometheus-token-file", OPTION_PATH, "FILE", "Send it the bearer token in this file"},
    {"prometheus-ca-file", OPTION_PATH, "FILE", "Trust this certificate authority for it"},
    {"prometheus-header", OPTION_TEXT, "HEADER", "Send it this, as in 'X-Scope-OrgID: team'", .repeats = true,
     .takes_pairs = true},
    {"sigv4-region", OPTION_TEXT, "REGION", "Sign queries and remote writes for Amazon Managed Prometheus"},
    {0}};

typedef struct {
    source *handle;
    const source_context *context;
    remote server;
    sample_window samples;
    struct event *timer;
    moment asked_at;
} asker;

bool prometheus_open(remote *r, http_client *http, const settings *s, error *err) {
    return remote_open(r, http, s, "prometheus", "/api/v1/query", (const char *const[]){FORM_TYPE, NULL},
                       err);
}

bool prometheus_check(const http_answer *answer, error *err) {
    if (!answer->failure)
        return true;
    AUTO_JSON json_t *refusal = json_loadb(answer->body.at, answer->body.size, 0, NULL);
    long status = answer->result.status;
    return error_set(
        err, "the query failed (%s%s%.200s); %s", answer->failure,
        json_get_text(refusal, "error") ? ": " : "", text_or(json_get_text(refusal, "error"), ""),
        status == 401 || status == 403
            ? "give user:password@ in its URL, --prometheus-token-file, --prometheus-header or --sigv4-region"
            : "check the URL, and that the server is running");
}

static bool list_targets(const settings *s, target_list *list, error *err) {
    AUTO(remote_close) remote r = {0};
    return !settings_text(s, "prometheus") ||
           (prometheus_open(&r, NULL, s, err) &&
            target_list_add(list, &(target){&prometheus_source, url_shown(&r.memory, r.url, true)}, err));
}

static void on_answer(void *context, const http_answer *answer) {
    asker *a = context;
    double interval = a->context->interval_seconds, took = clock_now().steady - a->asked_at.steady;
    error err;
    /* A heavy query is asked less often, to spare the server. */
    clock_arm(a->timer, fmax(interval - took, 2 * took));
    if (!prometheus_check(answer, &err) || !samples_load(&a->samples, answer->body, &err)) {
        source_fail(a->handle, "%s", err.message);
        return;
    }
    double now = clock_now().at;
    reading *r = samples_reading(&a->samples, now,
                                 fmin(LONGEST_LAG_SECONDS, fmax(took + 1, now - a->samples.newest_at)),
                                 fmax(3 * took, 1));
    if (!r->nodes.count)
        r->warning = "it has no recent DCGM_FI_* series; check that it scrapes dcgm-exporter or the agent, "
                     "and the tenant";
    source_deliver(a->handle, r, 3 * took);
}

static void on_timer(evutil_socket_t fd, short what, void *context) {
    asker *a = context;
    AUTO_BUFFER buffer form = {0};
    a->asked_at = clock_now();
    samples_write_query(a->asked_at.at,
                        a->samples.samples && a->samples.longest_spacing > 0
                            ? 4 * a->samples.longest_spacing + LONGEST_LAG_SECONDS
                            : FIRST_WINDOW_SECONDS,
                        false, &form);
    remote_post(&a->server, buffer_span(&form), on_answer, a);
}

static void *start(source *handle, const source_context *context, const target *t) {
    asker *a = memory_new(sizeof *a);
    error err;
    *a = (asker){handle, context, .timer = memory_checked(evtimer_new(context->loop, on_timer, a))};
    if (prometheus_open(&a->server, context->http, context->settings, &err))
        clock_arm(a->timer, 0);
    else
        source_fail(handle, "%s", err.message);
    return a;
}

static void stop(void *state) {
    asker *a = state;
    remote_close(&a->server);
    samples_free(&a->samples);
    event_free(a->timer);
    free(a);
}

const source_type prometheus_source = {"prometheus", options, 0, false, list_targets, start, stop};
