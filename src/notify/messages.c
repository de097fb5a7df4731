#include "notify/messages.h"

#include <math.h>
#include <time.h>

#include "base/text.h"

/* Alertmanager resolves an alert that is not sent again within its life, so a finding's outlasts a hub that
 * is down. */
#define ALERT_LIFE_SECONDS (7 * 86400)
#define WATCHDOG_LIFE_SECONDS 180
#define MOST_LINES_OF_A_KIND 5

static const char *spell_time(arena *a, double at, bool for_mail) {
    char text[64];
    struct tm parts;
    gmtime_r(&(time_t){(time_t)at}, &parts);
    return arena_copy(
        a, (span){text, strftime(text, sizeof text, for_mail ? "%a, %d %b %Y %T +0000" : "%FT%TZ", &parts)});
}

json_t *message_notice(const finding *f, const char *public_url) {
    AUTO_ARENA arena a = {0};
    json_t *notice = columns_to_json(columns_of_findings(&a), f);
    json_object_set_new(notice, "url",
                        json_from_text(arena_format(&a, "%s/#/findings/%s", public_url, f->id)));
    return notice;
}

json_t *message_labels(const finding *f, bool demo) {
    const char *const names[][2] = {{"alertname", finding_kind_names[f->kind]},
                                    {"kind", finding_kind_names[f->kind]},
                                    {"severity", severity_names[f->severity]},
                                    {"service", "gpusight"},
                                    {"finding", f->id},
                                    {"node", f->node},
                                    {"gpu", f->gpu},
                                    {"workload", f->workload},
                                    {"user", f->users.count ? f->users.items[0] : NULL},
                                    {"group", f->group},
                                    {"simulated", demo ? "true" : NULL}};
    json_t *labels = json_object();
    for (size_t i = 0; i < COUNT_OF(names); i++)
        json_set_known(labels, names[i][0], json_from_text(names[i][1]));
    return labels;
}

json_t *message_alert(const json_t *notice, json_t *labels, bool is_over) {
    json_t *url = json_object_get(notice, "url");
    return json_pack("{so s{sO sO sO} sO sO sb}", "labels", labels, "annotations", "summary",
                     json_object_get(notice, "summary"), "description", json_object_get(notice, "action"),
                     "url", url, "generatorURL", url, "since", json_object_get(notice, "since"), "is_over",
                     is_over);
}

json_t *message_watchdog(const char *public_url, double now) {
    return json_pack("{s{ss ss ss} s{ss} so sf si}", "labels", "alertname", "GpusightWatchdog", "severity",
                     "none", "service", "gpusight", "annotations", "summary",
                     "This fires while the hub is well. Route it to a dead man's switch.", "generatorURL",
                     json_from_text(public_url), "since", now, "life", WATCHDOG_LIFE_SECONDS);
}

void message_for_alertmanager(json_t *alerts, double now, buffer *out) {
    AUTO_ARENA arena a = {0};
    EACH_JSON(alert, alerts) {
        double life = json_is_true(json_object_get(alert, "is_over"))
                          ? 0
                          : maybe_or(json_get_number(alert, "life"), known(ALERT_LIFE_SECONDS)).value;
        json_object_update_new(
            alert, json_pack("{ss ss}", "startsAt",
                             spell_time(&a, fmin(json_get_number(alert, "since").value, now), false),
                             "endsAt", spell_time(&a, now + life, false)));
        json_object_del(alert, "since");
        json_object_del(alert, "is_over");
        json_object_del(alert, "life");
    }
    json_write(out, alerts, JSON_COMPACT);
}

