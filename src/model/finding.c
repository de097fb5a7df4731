#include "model/finding.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/text_list.h"

#define FINDING_INFO(constant, name, ...) [constant] = {__VA_ARGS__},
const finding_kind_info finding_kinds[FINDING_KIND_COUNT] = {FINDING_KINDS(FINDING_INFO)};
#define FINDING_NAME(constant, name, ...) name,
const char *const finding_kind_names[FINDING_KIND_COUNT] = {FINDING_KINDS(FINDING_NAME)};
const char *const severity_names[SEVERITY_COUNT] = {"info", "warning", "critical"};
const char *const answer_kind_names[ANSWER_KIND_COUNT] = {[ANSWER_ACKNOWLEDGE] = "acknowledged",
                                                          [ANSWER_TAKE_BACK] = "taken back",
                                                          [ANSWER_SILENCE] = "silenced",
                                                          [ANSWER_END_SILENCE] = "silence ended",
                                                          [ANSWER_REPAIRED] = "repaired"};

static audience audience_of_lone_workload(const finding *f) {
    if (f->workloads.count != 1)
        return PRIVATE_AUDIENCE;
    return audience_of_work(f->users.count ? f->users.items[0] : NULL, f->group);
}

audience finding_audience(const finding *f) {
    audience_kind kind = finding_kinds[f->kind].shown_to;
    if (kind == AUDIENCE_WORK)
        return audience_of_lone_workload(f);
    return (audience){.kind = kind, .group = f->group};
}

bool finding_shows_lone_workload(const finding *f, const person *viewer) {
    return f->workloads.count == 1 && person_may_see(viewer, audience_of_lone_workload(f));
}

string_array finding_workloads_for(arena *a, const finding *f, const person *viewer) {
    string_array shown = {0};
    if (person_may_see(viewer, audience_of_lone_workload(f)))
        return f->workloads;
    EACH(each, f->owners)
        if (text_is_among(f->workloads, each->workload) &&
            person_may_see(viewer, audience_of_work(each->user, each->group)))
            text_add_once(a, &shown, each->workload);
    return shown;
}

static const char *name_of_workload(const finding *f, const char *id) {
    EACH(each, f->owners)
        if (each->name && text_equal(each->workload, id))
            return each->name;
    return f->workload_name && text_equal(f->workload, id) ? f->workload_name : id;
}

string_array finding_workload_names_for(arena *a, const finding *f, const person *viewer) {
    string_array ids = finding_workloads_for(a, f, viewer), names = {0};
    EACH(id, ids)
        ARRAY_ADD(a, names, name_of_workload(f, *id));
    return names;
}

const char *finding_workload_for(arena *a, const finding *f, const person *viewer) {
    if (person_may_see(viewer, PRIVATE_AUDIENCE))
        return f->workload;
    string_array shown = finding_workloads_for(a, f, viewer);
    return shown.count ? shown.items[0] : NULL;
}

bool finding_is_answered(const finding *f) {
    return f->acknowledged_at.known || f->silenced;
}

bool finding_makes_unhealthy(const finding *f) {
    const finding_kind_info *kind = &finding_kinds[f->kind];
    return f->node_id && !f->closed_at.known && f->severity > SEVERITY_INFO && !kind->is_waste &&
           !kind->is_of_knowledge;
}

symptom_reach finding_takes_out(const finding *f) {
    symptom_reach reach = symptom_kinds[f->symptom.kind].takes_out;
    if (!finding_makes_unhealthy(f))
        return TAKES_OUT_NOTHING;
    if (reach == TAKES_OUT_BY_SEVERITY)
        reach = f->severity == SEVERITY_CRITICAL ? TAKES_OUT_NODE : TAKES_OUT_GPU;
    return reach == TAKES_OUT_GPU && !f->gpu ? TAKES_OUT_NODE : reach;
}

bool finding_is_shared(const finding *f) {
    return f->shared.known;
}

bool finding_was_repaired(const finding *f) {
    EACH(answer, f->answers)
        if (answer->kind == ANSWER_REPAIRED)
            return true;
    return false;
}

json_t *finding_answer_json(const finding_answer *answer) {
    return JSON_OBJECT({"at", json_from_maybe(known(answer->at))},
                       {"how", json_from_text(answer_kind_names[answer->kind])},
                       {"by", json_from_text(answer->by)}, {"note", json_from_text(answer->note)},
                       {"until", json_from_maybe(answer->until)});
}

const char *alert_label_value(alert_labels labels, const char *name) {
    EACH(label, labels)
        if (text_equal(label->name, name))
            return label->value;
    return NULL;
}

json_t *alert_labels_json(alert_labels labels) {
    json_t *object = json_object();
    EACH(label, labels)
        json_object_set_new(object, label->name, json_from_text(label->value));
    return object;
}

finding *finding_copy(const finding *f) {
    finding *copy = memcpy(memory_new(sizeof *f), f, sizeof *f);
    arena *a = memset(&copy->memory, 0, sizeof(arena));
    const char **texts[] = {&copy->id,       &copy->subject,         &copy->node,           &copy->node_id,
                            &copy->gpu,      &copy->workload,        &copy->workload_name,  &copy->note,
                            &copy->group,    &copy->maintenance,     &copy->serial,         &copy->cluster,
                            &copy->currency, &copy->earlier_summary, &copy->earlier_action, &copy->incident,
                            &copy->place};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_string(a, *texts[i]);
    for (size_t i = 0; i < COUNT_OF(f->evidence.figures); i++)
        copy->evidence.figures[i].name = arena_string(a, f->evidence.figures[i].name);
    copy->workloads = copy->users = (string_array){0};
    EACH(id, f->workloads)
        ARRAY_ADD(a, copy->workloads, arena_string(a, *id));
    EACH(user, f->users)
        ARRAY_ADD(a, copy->users, arena_string(a, *user));
    copy->places = (string_array){0};
    EACH(name, f->places)
        ARRAY_ADD(a, copy->places, arena_string(a, *name));
    copy->owners = (owner_list){0};
    ARRAY_RESERVE(a, copy->owners, f->owners.count);
    EACH(each, f->owners)
        ARRAY_ADD(a, copy->owners,
                  ((workload_owner){.workload = arena_string(a, each->workload),
                                    .user = arena_string(a, each->user),
                                    .group = arena_string(a, each->group),
                                    .name = arena_string(a, each->name)}));
    copy->symptom = symptom_copy(a, &f->symptom);
    copy->answers = (answer_list){0};
    EACH(each, f->answers) {
        finding_answer answer = *each;
        answer.by = arena_string(a, answer.by);
        answer.note = arena_string(a, answer.note);
        ARRAY_ADD(a, copy->answers, answer);
    }
    copy->told_as = (alert_labels){0};
    ARRAY_RESERVE(a, copy->told_as, f->told_as.count);
    EACH(label, f->told_as)
        ARRAY_ADD(
            a, copy->told_as,
            ((alert_label){.name = arena_string(a, label->name), .value = arena_string(a, label->value)}));
    copy->state = f->closed_at.known ? "closed" : "open";
    return copy;
}

finding *finding_copy_into(arena *a, const finding *f) {
    AUTO_FREE finding *copy = finding_copy(f);
    arena_absorb(a, &copy->memory);
    return memcpy(ARENA_NEW(a, finding), copy, sizeof *copy);
}

void finding_free(finding *f) {
    if (f)
        arena_free(&f->memory);
    free(f);
}
