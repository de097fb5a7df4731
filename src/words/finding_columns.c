#include "words/finding_columns.h"

#include "base/text.h"
#include "base/text_list.h"
#include "model/incident.h"
#include "words/finding_words.h"

static audience audience_of(const void *item) {
    return finding_audience(item);
}

static bool sees_everything(const viewed_item *viewed) {
    return person_may_see(viewed->viewer, PRIVATE_AUDIENCE);
}

/* A waste finding is shown whole or not at all. */
static bool sees_whose_it_is(const viewed_item *viewed) {
    const finding *f = viewed->item;
    return finding_kinds[f->kind].is_waste || sees_everything(viewed) ||
           finding_shows_lone_workload(f, viewed->viewer);
}

/* The notes on health are the admins' own words. */
static bool sees_notes(const viewed_item *viewed) {
    const finding *f = viewed->item;
    return finding_kinds[f->kind].is_waste || sees_everything(viewed);
}

static cell summary_of(const viewed_item *viewed) {
    return (cell){.text = finding_summary(viewed->memory, viewed->item, viewed->viewer)};
}

static cell action_of(const viewed_item *viewed) {
    return (cell){.text = finding_action(viewed->memory, viewed->item, viewed->viewer)};
}

static cell incident_of(const viewed_item *viewed) {
    return (cell){.text = incident_id_of(viewed->memory, viewed->item)};
}

static cell workloads_of(const viewed_item *viewed) {
    return (cell){.texts = finding_workloads_for(viewed->memory, viewed->item, viewed->viewer)};
}

static cell workload_names_of(const viewed_item *viewed) {
    return (cell){.texts = finding_workload_names_for(viewed->memory, viewed->item, viewed->viewer)};
}

static cell workload_of(const viewed_item *viewed) {
    return (cell){.text = finding_workload_for(viewed->memory, viewed->item, viewed->viewer)};
}

static cell users_of(const viewed_item *viewed) {
    const finding *f = viewed->item;
    string_array own = {0};
    if (sees_whose_it_is(viewed))
        return (cell){.texts = f->users};
    if (text_is_among(f->users, viewed->viewer->name))
        ARRAY_ADD(viewed->memory, own, viewed->viewer->name);
    return (cell){.texts = own};
}

static cell group_of(const viewed_item *viewed) {
    const finding *f = viewed->item;
    return (cell){.text = sees_whose_it_is(viewed) ? f->group : NULL};
}

static cell note_of(const viewed_item *viewed) {
    const finding *f = viewed->item;
    return (cell){.text = sees_notes(viewed) ? f->note : NULL};
}

static json_t *answers_to_json(const viewed_item *viewed) {
    const finding *f = viewed->item;
    json_t *answers = json_array();
    EACH(each, f->answers) {
        finding_answer shown = *each;
        bool sees_who = sees_everything(viewed) || text_equal(shown.by, viewed->viewer->name) ||
                        text_is_among(users_of(viewed).texts, shown.by);
        if (!sees_who)
            shown.by = NULL;
        if (!sees_notes(viewed))
            shown.note = NULL;
        json_array_append_new(answers, finding_answer_json(&shown));
    }
    return answers;
}

static cell is_answered(const void *item) {
    return (cell){.number = known(finding_is_answered(item))};
}

static cell is_waste(const void *item) {
    return (cell){.number = known(finding_kinds[((const finding *)item)->kind].is_waste)};
}

static cell remedy_of(const void *item) {
    return (cell){.text = remedy_names[symptom_remedy(&((const finding *)item)->symptom)]};
}

static json_t *evidence_to_json(const viewed_item *viewed) {
    const finding_evidence *evidence = &((const finding *)viewed->item)->evidence;
    json_t *figures = json_object();
    for (size_t i = 0; i < COUNT_OF(evidence->figures); i++)
        if (evidence->figures[i].name)
            json_object_set_new(figures, evidence->figures[i].name,
                                json_from_maybe(known(evidence->figures[i].value)));
    return figures;
}

#define ITEM finding
column_list finding_columns(arena *a) {
    static const char *const states[] = {"open", "closed"};
    static const column table[] = {
        TEXT("id", id, PUBLIC),
        CHOICE("kind", kind, finding_kind_names, PUBLIC),
        CHOICE("severity", severity, severity_names, PUBLIC),
        ONE_OF("state", state, states, PUBLIC),
        TEXT("node", node, PUBLIC),
        TEXT("gpu", gpu, PUBLIC),
        PER_VIEWER("workload", COLUMN_TEXT, workload_of, PUBLIC),
        NUMBER("since", since, PUBLIC),
        NUMBER("closed_at", closed_at, PUBLIC),
        PER_VIEWER("summary", COLUMN_TEXT, summary_of, PUBLIC),
        PER_VIEWER("action", COLUMN_TEXT, action_of, PUBLIC),
        NESTED("evidence", evidence_to_json, PUBLIC),
        PER_VIEWER("workloads", COLUMN_TEXTS, workloads_of, PUBLIC),
        PER_VIEWER("users", COLUMN_TEXTS, users_of, PUBLIC),
        NUMBER("cost", cost, PUBLIC),
        NUMBER("times_before", times_before, PUBLIC),
        NUMBER("acknowledged_at", acknowledged_at, PUBLIC),
        FLAG("silenced", silenced, PUBLIC),
        NUMBER("silenced_until", silenced_until, PUBLIC),
        PER_VIEWER("note", COLUMN_TEXT, note_of, PUBLIC),
        PER_VIEWER("group", COLUMN_TEXT, group_of, PUBLIC),
        TEXT("maintenance", maintenance, PUBLIC),
        TEXT("serial", serial, PUBLIC),
        DERIVED("answered", COLUMN_FLAG, is_answered, PUBLIC),
        NESTED("answers", answers_to_json, PUBLIC),
        DERIVED("is_waste", COLUMN_FLAG, is_waste, PUBLIC),
        TEXT("cluster", cluster, PUBLIC),
        PER_VIEWER("incident", COLUMN_TEXT, incident_of, PUBLIC),
        DERIVED("remedy", COLUMN_TEXT, remedy_of, PUBLIC, .choices = remedy_names, .index = REMEDY_COUNT),
        PER_VIEWER("workload_names", COLUMN_TEXTS, workload_names_of, PUBLIC)};
    column_list columns = COLUMNS(a, table);
    columns.audience_of = audience_of;
    return columns;
}