void message_for_silence(const finding *f, const char *id, period when, buffer *out) {
    AUTO_ARENA arena a = {0};
    AUTO_JSON json_t *silence = json_pack(
        "{ss* s[{ss ss sb}] ss ss ss so}", "id", id, "matchers", "name", "finding", "value", f->id, "isRegex",
        false, "startsAt", spell_time(&a, when.start, false), "endsAt", spell_time(&a, ceil(when.end), false),
        "createdBy", "gpusight", "comment",
        json_from_text(f->maintenance ? "planned maintenance" : text_or(f->note, "silenced in gpusight")));
    json_write(out, silence, JSON_COMPACT);
}

/* Slack takes <...> for links and mentions. */
static void add_for_slack(buffer *out, const char *text) {
    AUTO_BUFFER buffer plain = {0};
    text_add_printable(&plain, span_of(text));
    for (const char *c = buffer_text(&plain); *c; c++)
        strchr("&<>", *c) ? buffer_add_text(out, *c == '&'   ? "&amp;"
                                                 : *c == '<' ? "&lt;"
                                                             : "&gt;")
                          : buffer_add_char(out, *c);
}

static const char *reference_to(arena *a, const json_t *notice) {
    const char *group = json_get_text(notice, "group");
    return arena_format(a, "Finding %s%s%s: %s", json_get_text(notice, "id"), group ? ", group " : "",
                        text_or(group, ""), json_get_text(notice, "url"));
}

void message_for_webhook(json_t *notices, bool demo, buffer *out) {
    AUTO_ARENA arena a = {0};
    AUTO_BUFFER buffer text = {0};
    size_t counts[2][FINDING_KIND_COUNT] = {0};
    buffer_add_text(&text, demo ? "gpusight (simulated data)" : "gpusight");
    EACH_JSON(f, notices) {
        bool closed = json_get_number(f, "closed_at").known;
        size_t kind = text_choice(json_get_text(f, "kind"), finding_kind_names, FINDING_KIND_COUNT, 0);
        if (counts[closed][kind]++ >= MOST_LINES_OF_A_KIND)
            continue;
        buffer_format(&text, "\n[%s] %s: ", closed ? "resolved" : json_get_text(f, "severity"),
                      finding_kind_names[kind]);
        add_for_slack(&text, arena_format(&a, "%s. %s%s%s", json_get_text(f, "summary"),
                                          closed ? "" : text_or(json_get_text(f, "action"), ""),
                                          closed ? "" : " ", reference_to(&a, f)));
    }
    for (int closed = 0; closed < 2; closed++)
        for (finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
            if (counts[closed][kind] > MOST_LINES_OF_A_KIND)
                buffer_format(&text, "\n%zu %s findings %s in all; `gpusight findings` lists them.",
                              counts[closed][kind], finding_kind_names[kind], closed ? "resolved" : "opened");
    AUTO_JSON json_t *message =
        json_pack("{so sO}", "text", json_from_text(buffer_text(&text)), "findings", notices);
    json_write(out, message, JSON_COMPACT);
}

/* A line of a mail may have 998 bytes. */
static void add_mail_line(buffer *out, const char *text) {
    text_add_printable(out, (span){text, strnlen(text, 900)});
}

void message_for_owner(const json_t *notice, const char *from, const char *to, double now, buffer *out) {
    AUTO_ARENA arena a = {0};
    buffer_format(
        out,
        "From: %s\r\nTo: %s\r\nDate: %s\r\nMessage-ID: <%s.%s>\r\nSubject: Your GPU job looks "
        "idle\r\nAuto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n"
        "Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: 8bit\r\n\r\nHello,\r\n\r\n",
        from, to, spell_time(&a, now, true), json_get_text(notice, "id"), from);
    add_mail_line(out, text_or(json_get_text(notice, "summary"), ""));
    buffer_add_text(out, ".\r\n\r\nIf you no longer need its GPUs, please end it so that others can use "
                         "them.\r\nIf this is expected, there is nothing to do: we will not write about it "
                         "again.\r\n\r\n");
    add_mail_line(out, reference_to(&a, notice));
    buffer_add_text(out, "\r\n\r\nThank you,\r\ngpusight\r\n");
}
