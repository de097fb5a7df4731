#include "fleet/nodes.h"

#include <math.h>

#include "base/text.h"

static void add_unseen_gpus(fleet *f, fleet_node *node, const node_source *listed) {
    const node_listing *listing = &node->listing;
    bool some_seen = node->devices.count;
    const char *model = some_seen ? node->devices.items[0]->gpu->model : listing->model;
    /* A scheduler that counts slices can only guess at the devices. */
    bool guessed = some_seen && listing->mode == MODE_MIG;
    for (int index = 0; !guessed && (double)node->devices.count < listing->gpus && index < MAX_GPUS_ON_A_NODE;
         index++) {
        if (fleet_has_index(node, index))
            continue;
        fleet_gpu *g = ARENA_NEW(&f->memory, fleet_gpu);
        gpu *unseen = ARENA_NEW(&f->memory, gpu);
        *unseen = (gpu){.model = model, .index = known(index)};
        *g = (fleet_gpu){unseen,
                         unseen,
                         node,
                         .read_at = f->now.steady,
                         .period_seconds = listed->source->period_seconds,
                         .fresh = listed->fresh};
        g->out_of_service = (some_seen && !node->lists_only_held) || index >= listing->gpus_offered;
        gpu_set_maybe(&unseen->values, GPU_MEMORY_TOTAL, listing->gpu_memory_bytes);
        ARRAY_ADD(&f->memory, node->devices, g);
    }
}

/* A device plugin may offer each GPU many times and leave no sign of it. Half of a node's GPUs seldom fail at
 * once. */
static void count_in_devices(fleet_node *node) {
    node_listing *listing = &node->listing;
    double seen = (double)node->devices.count;
    if (!listing->may_count_shares || node->lists_only_held || seen == 0 || listing->gpus < 2 * seen)
        return;
    node->units_of_a_device = listing->gpus / seen;
    listing->gpus_offered = floor(listing->gpus_offered / node->units_of_a_device + 1e-6);
    listing->gpus = seen;
    listing->mode = MODE_SHARED;
}

/* The silence of a scheduler or a Prometheus says nothing of its nodes. */
static bool is_unasked(const fleet *f, const node_source *t) {
    const source_state *source = t->source;
    return !t->fresh && source->offers & (OFFERS_JOBS | OFFERS_PAST) &&
           (!source->reading || !source_is_fresh(source, f->now) || source->reading->is_partial ||
            t->report->is_withdrawn);
}

void fleet_describe_node(fleet *f, fleet_node *node) {
    const node_report *namer = NULL;
    const node_source *listed = NULL;
    bool heard = false;
    node->cluster = f->cluster;
    node->units_of_a_device = 1;
    node->is_unasked = true;
    EACH(t, node->sources) {
        if (!namer || t->report->name_rank > namer->name_rank) {
            namer = t->report;
            node->name = node->own_name = namer->name;
            node->name_rank = namer->name_rank;
        }
        node->address = text_or(node->address, t->source->address);
        if (!node->instance &&
            (t->source->reading ? t->source->reading->nodes.count == 1 : t->report->is_recalled))
            node->instance = t->source->instance;
        node->error = text_or(node->error, t->source->error);
        listed = t->report->listing && (!listed || !listed->fresh) ? t : listed;
        node->cloud = t->source->cloud.id ? t->source->cloud : node->cloud;
        heard |= t->fresh;
        node->is_unasked &= is_unasked(f, t);
        for (host_field field = 0; t->fresh && field < HOST_FIELD_COUNT; field++)
            node->host.value[field] = maybe_or(node->host.value[field], t->report->host.value[field]);
    }
    if (listed) {
        node->listing = *listed->report->listing;
        node->listing_is_fresh = listed->fresh;
        node->address = text_or(node->listing.address, node->address);
        count_in_devices(node);
        add_unseen_gpus(f, node, listed);
    }
    node->status = !heard || node->listing.down || node->listing.powered_off ? NODE_DOWN
                   : node->listing.drained                                   ? NODE_DRAINED
                                                                             : NODE_UP;
    node->is_read = heard;
    EACH(device, node->devices) {
        node->is_read &= (*device)->fresh;
        if (gpu_get(&(*device)->gpu->values, GPU_MEMORY_TOTAL).value > node->gpu_memory_bytes.value)
            node->gpu_memory_bytes = gpu_get(&(*device)->gpu->values, GPU_MEMORY_TOTAL);
        node->model = text_or(node->model, (*device)->gpu->model);
    }
}
