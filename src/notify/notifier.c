#include "notify/notifier.h"

#include <event2/event.h>

#include "base/text.h"
#include "net/url.h"
#include "notify/heartbeat.h"
#include "notify/messages.h"
#include "notify/receiver.h"

const option notify_options[] = {
    {.name = "alertmanager",
     .kind = OPTION_TEXT,
     .placeholder = "URL",
     .help = "Send incidents to this Alertmanager",
     .repeats = true},
    {.name = "webhook",
     .kind = OPTION_TEXT,
     .placeholder = "URL",
     .help = "Post incidents to this webhook, in Slack's message format",
     .repeats = true},
    {.name = "webhook-secret-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help =
         "Sign webhook messages with the secret in this file, following the Standard Webhooks specification"},
    {.name = "route",
     .kind = OPTION_TEXT,
     .placeholder = "WORDS",
     .help = "Send matching findings, digests or reviews to a receiver, such as 'kind=health "
             "mail=ops@example.org'",
     .repeats = true,
     .takes_record = true},
    {.name = "smtp",
     .kind = OPTION_TEXT,
     .placeholder = "URL",
     .help = "Mail the owner of an idle workload through smtp://host:25 or smtps://user@host"},
    {.name = "smtp-password-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "The file that holds the SMTP user's password"},
    {.name = "mail-domain",
     .kind = OPTION_TEXT,
     .placeholder = "DOMAIN",
     .help = "Send a user's mail to USER@DOMAIN"},
    {.name = "mail-from",
     .kind = OPTION_TEXT,
     .placeholder = "ADDRESS",
     .help = "The sender's address; by default gpusight@DOMAIN"},
    {.name = "public-url",
     .kind = OPTION_TEXT,
     .placeholder = "URL",
     .help = "The hub's address in the links of alerts, messages and mail"},
    {.name = "paired",
     .kind = OPTION_SWITCH,
     .help = "Set this on both hubs that watch the same fleet, so that their alerts match and Alertmanager "
             "sends each only once"},
    {.name = "heartbeat",
     .kind = OPTION_TEXT,
     .placeholder = "URL",
     .help = "Request this URL at least every 30 s while the hub is running and storing data, as a dead "
             "man's switch"},
    {0}};

typedef ARRAY(receiver *) receiver_list;

struct notifier {
    receiver_context context;
    notice_changes *changes;
    receiver_list receivers;
    heartbeat heartbeat;
    arena memory;
};

typedef struct {
    notice_routes routes;
    const char *public_url, *heartbeat_url;
    signing_keys keys;
} wishes;

static bool read_url(settings *s, const char *name, bool as_typed, const char **url, error *err) {
    const setting *given = settings_next(s, name, NULL);
    return !given || routing_read_url(&s->memory, given->text, as_typed, url, err) ||
           settings_note(s, given, err);
}

static bool read_wishes(settings *s, wishes *w, error *err) {
    arena *a = &s->memory;
    const setting *secret = settings_next(s, "webhook-secret-file", NULL);
    if (secret && !signing_read_keys(a, settings_text(s, "webhook-secret-file"), &w->keys, err) &&
        !settings_note(s, secret, err))
        return false;
    return routing_read(s, &w->routes, err) && read_url(s, "public-url", false, &w->public_url, err) &&
           read_url(s, "heartbeat", true, &w->heartbeat_url, err);
}

bool notifier_check(settings *s, error *err) {
    return read_wishes(s, &(wishes){0}, err);
}

notifier *notifier_new(struct event_base *loop, findings *all, notice_changes *changes, bool demo) {
    notifier *n = memory_new(sizeof *n);
    *n = (notifier){.context = {.http = http_client_new(loop), .findings = all, .demo = demo},
                    .changes = changes};
    heartbeat_open(&n->heartbeat, n->context.http);
    return n;
}

void notifier_free(notifier *n) {
    if (!n)
        return;
    EACH(r, n->receivers)
        receiver_free(*r);
    heartbeat_close(&n->heartbeat);
    http_client_free(n->context.http);
    arena_free(&n->memory);
    free(n);
}

static receiver *find_receiver(receiver_list list, const char *key) {
    EACH(r, list)
        if (text_equal((*r)->queue.key, key))
            return *r;
    return NULL;
}

/* All that is stored for a receiver has a name that starts with its key. */
static bool has_owner(receiver_list list, const char *stored_name) {
    EACH(r, list)
        if (span_starts(span_of(stored_name), (*r)->queue.key))
            return true;
    return false;
}

void notifier_configure(notifier *n, settings *s, const notice_changes *stored, const char *own_url) {
    wishes w = {0};
    receiver_context *c = &n->context;
    receiver_list earlier = n->receivers;
    read_wishes(s, &w, &(error){0});
    span base = span_of(w.public_url ? url_shown(&s->memory, w.public_url, true) : own_url);
    span_drop_suffix(&base, "/");
    c->public_url = arena_copy(&s->memory, base);
    c->mail_domain = settings_text(s, "mail-domain");
    c->smtp_password_file = settings_text(s, "smtp-password-file");
    c->mail_from = text_or(settings_text(s, "mail-from"),
                           arena_format(&s->memory, "gpusight@%s", text_or(c->mail_domain, "")));
    c->keys = w.keys;
    n->heartbeat.url = w.heartbeat_url;
    c->is_paired = settings_on(s, "paired");
    n->receivers = (receiver_list){0};
    EACH(route, w.routes) {
        const char *key = receiver_key(&s->memory, route->to);
        receiver *r = find_receiver(n->receivers, key);
        if (!r) {
            receiver *kept = find_receiver(earlier, key);
            r = kept ? kept : receiver_new(c, route->to, n->changes);
            if (!kept)
                receiver_restore(r, stored);
            r->routes = (notice_routes){0};
            ARRAY_ADD(&n->memory, n->receivers, r);
        }
        ARRAY_ADD(&s->memory, r->routes, *route);
    }
    EACH(row, stored->all)
        if (!row->number && !has_owner(n->receivers, row->receiver))
            notices_change(n->changes, (notice_change){.receiver = row->receiver, .number = -1});
    EACH(r, earlier)
        if (!find_receiver(n->receivers, (*r)->queue.key)) {
            receiver_erase_stored(*r);
            receiver_free(*r);
        }
}

static void mark_as_told(finding *f) {
    maybe told = f->told;
    bool is_open = !f->closed_at.known;
    if (is_open && f->maintenance && f->told.known)
        told = known(TOLD_BEFORE_MAINTENANCE);
    else if (is_open && (!f->silenced || maybe_equal(f->told, known(TOLD_ALONE))))
        told = known(TOLD_IN_INCIDENT);
    f->is_stored &= maybe_equal(told, f->told) && !f->told_as.count;
    f->told = told;
    f->told_as = (alert_labels){0};
}

void notifier_queue_news(notifier *n) {
    EACH(r, n->receivers)
        receiver_queue_news(*r);
    EACH(f, n->context.findings->all)
        mark_as_told(*f);
}

digest_audience notifier_audience(const notifier *n, arena *a, digest_kind kind) {
    digest_audience wanted = {0};
    EACH(r, n->receivers)
        EACH(route, (*r)->routes) {
            if (!route->takes[kind])
                continue;
            wanted.has_whole |= !route->groups.count;
            EACH(pattern, route->groups)
                ARRAY_ADD(a, wanted.groups, arena_string(a, *pattern));
        }
    return wanted;
}

void notifier_queue_digests(notifier *n, const json_t *digests) {
    EACH_JSON(digest, digests)
        EACH(r, n->receivers)
            receiver_tell_digest(*r, digest);
}

const char *notifier_public_url(const notifier *n) {
    return n->context.public_url;
}

json_t *notifier_send_test(notifier *n, const char *user) {
    json_t *outcomes = json_array();
    EACH(r, n->receivers) {
        receiver_tell_test(*r, user);
        receiver_send(*r, false);
    }
    EACH(each, n->receivers) {
        const receiver *r = *each;
        while (r->call || r->mailing)
            event_base_loop(http_client_loop(n->context.http), EVLOOP_ONCE);
        const char *failure = r->mail.refused         ? "the server refused the address"
                              : r->failure.message[0] ? r->failure.message
                                                      : NULL;
        json_array_append_new(outcomes, JSON_OBJECT({"kind", json_from_text(receiver_kind_names[r->kind])},
                                                    {"name", json_from_text(text_or(r->mail.to, r->name))},
                                                    {"error", json_from_text(failure)}));
    }
    return outcomes;
}

void notifier_poke(notifier *n, double interval_seconds, bool hub_is_well) {
    EACH(r, n->receivers)
        receiver_poke(*r, interval_seconds, hub_is_well);
    heartbeat_note_tick(&n->heartbeat, interval_seconds, hub_is_well);
}

void notifier_add_troubles(const notifier *n, trouble_list *list) {
    AUTO_ARENA arena a = {0};
    EACH(each, n->receivers) {
        const receiver *r = *each;
        const char *lost = r->queue.dropped > 0
                               ? arena_format(&a, ", and %.0f past the limit of %d were dropped",
                                              r->queue.dropped, MOST_NOTICES)
                               : "";
        if (r->failure.message[0])
            trouble_add(list,
                        (hub_trouble){.name = r->queue.key,
                                      .summary = arena_format(
                                          &a, "the %s at %s keeps failing (%s); its messages wait%s",
                                          receiver_kind_names[r->kind], r->name, r->failure.message, lost),
                                      .action = "Check the receiver, its URL and the credentials.",
                                      .severity = SEVERITY_WARNING});
    }
}

static void write_sample(const notifier *n, receiver *const *each, double value, metric_writer *w) {
    metric_label(w, "kind", receiver_kind_names[(*each)->kind]);
    metric_label(w, "receiver", (*each)->name);
    metric_number_label(w, "number", known((double)(each - n->receivers.items + 1)));
    metric_sample(w, known(value));
}

void notifier_write_metrics(const notifier *n, metric_writer *w) {
    metric_family(w, "gpusight_receiver_up", "gauge",
                  "1 unless the last message to a receiver of findings failed");
    EACH(r, n->receivers)
        write_sample(n, r, !(*r)->failure.message[0], w);
    metric_family(w, "gpusight_receiver_waiting_notices", "gauge", "What a receiver has yet to be told");
    EACH(r, n->receivers)
        write_sample(n, r, (double)(*r)->queue.count, w);
    metric_family(w, "gpusight_receiver_dropped_notices_total", "counter", "What its queue had no room for");
    EACH(r, n->receivers)
        write_sample(n, r, (*r)->queue.dropped, w);
}
