#include "fleet/capacity/vacancies.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "fleet/picture/usable.h"
#include "model/names.h"

typedef struct {
    arena *memory;
    const gpu_need *need;
    vacancy_list found;
} search;

static maybe usable_bytes(const fleet_gpu *g) {
    maybe total = gpu_get(&g->gpu->values, GPU_MEMORY_TOTAL);
    maybe reserved = maybe_or(gpu_get(&g->gpu->values, GPU_MEMORY_RESERVED), known(0));
    return (maybe){fmax(0, total.value - reserved.value), total.known};
}

maybe vacancies_unused_bytes(const fleet_gpu *g) {
    maybe usable = usable_bytes(g),
          used = g->gpu->uuid ? gpu_get(&g->gpu->values, GPU_MEMORY_USED) : known(0);
    /* A source that does not say what is reserved still leaves it out of what is free. */
    maybe said = maybe_or(gpu_get(&g->gpu->values, GPU_MEMORY_FREE), usable);
    return (maybe){fmax(0, fmin(usable.value - used.value, said.value)), usable.known && used.known};
}

static bool is_asked_for(const gpu_need *need, const fleet_node *node) {
    EACH(name, need->nodes) {
        if (names_fit(*name, node->name) != FITS_NOT)
            return true;
        EACH(said, node->sources)
            if (names_fit(*name, said->report->name) != FITS_NOT ||
                names_fit(*name, said->report->alias) != FITS_NOT)
                return true;
    }
    return !need->nodes.count;
}

/* A scheduler that is silent may have given its GPUs away. */
static bool is_open(const search *s, const fleet_node *node) {
    return (!node->listing.state || node->listing_is_fresh) && is_asked_for(s->need, node);
}

/* In MIG mode only a slice can be asked for, so its slices must be known. */
static bool can_be_offered(const fleet_gpu *device) {
    return usable_obstacle(device) == OBSTACLE_NONE && !(device->gpu->mig_enabled && !device->slices.count) &&
           (device->gpu->uuid || device->node->listing.mode != MODE_MIG);
}

static void add_unit(search *s, size_t first_of_node, const fleet_gpu *device, const fleet_gpu *g) {
    vacancy *own = NULL;
    for (size_t i = first_of_node; i < s->found.count; i++)
        if (text_equal(s->found.items[i]->model, device->gpu->model) &&
            text_equal(s->found.items[i]->mig_profile, g->gpu->mig_profile))
            own = s->found.items[i];
    if (!own) {
        *(own = ARENA_NEW(s->memory, vacancy)) =
            (vacancy){.node = g->node,
                      .model = device->gpu->model,
                      .mig_profile = g->gpu->mig_profile,
                      .left_on_node = g->node->totals.by_state[GPU_FREE]};
        ARRAY_ADD(s->memory, s->found, own);
    }
    maybe room = g->state == GPU_FREE ? vacancies_unused_bytes(g) : usable_bytes(g);
    bool has_room = s->need->memory_bytes == 0 || (room.known && room.value >= s->need->memory_bytes);
    if (g->state == GPU_FREE) {
        own->free++;
        own->most_unused_bytes = !own->most_unused_bytes.known || room.value > own->most_unused_bytes.value
                                     ? room
                                     : own->most_unused_bytes;
    }
    if (has_room && g->state == GPU_FREE)
        ARRAY_ADD(s->memory, own->fitting, g);
    else if (has_room)
        ARRAY_ADD(s->memory, own->idle, g);
}

static bool may_do(const fleet_gpu *g) {
    return g->state == GPU_FREE || g->state == GPU_IDLE;
}

static void add_node(search *s, const fleet_node *node) {
    size_t first = s->found.count;
    EACH(each, node->devices) {
        const fleet_gpu *device = *each;
        if (!can_be_offered(device) || gpu_model_words(s->need->model, device->gpu->model) < 0)
            continue;
        if (!device->slices.count && may_do(device))
            add_unit(s, first, device, device);
        /* A program can use only one slice. */
        EACH(slice, device->slices)
            if (s->need->gpus == 1 && may_do(*slice) && (*slice)->gpu->mig_profile)
                add_unit(s, first, device, *slice);
    }
}

