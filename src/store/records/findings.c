#include "store/records/findings.h"

#include "base/dates.h"
#include "base/json.h"
#include "base/text.h"
#include "store/records/nodes.h"
#include "store/records/symptoms.h"
#include "store/viewer_filter.h"

typedef struct {
    const char *name;
    size_t offset;
} detail;

/* clang-format off */
#define DETAIL(member) {.name = #member, .offset = offsetof(finding, member)}
static const detail texts[] = {
    DETAIL(id), DETAIL(subject), DETAIL(node), DETAIL(gpu), DETAIL(workload), DETAIL(workload_name),
    DETAIL(note), DETAIL(group), DETAIL(serial), DETAIL(cluster), DETAIL(currency), DETAIL(incident),
    DETAIL(place),
    {.name = "summary", .offset = offsetof(finding, earlier_summary)},
    {.name = "action", .offset = offsetof(finding, earlier_action)}};
static const detail numbers[] = {
    DETAIL(since), DETAIL(closed_at), DETAIL(cost), DETAIL(lasted_seconds), DETAIL(acknowledged_at),
    DETAIL(silenced_until), DETAIL(times_before), DETAIL(baseline), DETAIL(told), DETAIL(faults),
    DETAIL(xid_count), DETAIL(is_timed), DETAIL(energy_joules), DETAIL(was_planned), DETAIL(onset_seconds),
    DETAIL(onset_spread_seconds), DETAIL(shared), DETAIL(place_nodes)};
/* clang-format on */

static json_t *owners_to_json(owner_list owners) {
    json_t *list = json_array();
    EACH(each, owners)
        json_array_append_new(list, JSON_OBJECT({"workload", json_from_text(each->workload)},
                                                {"user", json_from_text(each->user)},
                                                {"group", json_from_text(each->group)},
                                                {"name", json_from_text(each->name)}));
    return list;
}

static json_t *details_of(const finding *f) {
    json_t *evidence = json_array(), *answers = f->answers.count ? json_array() : NULL;
    for (size_t i = 0; i < COUNT_OF(f->evidence.figures); i++)
        json_array_append_new(evidence, json_pack("[oo]", json_from_text(f->evidence.figures[i].name),
                                                  json_from_maybe(known(f->evidence.figures[i].value))));
    EACH(answer, f->answers)
        json_array_append_new(answers, finding_answer_json(answer));
    json_t *details =
        JSON_OBJECT({"severity", json_from_text(severity_names[f->severity])},
                    {"workloads", json_from_texts(f->workloads)}, {"users", json_from_texts(f->users)},
                    {"owners", owners_to_json(f->owners)}, {"symptom", symptom_to_json(&f->symptom)},
                    {"evidence", evidence}, {"answers", answers},
                    {"places", f->places.count ? json_from_texts(f->places) : NULL},
                    {"told_as", f->told_as.count ? alert_labels_json(f->told_as) : NULL});
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_set_known(details, texts[i].name,
                       json_from_text(*(const char *const *)((const char *)f + texts[i].offset)));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        json_set_known(details, numbers[i].name,
                       json_from_maybe(*(const maybe *)((const char *)f + numbers[i].offset)));
    return details;
}

void findings_write(db *d, const finding *f) {
    AUTO_BUFFER buffer text = {0};
    AUTO_JSON json_t *details = details_of(f);
    json_write(&text, details, JSON_COMPACT);
    db_run(d,
           "INSERT OR REPLACE INTO findings (id, kind, gpu, since, closed_at, details, node, workload) "
           "VALUES (:id, :kind, :gpu, :since, :closed_at, :details, :node, :workload)",
           DB_NAMED(":id", f->id), DB_NAMED(":kind", finding_kind_names[f->kind]), DB_NAMED(":gpu", f->gpu),
           DB_NAMED(":since", f->since.value), DB_NAMED(":closed_at", f->closed_at),
           DB_NAMED(":details", buffer_text(&text)), DB_NAMED(":node", f->node_id),
           DB_NAMED(":workload", f->workload));
}

static answer_list read_answers(arena *a, const json_t *kept) {
    answer_list answers = {0};
    EACH_JSON(each, kept) {
        size_t kind =
            text_choice(json_get_text(each, "how"), answer_kind_names, ANSWER_KIND_COUNT, ANSWER_KIND_COUNT);
        if (kind < ANSWER_KIND_COUNT)
            ARRAY_ADD(a, answers,
                      ((finding_answer){.kind = (answer_kind)kind,
                                        .at = json_get_number(each, "at").value,
                                        .until = json_get_number(each, "until"),
                                        .by = json_get_text(each, "by"),
                                        .note = json_get_text(each, "note")}));
    }
    return answers;
}

