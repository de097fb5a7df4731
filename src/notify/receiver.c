#include "notify/receiver.h"

#include <math.h>

#include "base/log.h"
#include "base/secret.h"
#include "base/text.h"
#include "net/url.h"
#include "notify/alerts.h"
#include "notify/letters.h"
#include "notify/messages.h"

#define REPEAT_SECONDS 60
#define LONGEST_GATHERING_SECONDS 30
#define LONGEST_RETRY_SECONDS 60
#define MOST_IN_A_MESSAGE 5000
#define ALERTS_PATH "alerts"

const char *receiver_key(arena *a, destination to) {
    const char *place = ARENA_JOIN(a, to.url, to.mailbox, to.part);
    return arena_format(a, "%s %016llx", receiver_kind_names[to.kind],
                        (unsigned long long)map_stable_hash(span_of(place), 0));
}

receiver *receiver_new(const receiver_context *context, destination to, notice_changes *changes) {
    receiver *r = memory_new(sizeof *r);
    arena *a = &r->memory;
    r->context = context;
    r->kind = to.kind;
    r->url = arena_string(a, to.url);
    r->mailbox = arena_string(a, to.mailbox);
    r->name = text_or(r->mailbox, url_shown(a, r->url, false));
    r->queue = (notice_queue){.key = receiver_key(a, to), .changes = changes};
    r->most_in_a_message = to.kind == TO_OWNER ? 1 : MOST_IN_A_MESSAGE;
    span base = span_of(r->url);
    span_drop_suffix(&base, ALERTS_PATH);
    r->silences = (silence_keeper){.http = context->http,
                                   .changes = changes,
                                   .stored_as = ARENA_JOIN(a, r->queue.key, ":silences"),
                                   .url = arena_copy(a, base)};
    r->pages =
        (page_book){.context = context, .queue = &r->queue, .is_of_alerts = to.kind == TO_ALERTMANAGER};
    return r;
}

void receiver_free(receiver *r) {
    http_call_cancel(&r->call);
    silences_free(&r->silences);
    pages_free(&r->pages);
    queue_free(&r->queue);
    if (!worker_abandon(r->mailing))
        return;
    arena_free(&r->mail_memory);
    arena_free(&r->memory);
    free(r);
}

void receiver_restore(receiver *r, const notice_changes *stored) {
    r->is_new = !queue_restore(&r->queue, stored);
    silences_restore(&r->silences, stored);
    if (!r->is_new)
        pages_restore(&r->pages, stored);
}

void receiver_erase_stored(receiver *r) {
    pages_erase_stored(&r->pages);
    notices_change(r->queue.changes, (notice_change){.receiver = r->silences.stored_as, .number = -1});
    notices_change(r->queue.changes, (notice_change){.receiver = r->queue.key, .number = -1});
}

static bool owner_was_told(const findings *all, const finding *idle) {
    EACH(f, all->all)
        if (*f != idle && (*f)->kind == FINDING_IDLE && (*f)->told.known &&
            text_equal((*f)->subject, idle->subject))
            return true;
    return false;
}

static void tell_owners(receiver *r) {
    const receiver_context *c = r->context;
    EACH(each, c->findings->all) {
        const finding *f = *each;
        if (f->kind != FINDING_IDLE || f->closed_at.known || f->silenced || (f->told.known && !r->is_new) ||
            !f->users.count || !mail_is_address(f->users.items[0]) || owner_was_told(c->findings, f))
            continue;
        AUTO_JSON json_t *notice = message_notice(f, c->public_url);
        queue_add(&r->queue, notice);
    }
}

/* What an earlier release told may have closed before any incident had it. */
static void end_lone_findings(receiver *r) {
    EACH(f, r->context->findings->all) {
        bool is_routed = false;
        if (!(*f)->closed_at.known || !(*f)->told_as.count)
            continue;
        EACH(route, r->routes)
            is_routed |= route_takes_finding(route, *f);
        AUTO_JSON json_t *notice = message_notice(*f, r->context->public_url);
        AUTO_JSON json_t *labels = alert_labels_json((*f)->told_as);
        AUTO_JSON json_t *alert = alert_of_incident(notice, labels, true);
        if (is_routed)
            queue_add(&r->queue, r->kind == TO_ALERTMANAGER ? alert : notice);
    }
}

void receiver_queue_news(receiver *r) {
    if (r->kind == TO_OWNER) {
        tell_owners(r);
    } else {
        end_lone_findings(r);
        pages_queue_news(&r->pages, r->routes);
    }
    r->is_new = false;
}

