/* An existing Prometheus, or anything with its query API, in place of scraping. */
#include "source/prometheus/fetch.h"

#include <event2/event.h>
#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "net/url.h"
#include "source/scrape/dialect_table.h"
#include "source/source.h"

#define FIRST_WINDOW_SECONDS 300
/* Remote write and a server's own buffers hold samples back for a while. */
#define LONGEST_LAG_SECONDS 10
#define NOTABLE_SKEW_SECONDS 5

extern const source_type prometheus_source;

static const option options[] = {
    {.name = "prometheus",
     .kind = OPTION_TEXT,
     .placeholder = "URL",
     .help = "Read GPUs from this Prometheus, or anything with its query API",
     .names_source = true},
    {.name = "prometheus-token-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Send that server the bearer token in this file"},
    {.name = "prometheus-ca-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Trust this certificate authority for that server"},
    {.name = "prometheus-header",
     .kind = OPTION_TEXT,
     .placeholder = "HEADER",
     .help = "Send that server this HTTP header, such as 'X-Scope-OrgID: team'",
     .repeats = true,
     .takes_pairs = true},
    {.name = "cluster-label",
     .kind = OPTION_TEXT,
     .placeholder = "LABEL",
     .help = "The label that holds the cluster name in --prometheus or --scrape-file; by default `cluster`, "
             "used only if it has more than one value"},
    {.name = "sigv4-region",
     .kind = OPTION_TEXT,
     .placeholder = "REGION",
     .help = "Sign queries and remote writes for Amazon Managed Prometheus"},
    {0}};

typedef struct {
    source *handle;
    const source_context *context;
    sample_fetch fetch;
    struct event *timer;
} asker;

static bool list_targets(const settings *s, target_list *list, error *err) {
    AUTO(fetch_close) sample_fetch f = {0};
    return !settings_text(s, "prometheus") ||
           (fetch_open(&f, NULL, s, err) &&
            target_list_add(list,
                            &(target){.type = &prometheus_source,
                                      .name = url_shown(&f.server.memory, f.server.url, true)},
                            err));
}

static void on_fetched(void *context, fetch_outcome outcome) {
    asker *a = context;
    sample_window *samples = &a->fetch.samples;
    double interval = a->context->interval_seconds, took = clock_now().steady - a->fetch.asked_at.steady,
           now = clock_now().at;
    /* A heavy query is asked less often, to spare the server. */
    clock_arm(a->timer, fmax(interval - took, 2 * took));
    if (outcome > FETCH_PARTIAL) {
        source_fail(a->handle, "%s", a->fetch.failure.message);
        return;
    }
    reading *r = samples_reading(
        samples, now, fmin(LONGEST_LAG_SECONDS, fmax(took + 1, now - samples->newest_at)), fmax(3 * took, 1));
    r->is_partial = outcome == FETCH_PARTIAL;
    r->skew_seconds = samples->skew_seconds;
    if (r->is_partial)
        r->warning = arena_text(&r->memory, span_of(a->fetch.failure.message));
    else if (fabs(r->skew_seconds) > NOTABLE_SKEW_SECONDS)
        r->warning = arena_format(&r->memory,
                                  "clock skew: its clock is %s %s this machine's, and gpusight corrects for "
                                  "that; synchronize both with NTP",
                                  clock_spell_duration(&r->memory, fabs(r->skew_seconds)),
                                  r->skew_seconds > 0 ? "ahead of" : "behind");
    else if (!r->nodes.count)
        r->warning = "it has no recent DCGM_FI_* or other GPU series; check the tenant, and that it scrapes "
                     "one of " KNOWN_EXPORTERS;
    source_deliver(a->handle, r, 3 * took);
}

static void on_timer(evutil_socket_t fd, short what, void *context) {
    asker *a = context;
    const sample_window *last = &a->fetch.samples;
    fetch_samples(&a->fetch, UNKNOWN,
                  last->samples && last->longest_spacing > 0 ? 4 * last->longest_spacing + LONGEST_LAG_SECONDS
                                                             : FIRST_WINDOW_SECONDS,
                  on_fetched, a);
}

static void *start(source *handle, const source_context *context, const target *t) {
    asker *a = memory_new(sizeof *a);
    error err;
    *a = (asker){.handle = handle,
                 .context = context,
                 .timer = memory_checked(evtimer_new(context->loop, on_timer, a))};
    if (fetch_open(&a->fetch, context->http, context->settings, &err))
        clock_arm(a->timer, 0);
    else
        source_fail(handle, "%s", err.message);
    return a;
}

static void stop(void *state) {
    asker *a = state;
    fetch_close(&a->fetch);
    event_free(a->timer);
    free(a);
}

const source_type prometheus_source = {.kind = "prometheus",
                                       .options = options,
                                       .spacing_seconds = 0,
                                       .list_targets = list_targets,
                                       .start = start,
                                       .stop = stop,
                                       .offers = OFFERS_PAST};