static owner_list read_owners(arena *a, const json_t *kept) {
    owner_list owners = {0};
    EACH_JSON(each, kept)
        ARRAY_ADD(a, owners,
                  ((workload_owner){.workload = json_get_text(each, "workload"),
                                    .user = json_get_text(each, "user"),
                                    .group = json_get_text(each, "group"),
                                    .name = json_get_text(each, "name")}));
    return owners;
}

static alert_labels read_labels(arena *a, json_t *kept) {
    alert_labels labels = {0};
    const char *name;
    json_t *value;
    json_object_foreach(kept, name, value)
        ARRAY_ADD(a, labels, ((alert_label){.name = name, .value = json_string_value(value)}));
    return labels;
}

#define FINDING_SQL "SELECT kind, details, since, node, " NODE_NAME_SQL ", rowid FROM findings "

static void visit_rows(db *d, db_row *row, finding_visitor *visit, void *context) {
    while (db_next(d, row)) {
        AUTO_ARENA arena scratch = {0};
        arena *a = &scratch;
        AUTO_JSON json_t *details = json_loadb(db_bytes(row, 1).at, db_bytes(row, 1).size, 0, NULL);
        finding f = {.node_id = db_text(a, row, 3),
                     .workloads = json_get_texts(a, details, "workloads"),
                     .users = json_get_texts(a, details, "users"),
                     .places = json_get_texts(a, details, "places"),
                     .owners = read_owners(a, json_object_get(details, "owners")),
                     .symptom = symptom_from_json(a, json_object_get(details, "symptom")),
                     .answers = read_answers(a, json_object_get(details, "answers")),
                     .told_as = read_labels(a, json_object_get(details, "told_as")),
                     .kind = (finding_kind)text_choice(db_text(a, row, 0), finding_kind_names,
                                                       FINDING_KIND_COUNT, FINDING_KIND_COUNT),
                     .severity =
                         (finding_severity)text_choice(json_get_text(details, "severity"), severity_names,
                                                       SEVERITY_COUNT, SEVERITY_WARNING)};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            *(const char **)((char *)&f + texts[i].offset) = json_get_text(details, texts[i].name);
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            *(maybe *)((char *)&f + numbers[i].offset) = json_get_number(details, numbers[i].name);
        for (size_t i = 0; i < COUNT_OF(f.evidence.figures); i++) {
            const json_t *pair = json_array_get(json_object_get(details, "evidence"), i);
            f.evidence.figures[i].name = json_string_value(json_array_get(pair, 0));
            f.evidence.figures[i].value = json_number_value(json_array_get(pair, 1));
        }

        f.node = text_or(db_text(a, row, 4), f.node);
        f.state = f.closed_at.known ? "closed" : "open";
        if (f.kind < FINDING_KIND_COUNT && f.id && f.subject)
            visit(context, &f, sqlite3_column_int64(row, 5));
    }
}

