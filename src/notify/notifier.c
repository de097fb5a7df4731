#include "notify/notifier.h"

#include <math.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "base/worker.h"
#include "net/url.h"
#include "notify/mail.h"
#include "notify/messages.h"

#define MOST_OF_A_KIND 4
#define REPEAT_SECONDS 60
#define LONGEST_GATHERING_SECONDS 30
#define LONGEST_RETRY_SECONDS 60
#define WORTH_RESOLVING_SECONDS 86400

const option notify_options[] = {
    {"alertmanager", OPTION_TEXT, "URL", "Send findings to this Alertmanager", .repeats = true},
    {"webhook", OPTION_TEXT, "URL", "Post findings here, as Slack takes them", .repeats = true},
    {"smtp", OPTION_TEXT, "URL",
     "Mail the owner of an idle workload through smtp://host:25 or smtps://user@host"},
    {"smtp-password-file", OPTION_PATH, "FILE", "The SMTP user's password"},
    {"mail-domain", OPTION_TEXT, "DOMAIN", "A user's address is USER@DOMAIN"},
    {"mail-from", OPTION_TEXT, "ADDRESS", "Send as this, if not gpusight@DOMAIN"},
    {0}};

typedef enum { TO_ALERTMANAGER, TO_WEBHOOK, TO_OWNER } receiver_kind;

typedef struct {
    notifier *notifier;
    receiver_kind kind;
    const char *url;
    unsigned opened_bit, closed_bit; /* in a finding's `told` */
    http_call *call;
    worker *mailing;
    mail mail;
    arena memory;         /* of the message under way */
    finding_list carried; /* copies of what it tells of */
    size_t waiting;
    double retry_at, retry_seconds, repeat_at, first_waiting_at, last_waiting_at;
} receiver;

struct notifier {
    findings *findings;
    http_client *http;
    arena memory;
    receiver receivers[2 * MOST_OF_A_KIND + 1];
    size_t count;
    const char *domain;
    bool demo;
};

static unsigned told(const finding *f) {
    return (unsigned)f->told.value;
}

static void drop_message(receiver *r) {
    EACH(f, r->carried)
        finding_free(*f);
    r->carried = (finding_list){0};
    arena_free(&r->memory);
}

static void end_delivery(receiver *r, const char *failure) {
    AUTO_MAP map carried = {0};
    if (!failure != (r->retry_seconds == 0))
        log_line("%s: %s%s", url_shown(&r->memory, r->url, false),
                 failure ? "cannot deliver findings, and will try again: " : "findings are delivered again",
                 text_or(failure, ""));
    r->retry_seconds = failure ? fmin(LONGEST_RETRY_SECONDS, fmax(1, 1.5 * r->retry_seconds)) : 0;
    r->retry_at = clock_now().steady + r->retry_seconds;
    r->repeat_at = failure ? 0 : r->retry_at + REPEAT_SECONDS;
    EACH(f, r->carried)
        map_put(&carried, span_of((*f)->id), failure ? NULL : *f);
    EACH(f, r->notifier->findings->all) {
        const finding *sent = map_get(&carried, span_of((*f)->id));
        unsigned now = !sent                   ? told(*f)
                       : sent->closed_at.known ? told(*f) | r->opened_bit | r->closed_bit
                       : sent->silenced        ? told(*f) & ~r->opened_bit
                                               : told(*f) | r->opened_bit;
        (*f)->is_stored &= now == told(*f);
        (*f)->told = known(now);
    }
    drop_message(r);
}

static void on_answer(void *context, const http_answer *answer) {
    end_delivery(context, answer->failure);
}

static void send_mail(void *context) {
    mail_send(&((receiver *)context)->mail);
}

static void on_mailed(void *context) {
    receiver *r = context;
    r->mailing = NULL;
    end_delivery(r, r->mail.sent || r->mail.refused ? NULL : r->mail.failure.message);
}

static bool owner_was_told(const receiver *r, const finding *idle) {
    EACH(f, r->notifier->findings->all)
        if (told(*f) & r->opened_bit && text_equal((*f)->subject, idle->subject))
            return true;
    return false;
}

static bool is_news(const receiver *r, const finding *f, double now) {
    bool has_opening = told(f) & r->opened_bit;
    if (r->kind == TO_OWNER)
        return f->kind == FINDING_IDLE && !has_opening && !f->closed_at.known && !f->silenced &&
               !f->acknowledged_at.known && f->users.count && mail_is_address(f->users.items[0]) &&
               !owner_was_told(r, f);
    if (f->closed_at.known)
        return has_opening && !(told(f) & r->closed_bit) &&
               now - f->closed_at.value < WORTH_RESOLVING_SECONDS;
    return f->silenced ? has_opening && r->kind == TO_ALERTMANAGER : !has_opening;
}

