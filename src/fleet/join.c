#include "fleet/join.h"

#include <ctype.h>
#include <math.h>

#include "base/address.h"
#include "base/text.h"
#include "fleet/identity.h"
#include "fleet/nodes.h"

typedef ARRAY(fleet_node *) node_list;

typedef struct {
    fleet *fleet;
    arena scratch;
    map by_uuid;       /* to a fleet_gpu */
    map by_short_name; /* to a node_list */
} joiner;

static span short_name(const char *name) {
    span rest = span_of(name), first;
    span_next(&rest, '.', &first);
    return first;
}

/* The names by which a report can join another; NULL where it has none. */
static const char *joining_name(const node_report *report, int which) {
    const char *name = which ? report->alias : report->name_rank == NAME_IS_ADDRESS ? NULL : report->name;
    return name && !span_is_caseless(short_name(name), "localhost") ? name : NULL;
}

static node_list *namesakes(joiner *j, const char *name) {
    char *key = arena_copy(&j->scratch, short_name(name));
    for (char *c = key; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    node_list *list = map_get(&j->by_short_name, span_of(key));
    if (!list)
        map_put(&j->by_short_name, span_of(key), list = ARENA_NEW(&j->scratch, node_list));
    return list;
}

typedef enum { FITS_NOT, FITS_SHORTENED, FITS_EXACTLY } fit;

static fit name_fit(const fleet_node *node, const char *name) {
    fit best = FITS_NOT;
    EACH(t, node->sources)
        for (int which = 0; which < 2; which++) {
            const char *own = joining_name(t->report, which);
            if (own && span_is_caseless(span_of(own), name))
                return FITS_EXACTLY;
            if (own && (span_is_caseless(short_name(own), name) || span_is_caseless(short_name(name), own)))
                best = FITS_SHORTENED;
        }
    return best;
}

static bool is_another_machine(const fleet_node *node, const node_source *t) {
    EACH(other, node->sources)
        if (t->source->sole && text_equal(other->source->kind, t->source->kind))
            return true;
    /* They share no UUID, so a GPU with the same number is another GPU. */
    EACH(own, node->devices)
        EACH(reported, t->report->devices)
            if (maybe_equal((*own)->gpu->index, (*reported)->index))
                return true;
    return false;
}

static fleet_node *find_by_name(joiner *j, const node_source *t, fit wanted) {
    for (int which = 0; which < 2; which++) {
        const char *name = joining_name(t->report, which);
        const node_list *candidates = name ? namesakes(j, name) : &(node_list){0};
        fleet_node *found = NULL;
        size_t fitting = 0;
        /* A name that many machines bear tells nothing, and would be slow to go through. */
        for (size_t i = 0; i < candidates->count && candidates->count <= 64; i++)
            if (name_fit(candidates->items[i], name) == wanted &&
                !is_another_machine(candidates->items[i], t)) {
                found = candidates->items[i];
                fitting++;
            }
        if (fitting == 1)
            return found;
    }
    return NULL;
}

static fleet_node *find_by_uuid(const joiner *j, const node_source *t) {
    fleet_node *node = NULL;
    size_t shared = 0;
    EACH(device, t->report->devices) {
        const fleet_gpu *seen = map_get(&j->by_uuid, span_of((*device)->uuid));
        if (seen && (!node || node == seen->node)) {
            node = seen->node;
            shared++;
        }
    }
    /* An old reading may list a card that has since moved to another machine. */
    return t->fresh || shared * 2 > t->report->devices.count ? node : NULL;
}

static fleet_gpu *new_gpu(fleet *f, fleet_node *node) {
    fleet_gpu *g = ARENA_NEW(&f->memory, fleet_gpu);
    g->node = node;
    return g;
}

static void merge_figures(fleet *f, fleet_gpu *g, const gpu *reported, const node_source *t, bool fresh) {
    if (!g->merged) {
        g->merged = ARENA_NEW(&f->memory, gpu);
        *g->merged = g->gpu ? *g->gpu : (gpu){reported->uuid, .instance_id = reported->instance_id};
        g->gpu = g->merged;
    }
    gpu *merged = g->merged;
    gpu_fill_names(merged, reported);
    gpu_fill(&merged->values, &reported->values, fresh ? ALL_GPU_FIELDS : GPU_FIELD_BIT(GPU_MEMORY_TOTAL));
    if (fresh || !g->fresh)
        merged->mig_enabled |= reported->mig_enabled;
    if (fresh && !merged->xids.count)
        merged->xids = reported->xids;
    merged->lost |= t->fresh && reported->lost;
    /* Another source may go on repeating a lost GPU's last values. */
    if (merged->lost)
        merged->values.known &= GPU_FIELD_BIT(GPU_MEMORY_TOTAL);
}

static void merge_gpu(fleet *f, fleet_gpu *g, const gpu *reported, const node_source *t) {
    bool fresh = t->fresh && !reported->unread;
    if (!g->gpu && fresh && !reported->lost)
        g->gpu = reported;
    else
        merge_figures(f, g, reported, t, fresh);
    g->fresh |= fresh;
    double read_at = t->source->read_at.steady - t->report->age_seconds;
    if (fresh && (read_at > g->read_at || g->period_seconds == 0))
        g->read_at = read_at;
    if (fresh)
        g->period_seconds =
            fmax(g->period_seconds, fmax(t->source->period_seconds, t->report->period_seconds));
    g->processes_listed |= fresh && t->report->lists_processes;
}

static void merge_device(joiner *j, fleet_node *node, const gpu *reported, const node_source *t) {
    fleet *f = j->fleet;
    fleet_gpu *device = map_get(&j->by_uuid, span_of(reported->uuid));
    if (!device) {
        device = new_gpu(f, node);
        ARRAY_ADD(&f->memory, node->devices, device);
        map_put(&j->by_uuid, span_of(reported->uuid), device);
    }
    if (device->fresh && (!t->fresh || reported->unread))
        return;
    merge_gpu(f, device, reported, t);
    EACH(each, reported->slices) {
        fleet_gpu *slice = fleet_find_slice(device, *each);
        if (!slice) {
            slice = new_gpu(f, node);
            ARRAY_ADD(&f->memory, device->slices, slice);
        }
        merge_gpu(f, slice, *each, t);
    }
}

/* For a host's figures that come with no name at all. With two nodes at the address, it is a proxy's. */
static fleet_node *find_only_node_at(const joiner *j, const char *where) {
    fleet_node *found = NULL;
    EACH(node, j->fleet->nodes)
        if (text_equal((*node)->sources.items[0].source->address, where)) {
            if (found)
                return NULL;
            found = *node;
        }
    return found;
}

static void join_report(joiner *j, node_source t) {
    fleet *f = j->fleet;
    fleet_node *node = find_by_uuid(j, &t);
    for (fit wanted = FITS_EXACTLY; !node && wanted != FITS_NOT; wanted--)
        node = find_by_name(j, &t, wanted);
    if (!node && !t.report->devices.count && t.report->series.count && t.report->name_rank == NAME_IS_ADDRESS)
        node = find_only_node_at(j, t.source->address);
    if (!node && t.report->only_joins)
        return;
    size_t taken_before = f->memory.taken_bytes;
    if (!node) {
        node = ARENA_NEW(&f->memory, fleet_node);
        ARRAY_ADD(&f->memory, f->nodes, node);
    }
    for (int which = 0; which < 2; which++) {
        const char *name = joining_name(t.report, which);
        node_list *list = name ? namesakes(j, name) : NULL;
        bool listed = false;
        for (size_t i = 0; list && i < list->count && i <= 64; i++)
            listed |= list->items[i] == node;
        if (list && !listed)
            ARRAY_ADD(&j->scratch, *list, node);
    }
    ARRAY_ADD(&f->memory, node->sources, t);
    ARRAY_RESERVE(&f->memory, node->devices, t.report->devices.count);
    EACH(device, t.report->devices)
        merge_device(j, node, *device, &t);
    if (node->sources.count == 1 && t.source->reading && t.source->reading->nodes.count == 1) {
        node->stretches[0] = arena_newest(&f->memory, taken_before);
        node->stretches[1] = arena_newest(&t.source->reading->memory, 0);
    }
}

/* The surest come first, so that the less sure have something to join. */
static void join_readings(joiner *j) {
    const source_list *sources = &j->fleet->sources;
    ARRAY(node_source) later[4] = {0};
    for (size_t i = 0; i < sources->count; i++) {
        const source_state *source = sources->items[i], *next = sources->items[(i + 1) % sources->count];
        /* A reading arrived up to an interval ago, and has left the processor's cache since. */
        span ahead = next->reading ? arena_newest(&next->reading->memory, 0) : span_of("");
        memory_prefetch(ahead.at, ahead.size);
        if (!source->reading)
            continue;
        EACH(report, source->reading->nodes) {
            node_source t = {source, *report, source_is_fresh(source, j->fleet->now) && !(*report)->is_stale};
            size_t doubt = ((*report)->devices.count ? 0 : 2U) + !t.fresh;
            if (doubt)
                ARRAY_ADD(&j->scratch, later[doubt], t);
            else
                join_report(j, t);
        }
    }
    for (size_t doubt = 1; doubt < COUNT_OF(later); doubt++)
        EACH(t, later[doubt])
            join_report(j, *t);
}

/* A host that has never answered is a node too, and it is down. */
static void join_silent_sources(joiner *j) {
    EACH(each, j->fleet->sources) {
        const source_state *source = *each;
        if (source->reading || !source->tried || !source->node)
            continue;
        node_report *report = ARENA_NEW(&j->fleet->memory, node_report);
        report->name = source->node;
        bool only_an_address = address_is_numeric(source->node) || strpbrk(source->node, ":/");
        report->name_rank = only_an_address ? NAME_IS_ADDRESS
                            : source->sole  ? NAME_AS_TYPED
                                            : NAME_OF_CONTAINER;
        join_report(j, (node_source){source, report, false});
    }
}

static void tell_namesakes_apart(fleet *f) {
    AUTO_MAP map last_of_name = {0};
    AUTO_MAP map contested = {0};
    EACH(node, f->nodes) {
        if (map_get(&last_of_name, span_of((*node)->name)))
            map_put(&contested, span_of((*node)->name), *node);
        map_put(&last_of_name, span_of((*node)->name), *node);
    }
    EACH(each, f->nodes) {
        fleet_node *node = *each;
        const source_state *source = node->sources.items[0].source;
        const char *endpoint = text_or(source->endpoint, source->name);
        if (map_get(&contested, span_of(node->name)))
            node->name = text_equal(node->name, source->address)
                             ? endpoint
                             : arena_format(&f->memory, "%s@%s", node->name, endpoint);
        node->instance = text_or(node->instance, node->name);
    }
}

static int by_name(const void *a, const void *b) {
    return text_compare((*(fleet_node *const *)a)->name, (*(fleet_node *const *)b)->name);
}

static int by_position(const void *a, const void *b) {
    const gpu *first = (*(fleet_gpu *const *)a)->gpu, *second = (*(fleet_gpu *const *)b)->gpu;
    int order = maybe_compare(first->index, second->index);
    order = order ? order : text_compare(first->uuid, second->uuid);
    return order ? order : maybe_compare(first->instance_id, second->instance_id);
}

static void order_gpus(fleet *f, fleet_node *node) {
    ARRAY_SORT(node->devices, by_position);
    ARRAY_RESERVE(&f->memory, node->units, node->devices.count);
    EACH(device, node->devices) {
        ARRAY_SORT((*device)->slices, by_position);
        EACH(slice, (*device)->slices)
            ARRAY_ADD(&f->memory, node->units, *slice);
        if (!(*device)->slices.count)
            ARRAY_ADD(&f->memory, node->units, *device);
    }
}

static void list_gpus(fleet *f, fleet_node *node) {
    map_put(&f->nodes_by_name, span_of(node->name), node);
    EACH(t, node->sources)
        if (t->report->listing)
            map_put(&f->nodes_by_name, span_of(t->report->name), node);
    EACH(device, node->devices)
        (*device)->node_name = node->name;
    EACH(unit, node->units) {
        (*unit)->node_name = node->name;
        if ((*unit)->gpu->uuid)
            ARRAY_ADD(&f->memory, f->gpus, *unit);
    }
}

void fleet_join(fleet *f) {
    joiner j = {.fleet = f};
    map_reserve(&j.by_uuid, 8 * f->sources.count);
    join_readings(&j);
    join_silent_sources(&j);
    map_free(&j.by_uuid);
    map_free(&j.by_short_name);
    arena_free(&j.scratch);

    EACH_NODE(node, f) {
        fleet_describe_node(f, *node);
        order_gpus(f, *node);
    }
    tell_namesakes_apart(f);
    ARRAY_SORT(f->nodes, by_name);
    EACH_NODE(node, f)
        list_gpus(f, *node);
    fleet_identify_nodes(f);
}
