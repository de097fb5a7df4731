#include "notify/messages.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/text_list.h"
#include "words/finding_columns.h"
#include "words/incident_columns.h"

#define MOST_LINES_OF_A_KIND 5

static json_t *link_to(const finding *f, const char *public_url) {
    AUTO_ARENA arena a = {0};
    return json_from_text(arena_format(&a, "%s/#/findings/%s", public_url, f->id));
}

/* Without the jobs' names, since a team's receiver is told only of its own jobs. */
static json_t *fields_of(column_list columns, const void *item) {
    json_t *fields = columns_to_json(columns, item);
    json_object_del(fields, "workload_names");
    return fields;
}

json_t *message_notice(const finding *f, const char *public_url) {
    AUTO_ARENA arena a = {0};
    json_t *notice = fields_of(finding_columns(&a), f);
    json_object_set_new(notice, "url", link_to(f, public_url));
    return notice;
}

static json_t *workloads_of(finding_list all) {
    AUTO_ARENA arena a = {0};
    string_array workloads = {0};
    EACH(f, all)
        EACH(id, (*f)->workloads)
            text_add_once(&a, &workloads, *id);
    return json_from_texts(workloads);
}

json_t *message_incident(const incident_share *share, const char *public_url) {
    AUTO_ARENA arena a = {0};
    json_t *news = fields_of(incident_columns(&a), share->incident);
    const finding *cause = share->audible.count ? share->audible.items[0] : share->findings.items[0];
    json_object_set_new(news, "url", link_to(cause, public_url));
    /* A team's receiver is not told which other jobs went idle. */
    if (share->is_partial)
        json_object_set_new(news, "workloads", workloads_of(share->findings));
    return news;
}

json_t *message_ended_incident(json_t *told, const incident *whole, finding_list closed) {
    AUTO_ARENA arena a = {0};
    json_t *news = told ? json_copy(told) : json_object();
    if (whole) {
        json_object_update_new(news, fields_of(incident_columns(&a), whole));
    } else {
        json_object_set_new(news, "state", json_from_text("closed"));
        json_object_set_new(news, "closed_at", json_from_maybe(known(clock_now().at)));
    }
    json_object_set_new(news, "workloads", workloads_of(closed));
    return news;
}

json_t *message_test(const char *user) {
    return JSON_OBJECT({"kind", json_from_text("test")}, {"subject", json_from_text("a test")},
                       {"at", json_real(clock_now().at)}, {"lines", json_pack("[s]", TEST_TEXT)},
                       {"users", json_pack("[o]", json_from_text(user))});
}

/* Slack takes <...> for links and mentions. */
static void add_for_slack(buffer *out, const char *text) {
    AUTO_BUFFER buffer plain = {0};
    text_add_printable(&plain, span_of(text));
    for (const char *c = buffer_text(&plain); *c; c++) {
        if (*c == '&')
            buffer_add_text(out, "&amp;");
        else if (*c == '<')
            buffer_add_text(out, "&lt;");
        else if (*c == '>')
            buffer_add_text(out, "&gt;");
        else
            buffer_add_char(out, *c);
    }
}

const char *message_reference(arena *a, const json_t *notice) {
    const char *group = json_get_text(notice, "group");
    return arena_format(a, "Finding %s%s%s: %s", json_get_text(notice, "id"), group ? ", group " : "",
                        text_or(group, ""), json_get_text(notice, "url"));
}

bool message_is_of_finding(const json_t *notice) {
    return !json_object_get(notice, "lines");
}

bool message_is_of_end(const json_t *notice) {
    return text_equal(json_text_at(notice, "news.change"), CHANGE_CLOSED) ||
           json_get_number(notice, "closed_at").known;
}

const json_t *message_cause(const json_t *notice) {
    const json_t *first = json_array_get(json_object_get(notice, "findings"), 0);
    return first ? first : notice;
}

const char *message_heading(arena *a, const json_t *notice) {
    const char *change = json_text_at(notice, "news.change");
    const json_t *cause = message_cause(notice);
    const char *grade = text_or(json_text_at(notice, "news.severity"), json_get_text(cause, "severity"));
    const char *again = text_equal(change, CHANGE_UPDATED)    ? ", update"
                        : text_equal(change, CHANGE_REMINDER) ? ", still there after maintenance"
                                                              : "";
    return arena_format(a, "[%s%s] %s", message_is_of_end(notice) ? "resolved" : grade, again,
                        text_or(json_get_text(cause, "kind"), "incident"));
}

static size_t kind_of(const json_t *f) {
    return text_choice(json_get_text(f, "kind"), finding_kind_names, FINDING_KIND_COUNT, 0);
}

