#include "notify/messages.h"

#include <math.h>
#include <time.h>

#include "base/map.h"
#include "base/text.h"

/* Alertmanager resolves an alert that is not sent again within its life, so a finding's outlasts a hub that
 * is down. */
#define ALERT_LIFE_SECONDS (7 * 86400)
#define WATCHDOG_LIFE_SECONDS 180
#define MOST_LINES_OF_A_KIND 5
#define TEST_LIFE_SECONDS 120
#define TEST_WORDS "This is a test from `gpusight check`. Nothing is wrong."

static const char *spell_time(arena *a, double at) {
    char text[64];
    struct tm parts;
    gmtime_r(&(time_t){(time_t)at}, &parts);
    return arena_copy(a, (span){text, strftime(text, sizeof text, "%FT%TZ", &parts)});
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

/* An id has the moment at which one hub saw it. The other labels say all else but which Xid, budget or
 * trouble it is. */
void message_label_for_pair(const finding *f, json_t *labels) {
    bool is_of_subject = f->kind == FINDING_MONITOR || f->kind == FINDING_OVER_BUDGET;
    uint64_t hash = f->kind * 1024 + (f->kind == FINDING_XID ? (uint64_t)f->baseline.value : 0);
    const char *const texts[] = {f->node, f->gpu, f->workload, is_of_subject ? f->subject : NULL};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hash = map_stable_hash(span_of(texts[i]), hash);
    json_object_set_new(labels, "finding", json_sprintf("%016llx", (unsigned long long)hash));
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

json_t *message_test(const char *user) {
    return json_pack("{ss ss s[s] s[o]}", "kind", "test", "subject", "a test", "lines", TEST_WORDS, "users",
                     json_from_text(user));
}

json_t *message_test_alert(const char *public_url, double now) {
    return json_pack("{s{ss ss ss} s{ss} so sf si}", "labels", "alertname", "GpusightTest", "severity",
                     "info", "service", "gpusight", "annotations", "summary", TEST_WORDS, "generatorURL",
                     json_from_text(public_url), "since", now, "life", TEST_LIFE_SECONDS);
}

void message_for_alertmanager(json_t *alerts, double now, buffer *out) {
    AUTO_ARENA arena a = {0};
    EACH_JSON(alert, alerts) {
        double life = json_is_true(json_object_get(alert, "is_over"))
                          ? 0
                          : maybe_or(json_get_number(alert, "life"), known(ALERT_LIFE_SECONDS)).value;
        json_object_update_new(alert,
                               json_pack("{ss ss}", "startsAt",
                                         spell_time(&a, fmin(json_get_number(alert, "since").value, now)),
                                         "endsAt", spell_time(&a, now + life)));
        json_object_del(alert, "since");
        json_object_del(alert, "is_over");
        json_object_del(alert, "life");
    }
    json_write(out, alerts, JSON_COMPACT);
}

void message_for_silence(const finding *f, const char *id, period when, buffer *out) {
    AUTO_ARENA arena a = {0};
    AUTO_JSON json_t *labels = json_loads(text_or(f->told_as, "{}"), 0, NULL);
    AUTO_JSON json_t *silence = json_pack(
        "{ss* s[{ss ss sb}] ss ss ss so}", "id", id, "matchers", "name", "finding", "value",
        text_or(json_get_text(labels, "finding"), f->id), "isRegex", false, "startsAt",
        spell_time(&a, when.start), "endsAt", spell_time(&a, ceil(when.end)), "createdBy", "gpusight",
        "comment",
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

const char *message_reference(arena *a, const json_t *notice) {
    const char *group = json_get_text(notice, "group");
    return arena_format(a, "Finding %s%s%s: %s", json_get_text(notice, "id"), group ? ", group " : "",
                        text_or(group, ""), json_get_text(notice, "url"));
}

bool message_is_of_finding(const json_t *notice) {
    return !json_object_get(notice, "lines");
}

string_array message_lines(arena *a, const json_t *notices, size_t most_of_a_kind) {
    string_array lines = {0};
    size_t counts[2][FINDING_KIND_COUNT] = {0};
    EACH_JSON(f, notices) {
        EACH_JSON(line, json_object_get(f, "lines"))
            ARRAY_ADD(a, lines, json_string_value(line));
        bool closed = json_get_number(f, "closed_at").known;
        size_t kind = text_choice(json_get_text(f, "kind"), finding_kind_names, FINDING_KIND_COUNT, 0);
        if (message_is_of_finding(f) && counts[closed][kind]++ < most_of_a_kind)
            ARRAY_ADD(a, lines,
                      arena_format(a, "[%s] %s: %s. %s%s%s",
                                   closed ? "resolved" : json_get_text(f, "severity"),
                                   finding_kind_names[kind], json_get_text(f, "summary"),
                                   closed ? "" : text_or(json_get_text(f, "action"), ""), closed ? "" : " ",
                                   message_reference(a, f)));
    }
    for (int closed = 0; closed < 2; closed++)
        for (finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
            if (counts[closed][kind] > most_of_a_kind)
                ARRAY_ADD(a, lines,
                          arena_format(a, "%zu %s findings %s in all; `gpusight findings` lists them.",
                                       counts[closed][kind], finding_kind_names[kind],
                                       closed ? "resolved" : "opened"));
    return lines;
}

void message_for_webhook(json_t *notices, bool demo, buffer *out) {
    AUTO_ARENA arena a = {0};
    AUTO_BUFFER buffer text = {0};
    string_array lines = message_lines(&a, notices, MOST_LINES_OF_A_KIND);
    buffer_add_text(&text, demo ? "gpusight (simulated data)" : "gpusight");
    EACH(line, lines) {
        buffer_add_char(&text, '\n');
        add_for_slack(&text, *line);
    }
    AUTO_JSON json_t *message =
        json_pack("{so s[] s[]}", "text", json_from_text(buffer_text(&text)), "findings", "digests");
    EACH_JSON(notice, notices)
        if (!text_equal(json_get_text(notice, "kind"), "test"))
            json_array_append(
                json_object_get(message, message_is_of_finding(notice) ? "findings" : "digests"), notice);
    json_write(out, message, JSON_COMPACT);
}