static void send_message(receiver *r, double now) {
    notifier *n = r->notifier;
    AUTO_BUFFER buffer body = {0};
    if (r->kind != TO_OWNER) {
        r->kind == TO_WEBHOOK ? message_for_webhook(r->carried, n->demo, &body)
                              : message_for_alertmanager(r->carried, now, n->demo, &body);
        http_call_start(n->http,
                        &(http_question){{r->url, .on_the_internet = r->kind == TO_WEBHOOK},
                                         .body = buffer_span(&body),
                                         .headers = {"Content-Type: application/json"},
                                         10},
                        &r->call, on_answer, r);
        return;
    }
    const char *user = r->carried.items[0]->users.items[0];
    r->mail = (mail){r->url, r->mail.password_file, r->mail.from,
                     strchr(user, '@') ? user : arena_format(&r->memory, "%s@%s", user, n->domain)};
    message_for_owner(r->carried.items[0], r->mail.from, r->mail.to, now, &body);
    r->mail.text = span_of(arena_copy(&r->memory, buffer_span(&body)));
    if (!(r->mailing = worker_start(http_client_loop(n->http), send_mail, on_mailed, r)))
        end_delivery(r, "no thread could be started");
}

static void poke(receiver *r, moment now, double interval_seconds) {
    const findings *all = r->notifier->findings;
    size_t waiting = 0;
    EACH(f, all->all)
        waiting += is_news(r, *f, now.at);
    r->first_waiting_at = r->waiting ? r->first_waiting_at : now.steady;
    r->last_waiting_at = waiting > r->waiting ? now.steady : r->last_waiting_at;
    r->waiting = waiting;
    /* A rack's nodes fall silent one after another, so a webhook waits for a lull. */
    bool gathering = r->kind == TO_WEBHOOK &&
                     now.steady - r->last_waiting_at < fmax(2, 2 * interval_seconds) &&
                     now.steady - r->first_waiting_at < LONGEST_GATHERING_SECONDS;
    bool repeats = r->kind == TO_ALERTMANAGER && now.steady >= r->repeat_at;
    if (gathering || (!waiting && !repeats))
        return;
    EACH(f, all->all)
        if ((is_news(r, *f, now.at) ||
             (r->kind == TO_ALERTMANAGER && !(*f)->closed_at.known && !(*f)->silenced)) &&
            !(r->kind == TO_OWNER && r->carried.count))
            ARRAY_ADD(&r->memory, r->carried, finding_copy(*f));
    r->waiting = 0;
    if (r->carried.count)
        send_message(r, now.at);
}

void notifier_poke(notifier *n, double interval_seconds) {
    moment now = clock_now();
    for (receiver *r = n->receivers; r < n->receivers + n->count; r++)
        if (!r->call && !r->mailing && now.steady >= r->retry_at)
            poke(r, now, interval_seconds);
}

static bool add_receivers(notifier *n, const settings *s, const char *name, receiver_kind kind, error *err) {
    unsigned place = kind * MOST_OF_A_KIND;
    for (const setting *given = NULL; (given = settings_next(s, name, given)); place++) {
        const char *url = NULL;
        if (place == (kind + 1) * MOST_OF_A_KIND)
            return error_set(err, "%s: over the limit of %d", given->place, MOST_OF_A_KIND);
        if (!url_tidy(&n->memory, given->text, &url, err))
            return error_prefix(err, "%s", given->place);
        if (kind == TO_ALERTMANAGER && !span_ends(span_of(url), "/api/v2/alerts"))
            url = arena_format(&n->memory, "%s/api/v2/alerts", url);
        n->receivers[n->count++] =
            (receiver){n, kind, kind == TO_WEBHOOK && strstr(given->text, "://") ? given->text : url,
                       1U << 2 * place, 2U << 2 * place};
    }
    return true;
}

static bool add_mailer(notifier *n, const settings *s, error *err) {
    const char *server = settings_text(s, "smtp"), *from = settings_text(s, "mail-from");
    n->domain = settings_text(s, "mail-domain");
    if (!server)
        return true;
    if (n->demo || !mail_is_address(n->domain) || (from && !mail_is_address(from)))
        return error_set(
            err,
            n->demo
                ? "--demo's users are made up, so drop --smtp"
                : "--smtp needs --mail-domain, such as example.org, and --mail-from must be a bare address");
    n->receivers[n->count++] = (receiver){
        n, TO_OWNER, strstr(server, "://") ? server : arena_format(&n->memory, "smtp://%s", server),
        1U << 4 * MOST_OF_A_KIND,
        .mail = {NULL, settings_text(s, "smtp-password-file"),
                 text_or(from, arena_format(&n->memory, "gpusight@%s", n->domain))}};
    return true;
}

notifier *notifier_new(struct event_base *loop, const settings *s, findings *all, bool demo, error *err) {
    notifier *n = memory_new(sizeof *n);
    *n = (notifier){all, http_client_new(loop), .demo = demo};
    if (add_receivers(n, s, "alertmanager", TO_ALERTMANAGER, err) &&
        add_receivers(n, s, "webhook", TO_WEBHOOK, err) && add_mailer(n, s, err))
        return n;
    notifier_free(n);
    return NULL;
}

void notifier_free(notifier *n) {
    if (!n)
        return;
    for (receiver *r = n->receivers; r < n->receivers + n->count; r++) {
        http_call_cancel(&r->call);
        if (!worker_abandon(r->mailing))
            return;
        drop_message(r);
    }
    http_client_free(n->http);
    arena_free(&n->memory);
    free(n);
}
