#include "fleet/findings/facts.h"

#include "base/text.h"
#include "base/text_list.h"
#include "fleet/findings/unwatched.h"

static void affect(arena *a, finding *f, const workload_record *w) {
    if (!f->workloads.count)
        f->group = w->group;
    if (!text_is_among(f->workloads, w->id))
        ARRAY_ADD(a, f->owners,
                  ((workload_owner){.workload = w->id, .user = w->user, .group = w->group, .name = w->name}));
    text_add_once(a, &f->workloads, w->id);
    text_add_once(a, &f->users, w->user);
}

static void affect_holders(arena *a, finding *f, const fleet_gpu *device) {
    EACH(held, device->holds)
        affect(a, f, &held->workload->record);
    EACH(slice, device->slices)
        EACH(held, (*slice)->holds)
            affect(a, f, &held->workload->record);
}

void facts_add_victims(finding *f, const rule_input *s, const workload_record *recent) {
    EACH(device, s->node->devices)
        if (!s->gpu || *device == s->gpu)
            affect_holders(s->memory, f, *device);
    if (recent && !f->workloads.count)
        affect(s->memory, f, recent);
}

static void learn_owner(arena *a, finding *f, const workload_record *w) {
    EACH(victim, f->owners) {
        bool is_news =
            (w->user && !victim->user) || (w->group && !victim->group) || (w->name && !victim->name);
        if (!is_news || !text_equal(victim->workload, w->id))
            continue;
        victim->user = text_or(victim->user, w->user);
        victim->group = text_or(victim->group, w->group);
        victim->name = text_or(w->name, victim->name);
        text_add_once(a, &f->users, victim->user);
        if (text_equal(f->workloads.items[0], w->id))
            f->group = text_or(f->group, victim->group);
        f->is_stored = false;
    }
}

/* An exporter's label may name a job before its scheduler has said whose it is. */
static void learn_owners(arena *a, finding *f, const fleet_node *node) {
    EACH(unit, node->units)
        EACH(held, (*unit)->holds)
            learn_owner(a, f, &held->workload->record);
    EACH(part, node->allocations)
        learn_owner(a, f, &part->workload->record);
}

static symptom symptom_of(const rule_input *s, const rule_result *found) {
    symptom seen = {.kind = found->symptom};
    if (s->node)
        seen.node = s->node->name;
    if (s->gpu)
        seen.gpu_index = s->gpu->gpu->index;
    EACH(detail, found->details)
        ARRAY_ADD(s->memory, seen.facts, *detail);
    for (size_t i = 0; i < COUNT_OF(found->evidence.figures); i++)
        if (found->evidence.figures[i].name)
            ARRAY_ADD(s->memory, seen.facts,
                      ((symptom_fact){.name = found->evidence.figures[i].name,
                                      .number = found->evidence.figures[i].value}));
    return seen;
}

/* NULL for a node, and for a workload with several GPUs unless the rule picks one. */
static const fleet_gpu *gpu_of(const rule_input *s, const rule_result *found) {
    if (found->suspect.is_sought)
        return found->suspect.gpu;
    if (found->gpu)
        return found->gpu;
    if (!s->workload)
        return s->gpu;
    return s->workload->gpus.count == 1 ? s->workload->gpus.items[0] : NULL;
}

static void fill_place(finding *f, const rule_input *s, const rule_result *found) {
    const fleet_gpu *g = gpu_of(s, found);
    const fleet_workload *w = s->workload;
    const fleet_node *node = s->node;
    if (g)
        node = g->node;
    else if (found->suspect.is_sought)
        node = found->suspect.node;
    else if (w && w->gpus.count > 1 && w->record.nodes.count == 1)
        node = w->gpus.items[0]->node;
    f->node = node ? node->name : NULL;
    f->node_id = node ? node->id : NULL;
    if (node)
        f->cluster = node->cluster;
    else if (w)
        f->cluster = w->record.cluster;
    const char *known_serial = g && text_equal(f->gpu, g->gpu->uuid) ? f->serial : NULL;
    f->serial = g ? text_or(g->gpu->serial, known_serial) : NULL;
    f->gpu = g ? g->gpu->uuid : NULL;
}

static maybe cost_of(const fleet_gpu *g, const fleet_workload *w, double gpus, const price_list *prices,
                     double lasted_seconds, double now) {
    tally wasted = {.gpu_seconds = {[TIME_HELD] = known(gpus * lasted_seconds)}};
    price_terms terms = fleet_price_terms(g, w);
    price_apply(prices, &terms, (period){.start = now - lasted_seconds, .end = now}, &wasted);
    return wasted.cost;
}

void facts_fill(finding *f, const rule_input *s, const rule_result *found, const price_list *prices,
                double lasted_seconds, double now) {
    f->symptom = symptom_of(s, found);
    f->earlier_summary = f->earlier_action = NULL;
    f->severity = found->severity;
    f->evidence = found->evidence;
    if (s->spending)
        f->group = s->spending->group;
    if (s->unread)
        f->cluster = s->unread->scheduler->cluster;
    if (!s->node && !s->workload)
        return;
    const fleet_workload *w = s->workload ? s->workload : found->culprit;
    if (w) {
        f->workloads = f->users = (string_array){0};
        f->owners = (owner_list){0};
        f->workload_name = w->record.name;
        affect(s->memory, f, &w->record);
    } else if (f->workloads.count) {
        learn_owners(s->memory, f, s->node);
    }
    f->workload = f->workloads.count ? f->workloads.items[0] : NULL;
    fill_place(f, s, found);
    f->baseline = found->baseline;
    f->cost = UNKNOWN;
    if (found->wasted_gpus > 0) {
        const fleet_gpu *priced = s->workload ? s->workload->gpus.items[0] : s->gpu;
        f->cost = cost_of(priced, w, found->wasted_gpus, prices, lasted_seconds, now);
        f->currency = prices->currency;
    }
    if (finding_kinds[f->kind].is_waste) {
        f->lasted_seconds = known(lasted_seconds);
        f->evidence.figures[3].name = "seconds";
        f->evidence.figures[3].value = (double)(long)lasted_seconds;
    }
}

void facts_replace_victim(finding *f, const char *id, const fleet_workload *w) {
    arena *a = &f->memory;
    string_array before = f->workloads;
    f->workloads = (string_array){0};
    EACH(each, before)
        if (!text_equal(*each, id))
            ARRAY_ADD(a, f->workloads, *each);
    if (w)
        affect(a, f,
               &(workload_record){.id = arena_string(a, w->record.run_of),
                                  .name = arena_string(a, w->record.name),
                                  .user = arena_string(a, w->record.user),
                                  .group = arena_string(a, w->record.group)});
    f->workload = f->workloads.count ? f->workloads.items[0] : NULL;
    /* That text names the workload that has gone. */
    f->earlier_summary = NULL;
}