static int best_first(const void *a, const void *b, void *context) {
    const vacancy *first = *(vacancy *const *)a, *second = *(vacancy *const *)b;
    size_t gpus = (size_t)((const gpu_need *)context)->gpus;
    bool fits = first->fitting.count >= gpus;
    int order = (second->fitting.count >= gpus) - fits;
    if (fits) {
        order = order ? order : !!first->mig_profile - !!second->mig_profile;
        order = order ? order : COMPARE(first->left_on_node, second->left_on_node);
    } else {
        order = order ? order
                      : (second->fitting.count + second->idle.count >= gpus) -
                            (first->fitting.count + first->idle.count >= gpus);
        order = order ? order : COMPARE(second->fitting.count, first->fitting.count);
        order = order ? order : COMPARE(second->most_unused_bytes.value, first->most_unused_bytes.value);
        order = order ? order : COMPARE(second->idle.count, first->idle.count);
    }
    order = order ? order : text_compare(first->node->name, second->node->name);
    return order ? order
                 : text_compare(text_or(first->mig_profile, first->model),
                                text_or(second->mig_profile, second->model));
}

vacancy_list vacancies_find(arena *a, const fleet *f, const gpu_need *need) {
    search s = {.memory = a, .need = need};
    EACH(node, f->nodes)
        if (is_open(&s, *node))
            add_node(&s, *node);
    if (s.found.count)
        qsort_r(s.found.items, s.found.count, sizeof(vacancy *), best_first, (void *)need);
    return s.found;
}

gpu_census vacancies_count_all(const fleet *f, const gpu_need *need) {
    gpu_census all = {.largest_bytes = known(0)};
    EACH(node, f->nodes) {
        size_t before = all.gpus;
        if (!is_asked_for(need, *node))
            continue;
        EACH(device, (*node)->devices) {
            if (gpu_model_words(need->model, (*device)->gpu->model) < 0)
                continue;
            maybe size = usable_bytes(*device);
            all.gpus++;
            all.held += (*device)->state == GPU_BUSY || (*device)->state == GPU_IDLE;
            all.unknown += (*device)->state == GPU_UNKNOWN;
            all.largest_bytes =
                (maybe){fmax(all.largest_bytes.value, size.value), all.largest_bytes.known && size.known};
        }
        if (all.gpus - before > all.most_on_a_node)
            all.most_on_a_node = all.gpus - before;
    }
    return all;
}

sick_node_list vacancies_find_sick(arena *a, const fleet *f, const gpu_need *need) {
    sick_node_list found = {0};
    EACH(node, f->nodes) {
        if ((*node)->healthy || !is_asked_for(need, *node))
            continue;
        bool is_down = (*node)->status == NODE_DOWN;
        sick_node sick = {.node = *node, .fault = is_down ? "down" : (*node)->fault};
        EACH(each, (*node)->devices) {
            const fleet_gpu *device = *each;
            gpu_obstacle obstacle = usable_obstacle(device);
            bool is_sick = device->state == GPU_UNAVAILABLE &&
                           (obstacle == OBSTACLE_SICK || obstacle == OBSTACLE_SICK_NODE);
            maybe size = usable_bytes(device);
            bool is_too_small = size.known && size.value < need->memory_bytes;
            if (!(is_sick || (is_down && !device->holds.count)) || is_too_small ||
                gpu_model_words(need->model, device->gpu->model) < 0)
                continue;
            sick.gpus++;
            sick.fault = text_or(sick.fault, device->fault);
        }
        if (sick.gpus)
            ARRAY_ADD(a, found, sick);
    }
    return found;
}

silent_scheduler_list vacancies_find_silent(arena *a, const fleet *f, const gpu_need *need) {
    silent_scheduler_list found = {0};
    EACH(source, f->sources) {
        if (!((*source)->offers & OFFERS_JOBS) || source_is_fresh(*source, f->now))
            continue;
        silent_scheduler silent = {.source = *source};
        EACH(node, f->nodes)
            EACH(said, (*node)->sources)
                silent.nodes += said->source == *source && is_asked_for(need, *node);
        if (silent.nodes || !(*source)->reading)
            ARRAY_ADD(a, found, silent);
    }
    return found;
}