/* " It has 1 xid finding and 2 idle findings." Nothing for an incident of one. */
static const char *count_findings(arena *a, const json_t *findings) {
    size_t counts[FINDING_KIND_COUNT] = {0};
    string_array parts = {0};
    EACH_JSON(f, findings)
        counts[kind_of(f)]++;
    EACH_JSON(f, findings) {
        size_t kind = kind_of(f), count = counts[kind];
        if (count)
            ARRAY_ADD(
                a, parts,
                arena_format(a, "%zu %s finding%s", count, finding_kind_names[kind], count > 1 ? "s" : ""));
        counts[kind] = 0;
    }
    return json_array_size(findings) > 1 ? arena_format(a, " It has %s.", text_list(a, parts, 0)) : "";
}

static const char *line_of(arena *a, const json_t *notice) {
    const json_t *news = json_object_get(notice, "news"), *cause = message_cause(notice);
    const char *place = json_get_text(news, "place"), *remedy = json_get_text(news, "remedy");
    const char *own = json_get_text(cause, "summary"),
               *summary = text_or(json_get_text(news, "summary"), own);
    /* A route may take only what followed from the cause. */
    bool is_part =
        json_is_true(json_object_get(cause, "is_waste")) && json_is_false(json_object_get(news, "is_waste"));
    const char *action = json_get_text(news && !is_part ? news : cause, "action");
    AUTO_BUFFER buffer line = {0};
    buffer_format(&line, "%s: %s.", message_heading(a, notice),
                  text_or(is_part ? own : summary, "it is over"));
    if (!message_is_of_end(notice)) {
        if (is_part)
            buffer_format(&line, " Its cause: %s.", summary);
        buffer_format(&line, " %s%s", text_or(action, ""),
                      count_findings(a, json_object_get(notice, "findings")));
        if (place)
            buffer_format(&line, " Place: %s.", place);
        else if (json_get_text(news, "nearest_place"))
            buffer_format(&line, " Nearest place: %s.", json_get_text(news, "nearest_place"));
        if (remedy)
            buffer_format(&line, " Remedy: %s.", remedy);
    }
    if (news)
        buffer_format(&line, " Incident %s.", json_get_text(news, "id"));
    if (json_get_text(cause, "id"))
        buffer_format(&line, " %s", message_reference(a, cause));
    return arena_copy(a, buffer_span(&line));
}

string_array message_lines(arena *a, const json_t *notices, size_t most_of_a_kind) {
    string_array lines = {0};
    size_t counts[2][FINDING_KIND_COUNT] = {0};
    EACH_JSON(notice, notices) {
        EACH_JSON(line, json_object_get(notice, "lines"))
            ARRAY_ADD(a, lines, json_string_value(line));
        if (message_is_of_finding(notice) &&
            counts[message_is_of_end(notice)][kind_of(message_cause(notice))]++ < most_of_a_kind)
            ARRAY_ADD(a, lines, line_of(a, notice));
    }
    for (int closed = 0; closed < 2; closed++)
        for (finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
            if (counts[closed][kind] > most_of_a_kind)
                ARRAY_ADD(a, lines,
                          arena_format(a, "%zu %s incidents %s in all; `gpusight incidents` lists them.",
                                       counts[closed][kind], finding_kind_names[kind],
                                       closed ? "resolved" : "opened"));
    return lines;
}

/* A script must not act on an opening that the same message ends. */
static json_t *latest_news(const json_t *notices) {
    AUTO_MAP map latest = {0};
    json_t *list = json_array();
    EACH_JSON(notice, notices)
        map_put(&latest, span_of(json_text_at(notice, "news.id")), notice);
    EACH_JSON(notice, notices) {
        json_t *news = json_object_get(notice, "news");
        if (news && map_get(&latest, span_of(json_get_text(news, "id"))) == notice)
            json_array_append(list, news);
    }
    return list;
}

void message_for_webhook(const json_t *notices, bool demo, size_t most_findings, buffer *out) {
    AUTO_ARENA arena a = {0};
    AUTO_BUFFER buffer text = {0};
    string_array lines = message_lines(&a, notices, MOST_LINES_OF_A_KIND);
    json_t *findings = json_array(), *digests = json_array();
    buffer_add_text(&text, demo ? "gpusight (simulated data)" : "gpusight");
    EACH(line, lines) {
        buffer_add_char(&text, '\n');
        add_for_slack(&text, *line);
    }
    EACH_JSON(notice, notices) {
        const json_t *own = json_object_get(notice, "findings");
        for (size_t i = 0; i < json_array_size(own) && i < most_findings; i++)
            json_array_append(findings, json_array_get(own, i));
        if (!own && !text_equal(json_get_text(notice, "kind"), "test"))
            json_array_append(message_is_of_finding(notice) ? findings : digests, notice);
    }
    AUTO_JSON json_t *message =
        JSON_OBJECT({"text", json_from_text(buffer_text(&text))}, {"demo", json_boolean(demo)},
                    {"incidents", latest_news(notices)}, {"findings", findings}, {"digests", digests});
    json_write(out, message, JSON_COMPACT);
}
