/* Where that many GPUs are free. */
#include "api/free.h"

#include <math.h>

#include "api/listing.h"
#include "api/route_table.h"
#include "base/settings.h"
#include "base/text.h"
#include "fleet/capacity/closest.h"
#include "fleet/capacity/demand.h"
#include "fleet/capacity/vacancies.h"
#include "fleet/picture/stock.h"
#include "fleet/picture/view.h"
#include "words/choice_words.h"
#include "words/shortage_words.h"

#define MOST_NEAREST 3

typedef struct {
    const char *node, *model, *mig_profile, *scheduler, *selector, *ask_for, *warning;
    ARRAY(maybe) indexes;
    string_array uuids, partitions, places;
    size_t free;
    maybe unused_bytes;
    const char *vendor, *cluster;
} offer;

static json_t *list_indexes(const viewed_item *viewed) {
    const offer *o = viewed->item;
    json_t *list = json_array();
    EACH(index, o->indexes)
        json_array_append_new(list, json_from_maybe(*index));
    return list;
}

#define ITEM offer
column_list free_columns(arena *a) {
    static const column table[] = {TEXT("node", node),
                                   TEXT("model", model),
                                   NESTED("indexes", list_indexes),
                                   TEXTS("uuids", uuids),
                                   TEXT("mig_profile", mig_profile),
                                   COUNT("gpus_free", free),
                                   NUMBER("memory_unused_bytes", unused_bytes),
                                   TEXT("scheduler", scheduler),
                                   TEXTS("partitions", partitions),
                                   TEXT("selector", selector),
                                   TEXT("ask_for", ask_for),
                                   TEXT("vendor", vendor),
                                   TEXT("warning", warning),
                                   TEXT("cluster", cluster),
                                   TEXTS("places", places)};
    return columns_all_public(COLUMNS(a, table));
}

/* `among` is the choice that it is part of, or a zeroed one. */
static const char *how_to_ask(arena *a, const vacancy *v, double gpus, const node_choice *among) {
    const node_listing *l = &v->node->listing;
    if (l->selector)
        return arena_format(a, "nodeSelector %s", l->selector);
    if (l->scheduler != SCHEDULER_SLURM)
        return NULL;
    const char *model = v->node->has_mixed_models ? stock_type_of(v->fitting.items[0]) : l->model;
    bool is_typed = !v->mig_profile && !among->has_mixed_models && model &&
                    span_only(span_of(model), LETTERS DIGITS "_-.");
    const char *partition =
        l->partitions.count
            ? arena_format(a, "--partition=%s ", text_or(among->partition, l->partitions.items[0]))
            : "";
    const char *type = is_typed ? arena_format(a, "%s:", model) : "";
    return arena_format(a, "%s--gres=gpu:%s%.0f", partition, type, gpus);
}

static offer *offer_of(arena *a, const vacancy *v, double gpus, const node_choice *among) {
    const node_listing *l = &v->node->listing;
    offer *made = ARENA_NEW(a, offer);
    *made = (offer){.node = v->node->name,
                    .model = v->model,
                    .mig_profile = v->mig_profile,
                    .scheduler = l->scheduler ? scheduler_names[l->scheduler] : NULL,
                    .selector = l->selector,
                    .ask_for = how_to_ask(a, v, gpus, among),
                    .warning = demand_lack_of(v->node),
                    .partitions = l->partitions,
                    .places = v->node->place_names,
                    .free = v->free,
                    .unused_bytes = vacancies_unused_bytes(v->fitting.items[0]),
                    .vendor = v->fitting.items[0]->gpu->vendor,
                    .cluster = v->node->cluster};
    for (size_t i = 0; i < (size_t)gpus; i++) {
        const gpu *g = v->fitting.items[i]->gpu;
        maybe unused = vacancies_unused_bytes(v->fitting.items[i]);
        ARRAY_ADD(a, made->indexes, g->index);
        if (v->mig_profile ? g->mig_uuid : g->uuid)
            ARRAY_ADD(a, made->uuids, v->mig_profile ? g->mig_uuid : g->uuid);
        made->unused_bytes =
            (maybe){fmin(made->unused_bytes.value, unused.value), made->unused_bytes.known && unused.known};
    }
    return made;
}

typedef struct {
    const workload_record *record;
    size_t gpus;
} idle_holder;