void receiver_tell_digest(receiver *r, const json_t *digest) {
    digest_kind kind = (digest_kind)text_choice(json_get_text(digest, "kind"), digest_kind_names,
                                                DIGEST_KIND_COUNT, WEEKLY_DIGEST);
    bool is_taken = false;
    EACH(route, r->routes)
        is_taken |= route_takes_digest(route, kind, json_get_text(digest, "group"));
    if (is_taken)
        queue_add(&r->queue, digest);
}

void receiver_tell_test(receiver *r, const char *user) {
    AUTO_JSON json_t *test =
        r->kind == TO_ALERTMANAGER ? alert_test(r->context->public_url, clock_now().at) : message_test(user);
    queue_add(&r->queue, test);
}

static void end_delivery(receiver *r, const char *failure, double asked_to_wait) {
    if (!failure != !r->failure.message[0])
        log_line("%s: %s%s", r->name,
                 failure ? "cannot deliver findings, and will try again: " : "findings are delivered again",
                 text_or(failure, ""));
    error_write(&r->failure, "%s", text_or(failure, ""));
    r->retry_seconds = failure ? fmin(LONGEST_RETRY_SECONDS, fmax(1, 1.5 * r->retry_seconds)) : 0;
    r->retry_at = clock_now().steady + fmax(r->retry_seconds, failure ? asked_to_wait : 0);
    r->repeat_at = failure ? 0 : r->is_repeating ? r->retry_at + REPEAT_SECONDS : r->repeat_at;
    if (!failure)
        queue_remove_up_to(&r->queue, r->sending_up_to);
}

static void on_answer(void *context, const http_answer *answer) {
    receiver *r = context;
    if (answer->result.status == 413)
        r->most_in_a_message = (r->sending_size + 1) / 2;
    end_delivery(r, answer->failure, answer->result.retry_after_seconds);
}

static void send_mail(void *context) {
    mail_send(&((receiver *)context)->mail);
}

static void on_mailed(void *context) {
    receiver *r = context;
    r->mailing = NULL;
    if (r->mail.refused && r->kind == TO_OWNER)
        log_line("the mail to %s is dropped: %s", r->mail.to, r->mail.failure.message);
    /* One owner with no mailbox must not hold up the others. */
    bool is_done = r->mail.sent || (r->mail.refused && r->kind == TO_OWNER);
    end_delivery(r, is_done ? NULL : r->mail.failure.message, 0);
}

static bool still_needs_a_mail(const receiver *r, const json_t *notice) {
    EACH(f, r->context->findings->all)
        if (text_equal((*f)->id, json_get_text(notice, "id")))
            return !(*f)->closed_at.known && !(*f)->silenced && !(*f)->acknowledged_at.known;
    return false;
}

static void start_mail(receiver *r, json_t *notices, double now) {
    AUTO_BUFFER buffer body = {0};
    const receiver_context *c = r->context;
    arena *a = &r->mail_memory;
    const json_t *first = json_array_get(notices, 0);
    const char *user =
        r->mailbox ? r->mailbox : json_string_value(json_array_get(json_object_get(first, "users"), 0));
    bool is_for_owner = !r->mailbox && message_is_of_finding(first);
    if (!user || (is_for_owner && !still_needs_a_mail(r, first))) {
        queue_remove_up_to(&r->queue, r->sending_up_to);
        r->failure = r->queue.count ? r->failure : (error){0};
        return;
    }
    arena_free(a);
    r->mail = (mail){.server = r->url,
                     .password_file = arena_string(a, c->smtp_password_file),
                     .from = arena_string(a, c->mail_from),
                     .to = strchr(user, '@') ? arena_string(a, user)
                                             : arena_format(a, "%s@%s", user, c->mail_domain)};
    is_for_owner ? letter_for_owner(first, &r->mail, now, &body)
                 : letter_for_mailbox(notices, c->demo, &r->mail, now, &body);
    r->mail.text = span_of(arena_copy(a, buffer_span(&body)));
    if (!(r->mailing = worker_start(http_client_loop(c->http), send_mail, on_mailed, r)))
        end_delivery(r, "no thread could be started", 0);
}

/* A rack's nodes fall silent one after another, and a fault's echoes follow it, so a page waits for a lull.
 */
static bool is_gathering(receiver *r, double now, double interval_seconds) {
    if (r->queue.last_number > r->seen_number) {
        if (r->seen_number <= r->queue.tried_up_to)
            r->first_waiting_at = now;
        r->last_waiting_at = now;
        r->seen_number = r->queue.last_number;
    }
    return r->kind != TO_OWNER && r->queue.count &&
           now - r->last_waiting_at < fmax(2, 2 * interval_seconds) &&
           now - r->first_waiting_at < LONGEST_GATHERING_SECONDS;
}

