#include "fleet/nodes.h"

#include "base/text.h"

static bool has_index(const fleet_node *node, double index) {
    EACH(device, node->devices)
        if (maybe_equal((*device)->gpu->index, known(index)))
            return true;
    return false;
}

static void add_unseen_gpus(fleet *f, fleet_node *node, const node_source *listed) {
    const node_listing *listing = &node->listing;
    bool some_seen = node->devices.count;
    const char *model = some_seen ? node->devices.items[0]->gpu->model : listing->model;
    /* A scheduler that counts slices can only guess at the devices. */
    bool guessed = some_seen && listing->mode == MODE_MIG;
    for (int index = 0; !guessed && (double)node->devices.count < listing->gpus && index < MAX_GPUS_ON_A_NODE;
         index++) {
        if (has_index(node, index))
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
        g->out_of_service = some_seen || index >= listing->gpus_offered;
        gpu_set_maybe(&unseen->values, GPU_MEMORY_TOTAL, listing->gpu_memory_bytes);
        ARRAY_ADD(&f->memory, node->devices, g);
    }
}

void fleet_describe_node(fleet *f, fleet_node *node) {
    const node_report *namer = NULL;
    const node_source *listed = NULL;
    bool heard = false;
    node->cluster = f->cluster;
    EACH(t, node->sources) {
        if (!namer || t->report->name_rank > namer->name_rank) {
            namer = t->report;
            node->name = node->own_name = namer->name;
            node->name_rank = namer->name_rank;
        }
        node->address = text_or(node->address, t->source->address);
        if (t->source->reading && t->source->reading->nodes.count == 1 && !node->instance)
            node->instance = t->source->instance;
        node->error = text_or(node->error, t->source->error);
        listed = t->report->listing && (!listed || !listed->fresh) ? t : listed;
        node->cloud = t->source->cloud.id ? t->source->cloud : node->cloud;
        heard |= t->fresh;
        for (host_field field = 0; t->fresh && field < HOST_FIELD_COUNT; field++)
            node->host.value[field] = maybe_or(node->host.value[field], t->report->host.value[field]);
    }
    if (listed) {
        node->listing = *listed->report->listing;
        node->listing_is_fresh = listed->fresh;
        node->address = text_or(node->listing.address, node->address);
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