static json_t *list_idle_holders(arena *a, const vacancy *v, const person *viewer) {
    AUTO_MAP map by_id = {0};
    ARRAY(idle_holder *) holders = {0};
    EACH(g, v->idle)
        EACH(held, (*g)->holds) {
            const workload_record *w = &held->workload->record;
            if (!person_may_see(viewer, workload_audience(w)))
                continue;
            idle_holder *holder = map_get(&by_id, span_of(w->id));
            if (!holder) {
                holder = ARENA_NEW(a, idle_holder);
                holder->record = w;
                map_put(&by_id, span_of(w->id), holder);
                ARRAY_ADD(a, holders, holder);
            }
            holder->gpus++;
        }
    json_t *list = json_array();
    EACH(holder, holders) {
        const workload_record *w = (*holder)->record;
        json_array_append_new(
            list, JSON_OBJECT({"workload", json_from_text(w->id)}, {"name", json_from_text(w->name)},
                              {"user", json_from_text(w->user)}, {"group", json_from_text(w->group)},
                              {"gpus", json_integer((json_int_t)(*holder)->gpus)}));
    }
    return list;
}

static json_t *describe_nearest(request *r, const vacancy *v) {
    return JSON_OBJECT({"node", json_from_text(v->node->name)}, {"model", json_from_text(v->model)},
                       {"mig_profile", json_from_text(v->mig_profile)},
                       {"gpus_free", json_integer((json_int_t)v->free)},
                       {"gpus_fitting", json_integer((json_int_t)v->fitting.count)},
                       {"memory_unused_bytes", json_from_maybe(v->most_unused_bytes)},
                       {"idle_holders", list_idle_holders(&r->memory, v, r->viewer)});
}

static json_t *list_silent(silent_scheduler_list all) {
    json_t *list = json_array();
    EACH(silent, all) {
        const source_state *source = silent->source;
        const char *name =
            text_equal(source->kind, "kube") ? scheduler_names[SCHEDULER_KUBERNETES] : source->kind;
        json_array_append_new(
            list,
            JSON_OBJECT(
                {"scheduler", json_from_text(name)}, {"cluster", json_from_text(source->cluster)},
                {"nodes", json_integer((json_int_t)silent->nodes)},
                {"answered_at", json_from_maybe(source->reading ? known(source->read_at.at) : UNKNOWN)}));
    }
    return list;
}

static json_t *list_sick(sick_node_list all) {
    json_t *list = json_array();
    EACH(sick, all)
        json_array_append_new(list, JSON_OBJECT({"node", json_from_text(sick->node->name)},
                                                {"gpus", json_integer((json_int_t)sick->gpus)},
                                                {"fault", json_from_text(sick->fault)}));
    return list;
}

static bool read_need(request *r, gpu_need *need, error *err) {
    const char *gpus = query_take(&r->parameters, "gpus"),
               *memory = query_take(&r->parameters, "memory_bytes");
    long count = 1;
    need->model = arena_text(&r->memory, span_trim(span_of(query_take(&r->parameters, "model"))));
    EACH(p, r->parameters)
        if (text_equal(p->name, "node"))
            ARRAY_ADD(&r->memory, need->nodes, p->value);
    while (query_take(&r->parameters, "node"))
        continue;
    if (gpus && *gpus && (!span_integer(span_of(gpus), &count) || count < 1 || count > MAX_GPUS_ON_A_NODE))
        return error_set(err, "gpus is how many on one node, from 1 to the limit of %d, and not '%.60s'",
                         MAX_GPUS_ON_A_NODE, gpus);
    need->gpus = (double)count;
    return !memory || !*memory ||
           (span_number(span_of(memory), &need->memory_bytes) && need->memory_bytes >= 0) ||
           settings_parse_size(memory, &need->memory_bytes) ||
           error_set(err, "memory_bytes is a number of bytes or a size such as 40G, and not '%.60s'", memory);
}

static bool read_node_count(request *r, long *count, error *err) {
    const char *typed = query_take(&r->parameters, "nodes");
    return !typed || !*typed || (span_integer(span_of(typed), count) && *count >= 1 && *count <= MAX_NODES) ||
           error_set(err, "nodes is how many nodes, from 1 to the limit of %d, and not '%.60s'", MAX_NODES,
                     typed);
}

