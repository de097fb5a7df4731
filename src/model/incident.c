#include "model/incident.h"

#include <math.h>

#include "base/map.h"
#include "base/text.h"
#include "model/finding_part.h"

static bool is_waste(const finding *f) {
    return finding_kinds[f->kind].is_waste;
}

const char *incident_id_of(arena *a, const finding *f) {
    return f->incident ? f->incident : ARENA_JOIN(a, "i", f->id);
}

int incident_compare_causes(const finding *a, const finding *b) {
    int order = COMPARE(is_waste(a), is_waste(b));
    order = order ? order : COMPARE(b->severity, a->severity);
    order = order ? order : COMPARE(finding_part_of(a), finding_part_of(b));
    order = order ? order : maybe_compare(a->since, b->since);
    order = order ? order : text_compare(a->node, b->node);
    order = order ? order : maybe_compare(a->symptom.gpu_index, b->symptom.gpu_index);
    return order ? order : text_compare(a->id, b->id);
}

static int lead_first(const void *a, const void *b) {
    const finding *first = *(finding *const *)a, *second = *(finding *const *)b;
    int order = COMPARE(first->closed_at.known, second->closed_at.known);
    return order ? order : incident_compare_causes(first, second);
}

static int by_name(const void *a, const void *b) {
    return text_compare(*(const char *const *)a, *(const char *const *)b);
}

static string_array each_once(string_array texts) {
    size_t kept = 0;
    ARRAY_SORT(texts, by_name);
    EACH(text, texts)
        if (!kept || !text_equal(texts.items[kept - 1], *text))
            texts.items[kept++] = *text;
    texts.count = kept;
    return texts;
}

static remedy_kind remedy_of(const incident *in) {
    remedy_kind remedy = symptom_remedy(&in->lead->symptom);
    if (!finding_kinds[in->lead->kind].is_machine_fault)
        return remedy;
    if (in->is_shared && in->severity > SEVERITY_INFO)
        return REMEDY_CHECK_PLACE;
    /* An echo asks for a drain only because it does not know why; its cause does. */
    EACH(f, in->findings) {
        remedy_kind own = symptom_remedy(&(*f)->symptom);
        finding_part part = finding_part_of(*f);
        bool is_present = (*f)->closed_at.known == in->closed_at.known;
        bool is_echo = part == PART_NODE_DOWN || part == PART_GPU_MISSING || part == PART_GPU_LINK;
        if (is_present && own > remedy && own <= REMEDY_REPLACE &&
            !(is_echo && remedy_takes_node_out(remedy)) && !is_waste(*f))
            remedy = own;
    }
    return remedy;
}

bool incident_has_node_of(const incident *in, const finding *f) {
    bool is_bystander = f->severity == SEVERITY_INFO && in->severity > SEVERITY_INFO;
    return f->node && is_waste(f) == in->is_waste && !is_bystander;
}

static void list_nodes(arena *a, incident *in) {
    string_array hit = {0};
    EACH(each, in->findings) {
        const finding *f = *each;
        if (!incident_has_node_of(in, f))
            continue;
        ARRAY_ADD(a, hit, f->node);
        if (f->closed_at.known == in->closed_at.known)
            ARRAY_ADD(a, in->nodes, f->node);
    }
    in->nodes = each_once(in->nodes);
    in->nodes_hit = each_once(hit).count;
}

static void sum_up(arena *a, incident *in) {
    ARRAY_SORT(in->findings, lead_first);
    const finding *lead = in->lead = in->findings.items[0];
    in->since = lead->since;
    in->closed_at = lead->closed_at;
    in->state = lead->closed_at.known ? "closed" : "open";
    in->is_waste = is_waste(lead);
    in->is_shared = finding_is_shared(lead);
    in->place = lead->place;
    in->is_answered = in->is_silenced = true;
    EACH(each, in->findings) {
        const finding *f = *each;
        in->since.value = fmin(in->since.value, f->since.value);
        maybe_add(&in->cost, f->cost);
        if (f->closed_at.known != in->closed_at.known)
            continue;
        in->closed_at.value = fmax(in->closed_at.value, f->closed_at.value);
        in->severity = f->severity > in->severity ? f->severity : in->severity;
        in->is_silenced &= f->silenced;
        in->is_answered &= finding_is_answered(f);
    }
    list_nodes(a, in);
    in->remedy = remedy_of(in);
}

static int most_pressing_first(const void *a, const void *b) {
    const incident *first = *(incident *const *)a, *second = *(incident *const *)b;
    int order = COMPARE(first->closed_at.known, second->closed_at.known);
    order = order ? order : maybe_compare(second->closed_at, first->closed_at);
    order = order ? order : COMPARE(first->is_waste, second->is_waste);
    order = order ? order : COMPARE(second->severity, first->severity);
    if (!order && first->is_waste)
        order = COMPARE(second->cost.value, first->cost.value);
    order = order ? order : COMPARE(second->nodes.count, first->nodes.count);
    order = order ? order : maybe_compare(second->since, first->since);
    return order ? order : text_compare(first->id, second->id);
}

incident_list incidents_of(arena *a, finding_list findings, const person *viewer) {
    AUTO_MAP map by_id = {0};
    incident_list incidents = {0};
    map_reserve(&by_id, findings.count);
    EACH(f, findings) {
        if (!person_may_see(viewer, finding_audience(*f)))
            continue;
        const char *id = incident_id_of(a, *f);
        incident *in = map_get(&by_id, span_of(id));
        if (!in) {
            in = ARENA_NEW(a, incident);
            in->id = id;
            map_put(&by_id, span_of(id), in);
            ARRAY_ADD(a, incidents, in);
        }
        ARRAY_ADD(a, in->findings, *f);
    }
    EACH(in, incidents)
        sum_up(a, *in);
    ARRAY_SORT(incidents, most_pressing_first);
    return incidents;
}

const incident *incident_for(arena *a, const incident *whole, const person *viewer) {
    incident_list seen = incidents_of(a, whole->findings, viewer);
    return seen.count ? seen.items[0] : NULL;
}

const incident *incident_find(incident_list incidents, const char *id) {
    EACH(in, incidents)
        if (text_equal((*in)->id, id))
            return *in;
    return NULL;
}

typedef string_array texts_of_finding(arena *a, const finding *f, const person *viewer);

static string_array gather(arena *a, const incident *in, const person *viewer, texts_of_finding *texts_of) {
    string_array all = {0};
    EACH(f, in->findings) {
        string_array own = texts_of(a, *f, viewer);
        EACH(text, own)
            ARRAY_ADD(a, all, *text);
    }
    return each_once(all);
}

string_array incident_workloads_for(arena *a, const incident *in, const person *viewer) {
    return gather(a, in, viewer, finding_workloads_for);
}

string_array incident_workload_names_for(arena *a, const incident *in, const person *viewer) {
    return gather(a, in, viewer, finding_workload_names_for);
}