/* A JSON array of the kinds that are shown only to those who see their workload. */
static const char *kinds_of_work(arena *a) {
    AUTO_BUFFER buffer text = {0};
    AUTO_JSON json_t *names = json_array();
    for (finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (finding_kinds[kind].shown_to == AUDIENCE_WORK)
            json_array_append_new(names, json_from_text(finding_kind_names[kind]));
    json_write(&text, names, JSON_COMPACT);
    return arena_copy(a, buffer_span(&text));
}

/* clang-format off */
#define VISIBLE_SQL \
    "AND (:viewer_groups IS NULL " \
    "     OR kind NOT IN (SELECT value FROM json_each(:kinds_of_work)) " \
    "     OR (json_valid(details) AND " VIEWER_SEES_SQL("details ->> '$.users[0]'", "details ->> '$.group'") ")) "
#define CLOSED_SQL \
    FINDING_SQL \
    "WHERE closed_at >= :start " \
    "AND since <= :end " VISIBLE_SQL
/* clang-format on */

void findings_scan(db *d, period when, const char *id, const person *viewer, finding_visitor *visit,
                   void *context) {
    AUTO_ARENA arena a = {0};
    viewer_filter visible = viewer_filter_for(&a, viewer, AUDIENCE_WORK);
    const char *sql =
        id ? CLOSED_SQL "AND findings.id = :id" : CLOSED_SQL "AND :id IS NULL ORDER BY closed_at DESC";
    db_row *rows =
        db_query(d, sql, DB_NAMED(":start", when.start), DB_NAMED(":end", when.end), DB_NAMED(":id", id),
                 DB_NAMED(":kinds_of_work", kinds_of_work(&a)), VIEWER_ARGUMENTS(visible));
    visit_rows(d, rows, visit, context);
}

/* As incident_id_of has it. */
#define INCIDENT_SQL "coalesce(iif(json_valid(details), details ->> 'incident', NULL), 'i' || findings.id) "

void findings_scan_incidents(db *d, period when, const char *id, const person *viewer, finding_visitor *visit,
                             void *context) {
    AUTO_ARENA arena a = {0};
    viewer_filter visible = viewer_filter_for(&a, viewer, AUDIENCE_WORK);
    db_row *rows = db_query(d,
                            FINDING_SQL "WHERE closed_at NOT NULL "
                                        "AND (:id IS NULL OR " INCIDENT_SQL "= :id) "
                                        "AND " INCIDENT_SQL "IN (SELECT " INCIDENT_SQL "FROM findings "
                                        "WHERE (closed_at IS NULL OR closed_at >= :start) "
                                        "AND since <= :end) " VISIBLE_SQL,
                            DB_NAMED(":start", when.start), DB_NAMED(":end", when.end), DB_NAMED(":id", id),
                            DB_NAMED(":kinds_of_work", kinds_of_work(&a)), VIEWER_ARGUMENTS(visible));
    visit_rows(d, rows, visit, context);
}

void findings_visit(db *d, int64_t row, finding_visitor *visit, void *context) {
    visit_rows(d, db_query(d, FINDING_SQL "WHERE rowid = ?", row), visit, context);
}

void findings_visit_latest(db *d, int64_t closed, finding_visitor *visit, void *context) {
    db_row *rows = db_query(d,
                            FINDING_SQL "WHERE closed_at IS NULL "
                                        "UNION ALL "
                                        "SELECT * FROM (" FINDING_SQL "WHERE closed_at NOT NULL "
                                        "ORDER BY closed_at DESC "
                                        "LIMIT ?) "
                                        "ORDER BY since",
                            closed);
    visit_rows(d, rows, visit, context);
}

/* clang-format off */
#define FOUND_SQL \
    " AND (:gpu IS NULL OR gpu = :gpu) " \
    "AND (closed_at IS NULL OR closed_at >= :start) " \
    "AND since <= :end " \
    "AND kind IN (SELECT value FROM json_each(:kinds)) " VISIBLE_SQL "ORDER BY since"
/* clang-format on */

void findings_find(db *d, finding_query query, finding_visitor *visit, void *context) {
    AUTO_BUFFER buffer kinds = {0};
    AUTO_JSON json_t *names = json_array();
    for (finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
        if (!query.only_health || !finding_kinds[kind].is_waste)
            json_array_append_new(names, json_from_text(finding_kind_names[kind]));
    json_write(&kinds, names, JSON_COMPACT);
    AUTO_ARENA arena a = {0};
    viewer_filter visible = viewer_filter_for(&a, query.viewer, AUDIENCE_WORK);
    /* The node comes first, since NODE_IDS_SQL knows it as ?1. */
    const char *sql = query.node ? FINDING_SQL "WHERE :node NOT NULL AND node IN " NODE_IDS_SQL FOUND_SQL
                                 : FINDING_SQL "WHERE :node IS NULL" FOUND_SQL;
    db_row *rows = db_query(d, sql, DB_NAMED(":node", query.node), DB_NAMED(":gpu", query.gpu),
                            DB_NAMED(":start", query.when.start), DB_NAMED(":end", query.when.end),
                            DB_NAMED(":kinds", buffer_text(&kinds)),
                            DB_NAMED(":kinds_of_work", kinds_of_work(&a)), VIEWER_ARGUMENTS(visible));
    visit_rows(d, rows, visit, context);
}

typedef struct {
    const forgotten_user *user;
    arena memory;
    finding_list changed;
} forgetting_pass;

static void keep_if_changed(void *context, const finding *f, int64_t row) {
    forgetting_pass *pass = context;
    finding *copy = finding_copy(f);
    if (forget_in_finding(&copy->memory, copy, pass->user))
        ARRAY_ADD(&pass->memory, pass->changed, copy);
    else
        finding_free(copy);
}

void findings_forget(db *d, const forgotten_user *user) {
    forgetting_pass pass = {.user = user};
    db_row *rows = db_query(d,
                            FINDING_SQL "WHERE EXISTS (SELECT 1 "
                                        "FROM json_tree(iif(json_valid(details), details, NULL)) "
                                        "WHERE instr(atom, ?))",
                            user->name);
    visit_rows(d, rows, keep_if_changed, &pass);
    EACH(f, pass.changed) {
        findings_write(d, *f);
        finding_free(*f);
    }
    arena_free(&pass.memory);
}