/* Only Slurm takes a list of nodes. */
static const char *how_to_ask_for_all(arena *a, const node_choice *choice, double gpus) {
    AUTO_BUFFER buffer names = {0};
    if (!choice->chosen.count || choice->chosen.items[0]->node->listing.scheduler != SCHEDULER_SLURM)
        return NULL;
    EACH(v, choice->chosen)
        buffer_format(&names, "%s%s", names.size ? "," : "", (*v)->node->own_name);
    return arena_format(a, "--nodes=%zu --nodelist=%s %s", choice->chosen.count, buffer_text(&names),
                        how_to_ask(a, choice->chosen.items[0], gpus, choice));
}

static json_t *describe_choice(arena *a, const node_choice *choice, size_t gpus, size_t nodes) {
    const fleet_place *place = choice->place;
    choice_facts facts = {.gpus = gpus,
                          .nodes = nodes,
                          .fitting_nodes = choice->fitting_nodes,
                          .most_together = choice->most_together,
                          .place = place ? place->name : NULL,
                          .place_nodes = place ? place->nodes.count : 0,
                          .has_mixed_models = choice->has_mixed_models};
    return JSON_OBJECT({"summary", json_from_text(choice_summary(a, &facts))},
                       {"place", json_from_text(facts.place)},
                       {"nodes_fitting", json_integer((json_int_t)choice->fitting_nodes)},
                       {"ask_for", json_from_text(how_to_ask_for_all(a, choice, (double)gpus))});
}

/* NULL if some node has enough. */
static const char *why_nothing_fits(arena *a, const fleet *f, const gpu_need *need, vacancy_list found) {
    shortage_facts facts = {
        .gpus = (size_t)need->gpus, .memory_bytes = need->memory_bytes, .model = need->model};
    EACH(each, found) {
        const vacancy *v = *each;
        if (v->fitting.count >= facts.gpus)
            return NULL;
        facts.most_free = v->free > facts.most_free ? v->free : facts.most_free;
        if (v->free < facts.gpus)
            continue;
        facts.most_fitting = v->fitting.count > facts.most_fitting ? v->fitting.count : facts.most_fitting;
        if (!facts.most_unused_bytes.known ||
            maybe_above(v->most_unused_bytes, facts.most_unused_bytes.value))
            facts.most_unused_bytes = v->most_unused_bytes;
    }
    gpu_census all = vacancies_count_all(f, need);
    facts.such = all.gpus;
    facts.held = all.held;
    facts.unknown = all.unknown;
    facts.most_on_a_node = all.most_on_a_node;
    facts.largest_bytes = all.largest_bytes;
    return shortage_reason(a, &facts);
}

int list_free(request *r) {
    gpu_need need = {0};
    ARRAY(offer *) offers = {0};
    error err;
    long nodes = 1;
    if (!read_need(r, &need, &err) || !read_node_count(r, &nodes, &err))
        return request_refuse(r, &err);
    const fleet *picture = request_narrow(r, request_whole_picture(r));
    vacancy_list found = vacancies_find(&r->memory, picture, &need);
    json_t *nearest = json_array();
    silent_scheduler_list silent = vacancies_find_silent(&r->memory, picture, &need);
    /* A silent scheduler may have what is asked for. */
    const char *reason = silent.count ? NULL : why_nothing_fits(&r->memory, picture, &need, found);
    AUTO_JSON json_t *more = JSON_OBJECT({"nearest", nearest}, {"silent_schedulers", list_silent(silent)},
                                         {"reason", json_from_text(reason)});
    node_choice choice = {0};
    if (nodes > 1) {
        choice = closest_choose(&r->memory, found, (size_t)need.gpus, (size_t)nodes);
        json_object_set_new(more, "together",
                            describe_choice(&r->memory, &choice, (size_t)need.gpus, (size_t)nodes));
    }
    vacancy_list offered = nodes > 1 ? choice.chosen : found;
    EACH(v, offered)
        if ((double)(*v)->fitting.count >= need.gpus)
            ARRAY_ADD(&r->memory, offers, offer_of(&r->memory, *v, need.gpus, &choice));
    EACH(v, found) {
        bool is_near = (double)(*v)->fitting.count < need.gpus && ((*v)->free || (*v)->idle.count);
        if (is_near && !offers.count && json_array_size(nearest) < MOST_NEAREST)
            json_array_append_new(nearest, describe_nearest(r, *v));
    }
    sick_node_list sick =
        offers.count ? (sick_node_list){0} : vacancies_find_sick(&r->memory, picture, &need);
    json_object_set_new(more, "sick_nodes", list_sick(sick));
    return listing_answer(r, free_columns(&r->memory), ITEMS(offers), more);
}
