#include "words/incident_columns.h"

#include "base/text_list.h"
#include "words/incident_words.h"

static const finding *lead_of(const void *item) {
    return ((const incident *)item)->lead;
}

static audience audience_of(const void *item) {
    return finding_audience(lead_of(item));
}

static cell summary_of(const viewed_item *viewed) {
    return (cell){.text = incident_summary(viewed->memory, viewed->item, viewed->viewer)};
}

static cell action_of(const viewed_item *viewed) {
    return (cell){.text = incident_action(viewed->memory, viewed->item, viewed->viewer)};
}

static cell findings_of(const viewed_item *viewed) {
    const incident *in = viewed->item;
    string_array ids = {0};
    EACH(f, in->findings)
        if (person_may_see(viewed->viewer, finding_audience(*f)))
            ARRAY_ADD(viewed->memory, ids, (*f)->id);
    return (cell){.texts = ids};
}

static cell workloads_of(const viewed_item *viewed) {
    return (cell){.texts = incident_workloads_for(viewed->memory, viewed->item, viewed->viewer)};
}

static cell workload_names_of(const viewed_item *viewed) {
    return (cell){.texts = incident_workload_names_for(viewed->memory, viewed->item, viewed->viewer)};
}

static bool is_of_its_nodes(const incident *in, const finding *f) {
    return incident_has_node_of(in, f) && f->closed_at.known == in->closed_at.known;
}

static cell places_of(const viewed_item *viewed) {
    const incident *in = viewed->item;
    string_array places = {0};
    text_add_once(viewed->memory, &places, in->place);
    EACH(f, in->findings)
        if (is_of_its_nodes(in, *f))
            EACH(name, (*f)->places)
                text_add_once(viewed->memory, &places, *name);
    return (cell){.texts = places};
}

static bool holds_its_nodes(const incident *in, const char *place) {
    EACH(f, in->findings)
        if (is_of_its_nodes(in, *f) && !text_is_among((*f)->places, place))
            return false;
    return true;
}

static cell nearest_place_of(const void *item) {
    const incident *in = item;
    EACH(name, in->lead->places)
        if (!in->place && holds_its_nodes(in, *name))
            return (cell){.text = *name};
    return (cell){.text = in->place};
}

static cell kind_of(const void *item) {
    return (cell){.text = finding_kind_names[lead_of(item)->kind]};
}

static cell cluster_of(const void *item) {
    return (cell){.text = lead_of(item)->cluster};
}

static cell acknowledged_at_of(const void *item) {
    return (cell){.number = ((const incident *)item)->is_answered ? lead_of(item)->acknowledged_at : UNKNOWN};
}

static cell maintenance_of(const void *item) {
    return (cell){.text = ((const incident *)item)->is_silenced ? lead_of(item)->maintenance : NULL};
}

/* Whose waste it is. Whoever sees a finding of waste sees that. */
static cell users_of(const void *item) {
    return (cell){.texts = ((const incident *)item)->is_waste ? lead_of(item)->users : (string_array){0}};
}

static cell group_of(const void *item) {
    return (cell){.text = ((const incident *)item)->is_waste ? lead_of(item)->group : NULL};
}

#define ITEM incident
column_list incident_columns(arena *a) {
    static const char *const states[] = {"open", "closed"};
    static const column table[] = {TEXT("id", id, PUBLIC),
                                   ONE_OF("state", state, states, PUBLIC),
                                   CHOICE("severity", severity, severity_names, PUBLIC),
                                   DERIVED("kind", COLUMN_TEXT, kind_of, PUBLIC),
                                   NUMBER("since", since, PUBLIC),
                                   NUMBER("closed_at", closed_at, PUBLIC),
                                   PER_VIEWER("summary", COLUMN_TEXT, summary_of, PUBLIC),
                                   PER_VIEWER("action", COLUMN_TEXT, action_of, PUBLIC),
                                   CHOICE("remedy", remedy, remedy_names, PUBLIC),
                                   TEXT("place", place, PUBLIC),
                                   TEXTS("nodes", nodes, PUBLIC),
                                   PER_VIEWER("findings", COLUMN_TEXTS, findings_of, PUBLIC),
                                   PER_VIEWER("workloads", COLUMN_TEXTS, workloads_of, PUBLIC),
                                   NUMBER("cost", cost, PUBLIC),
                                   FLAG("answered", is_answered, PUBLIC),
                                   DERIVED("acknowledged_at", COLUMN_NUMBER, acknowledged_at_of, PUBLIC),
                                   FLAG("silenced", is_silenced, PUBLIC),
                                   DERIVED("maintenance", COLUMN_TEXT, maintenance_of, PUBLIC),
                                   DERIVED("users", COLUMN_TEXTS, users_of, PUBLIC),
                                   DERIVED("group", COLUMN_TEXT, group_of, PUBLIC),
                                   FLAG("is_waste", is_waste, PUBLIC),
                                   DERIVED("cluster", COLUMN_TEXT, cluster_of, PUBLIC),
                                   DERIVED("nearest_place", COLUMN_TEXT, nearest_place_of, PUBLIC),
                                   PER_VIEWER("places", COLUMN_TEXTS, places_of, PUBLIC),
                                   PER_VIEWER("workload_names", COLUMN_TEXTS, workload_names_of, PUBLIC)};
    column_list columns = COLUMNS(a, table);
    columns.audience_of = audience_of;
    return columns;
}