/* The id is made from what the message tells, so a retry has the same one, also after a restart. */
static void sign(arena *a, const receiver *r, const json_t *notices, double now, http_question *question) {
    AUTO_BUFFER buffer told = {0};
    json_write(&told, notices, JSON_COMPACT);
    const char *id = arena_format(a, "msg_%s", secret_digest(a, span_of(r->queue.key), buffer_span(&told)));
    const char *timestamp = arena_format(a, "%.0f", floor(now));
    question->headers[1] = arena_format(a, "webhook-id: %s", id);
    question->headers[2] = arena_format(a, "webhook-timestamp: %s", timestamp);
    question->headers[3] = arena_format(a, "webhook-signature: %s",
                                        signing_sign(a, r->context->keys, id, timestamp, question->body));
}

/* A webhook's message is tried again as it was, and later news waits for the next. */
static json_t *next_notices(receiver *r) {
    size_t most = r->most_in_a_message, tried = 0;
    for (const queued_notice *n = r->queue.first; n && n->number <= r->sending_up_to; n = n->next)
        tried++;
    if (r->kind == TO_WEBHOOK && tried && tried < most)
        most = tried;
    json_t *notices = queue_peek(&r->queue, most, &r->sending_up_to);
    if (r->sending_up_to > r->queue.tried_up_to)
        r->queue.tried_up_to = r->sending_up_to;
    r->sending_size = json_array_size(notices);
    EACH_JSON(notice, notices)
        r->sending_size = (size_t)fmax((double)r->sending_size,
                                       (double)json_array_size(json_object_get(notice, "findings")));
    r->sending_size = (size_t)fmax(1, fmin((double)r->sending_size, (double)r->most_in_a_message));
    return notices;
}

/* False if there are none. Alertmanager forgets its alerts when it restarts, so all are repeated now and
 * then. */
static bool write_alerts(const receiver *r, const json_t *notices, bool hub_is_well, double now,
                         buffer *body) {
    AUTO_JSON json_t *alerts = alerts_of_notices(notices);
    if (r->is_repeating)
        pages_add_open_alerts(&r->pages, r->routes, alerts);
    if (r->is_repeating && hub_is_well)
        json_array_append_new(alerts, alert_watchdog(r->context->public_url, now));
    alerts_write(alerts, now, body);
    return json_array_size(alerts) || json_array_size(notices);
}

void receiver_send(receiver *r, bool hub_is_well) {
    AUTO_BUFFER buffer body = {0};
    const receiver_context *c = r->context;
    moment now = clock_now();
    pages_withhold_quiet(&r->pages);
    /* With nothing left to try, it could never be seen to work again. */
    if (!r->queue.count && r->kind != TO_ALERTMANAGER)
        r->failure = (error){0};
    if (!r->queue.count)
        r->queue.tried_up_to = r->queue.last_number;
    r->is_repeating =
        r->kind == TO_ALERTMANAGER && now.steady >= r->repeat_at && r->queue.count <= r->most_in_a_message;
    if (!r->queue.count && !r->is_repeating)
        return;

    AUTO_JSON json_t *notices = next_notices(r);
    if (r->kind == TO_OWNER || r->mailbox) {
        start_mail(r, notices, now.at);
        return;
    }
    if (r->kind == TO_WEBHOOK)
        message_for_webhook(notices, c->demo, r->most_in_a_message, &body);
    else if (!write_alerts(r, notices, hub_is_well, now.at, &body))
        return;
    AUTO_ARENA arena a = {0};
    http_question question = {.endpoint = {.url = r->url, .on_the_internet = r->kind == TO_WEBHOOK},
                              .body = buffer_span(&body),
                              .headers = {"Content-Type: application/json"},
                              .timeout_seconds = 10};
    if (r->kind == TO_WEBHOOK && c->keys.count)
        sign(&a, r, notices, now.at, &question);
    http_call_start(c->http, &question, &r->call, on_answer, r);
}

void receiver_poke(receiver *r, double interval_seconds, bool hub_is_well) {
    AUTO_ARENA arena a = {0};
    double now = clock_now().steady;
    if (r->kind == TO_ALERTMANAGER)
        silences_keep(&r->silences, pages_wanted_silences(&a, &r->pages));
    if (!is_gathering(r, now, interval_seconds) && !r->call && !r->mailing && now >= r->retry_at)
        receiver_send(r, hub_is_well);
}
