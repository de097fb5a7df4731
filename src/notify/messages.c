#include "notify/messages.h"

#include <time.h>

#include "base/text.h"
#include "model/columns.h"

/* Alertmanager resolves an alert that is not sent again within this. */
#define ALERT_LIFE_SECONDS 300
#define MOST_LINES_OF_A_KIND 5

static const char *spell_time(arena *a, double at, bool for_mail) {
    char text[64];
    struct tm parts;
    gmtime_r(&(time_t){(time_t)at}, &parts);
    return arena_copy(
        a, (span){text, strftime(text, sizeof text, for_mail ? "%a, %d %b %Y %T +0000" : "%FT%TZ", &parts)});
}

void message_for_alertmanager(finding_list news, double now, bool demo, buffer *out) {
    AUTO_ARENA arena a = {0};
    AUTO_JSON json_t *alerts = json_array();
    EACH(each, news) {
        const finding *f = *each;
        const char *const names[][2] = {{"alertname", finding_kind_names[f->kind]},
                                        {"kind", finding_kind_names[f->kind]},
                                        {"severity", severity_names[f->severity]},
                                        {"service", "gpusight"},
                                        {"finding", f->id},
                                        {"node", f->node},
                                        {"gpu", f->gpu},
                                        {"workload", f->workload},
                                        {"user", f->users.count ? f->users.items[0] : NULL},
                                        {"simulated", demo ? "true" : NULL}};
        json_t *labels = json_object();
        for (size_t i = 0; i < COUNT_OF(names); i++)
            json_set_known(labels, names[i][0], json_from_text(names[i][1]));
        double ends_at = f->closed_at.known || f->silenced ? now : now + ALERT_LIFE_SECONDS;
        json_array_append_new(
            alerts, json_pack("{so s{so so} ss ss}", "labels", labels, "annotations", "summary",
                              json_from_text(f->summary), "description", json_from_text(f->action),
                              "startsAt", spell_time(&a, f->since.value < now ? f->since.value : now, false),
                              "endsAt", spell_time(&a, ends_at, false)));
    }
    json_write(out, alerts, JSON_COMPACT);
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

void message_for_webhook(finding_list news, bool demo, buffer *out) {
    AUTO_ARENA arena a = {0};
    AUTO_BUFFER buffer text = {0};
    size_t counts[2][FINDING_KIND_COUNT] = {0};
    json_t *listed = json_array();
    column_list columns = columns_of_findings(&a);
    buffer_add_text(&text, demo ? "gpusight (simulated data)" : "gpusight");
    EACH(each, news) {
        const finding *f = *each;

        json_array_append_new(listed, columns_to_json(columns, f));
        if (counts[f->closed_at.known][f->kind]++ >= MOST_LINES_OF_A_KIND)
            continue;
        buffer_format(&text, "\n[%s] %s: ", f->closed_at.known ? "resolved" : severity_names[f->severity],
                      finding_kind_names[f->kind]);
        add_for_slack(&text,
                      f->closed_at.known ? f->summary : arena_format(&a, "%s. %s", f->summary, f->action));
    }
    for (int closed = 0; closed < 2; closed++)
        for (finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
            if (counts[closed][kind] > MOST_LINES_OF_A_KIND)
                buffer_format(&text, "\n%zu %s findings %s in all; `gpusight findings` lists them.",
                              counts[closed][kind], finding_kind_names[kind], closed ? "resolved" : "opened");
    AUTO_JSON json_t *message =
        json_pack("{so so}", "text", json_from_text(buffer_text(&text)), "findings", listed);
    json_write(out, message, JSON_COMPACT);
}

void message_for_owner(const finding *idle, const char *from, const char *to, double now, buffer *out) {
    AUTO_ARENA arena a = {0};
    buffer_format(
        out,
        "From: %s\r\nTo: %s\r\nDate: %s\r\nMessage-ID: <%s.%s>\r\nSubject: Your GPU job looks "
        "idle\r\nAuto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n"
        "Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: 8bit\r\n\r\nHello,\r\n\r\n",
        from, to, spell_time(&a, now, true), idle->id, from);
    text_add_printable(out, (span){idle->summary, strnlen(idle->summary, 900)});
    buffer_add_text(out, ".\r\n\r\nIf you no longer need its GPUs, please end it so that others can use "
                         "them.\r\nIf this is expected, there is nothing to do: we will not write about it "
                         "again.\r\n\r\nThank you,\r\ngpusight\r\n");
}
