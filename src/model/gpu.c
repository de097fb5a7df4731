#include "model/gpu.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/map.h"
#include "base/text.h"
#include "model/partition.h"

#define MADE_UUID_PREFIX "place-"
/* No device has as much. */
#define TOO_MUCH_MEMORY_BYTES (512 * 1024 * MIB)

bool gpu_is_amd(const gpu *g) {
    return text_equal(g->vendor, VENDOR_AMD);
}

const char *gpu_short_model(const char *model) {
    span name = span_of(model);
    span_drop_prefix(&name, "NVIDIA ");
    span_drop_prefix(&name, "AMD Instinct ");
    span_drop_prefix(&name, "GeForce ");
    return model ? name.at : NULL;
}

const char *gpu_make_uuid(arena *a, const char *node, const gpu *g) {
    return arena_format(a, MADE_UUID_PREFIX "%016" PRIx64 "-%s-%.0f", map_stable_hash(span_of(node), 0),
                        g->vendor, g->index.value);
}

bool gpu_has_made_uuid(const gpu *g) {
    return span_starts(span_of(g->uuid), MADE_UUID_PREFIX);
}

bool gpu_is_same_device(const gpu *a, const gpu *b) {
    if (text_equal(a->uuid, b->uuid))
        return true;
    if (!text_equal(a->vendor, b->vendor) || !a->index.known || !maybe_equal(a->index, b->index))
        return false;
    return gpu_is_amd(a) && a->serial && b->serial
               ? text_equal(a->serial, b->serial)
               : gpu_is_amd(a) || gpu_has_made_uuid(a) || gpu_has_made_uuid(b);
}

/* A scheduler writes `NVIDIA A30` as NVIDIA-A30 or nvidia_a30. A space in `word` is any mark. */
static bool model_has_word(const char *model, const char *word) {
    for (const char *start = model; start && *start; start++) {
        size_t i = 0;
        while (word[i] && start[i] &&
               (word[i] == ' ' ? !isalnum((unsigned char)start[i])
                               : toupper((unsigned char)start[i]) == word[i]))
            i++;
        if (!word[i] && !isdigit((unsigned char)start[i]))
            return true;
    }
    return false;
}

double gpu_profile_share(const char *model, const char *profile) {
    if (partition_count(model, profile))
        return 1.0 / partition_count(model, profile);
    span name = span_of(profile);
    bool only_an_a30_has_it =
        span_starts(name, "1g.6gb") || span_starts(name, "2g.12gb") || span_starts(name, "4g.24gb");
    double in_device =
        only_an_a30_has_it || model_has_word(model, "A30") || model_has_word(model, "RTX PRO 6000") ? 4
        : model_has_word(model, "RTX PRO")                                                          ? 2
                                                                                                    : 7;
    return fmin(1, fmax(1, (double)strtol(name.at, NULL, 10)) / in_device);
}

double gpu_share(const gpu *g) {
    return g->instance_id.known ? gpu_profile_share(g->model, g->mig_profile) : 1;
}

const char *gpu_fault(const gpu *g) {
    if (g->lost)
        return "off the bus";
    if (maybe_above(gpu_get(&g->values, GPU_REMAP_FAILED), 0))
        return "row remap failed";
    if (maybe_above(gpu_get(&g->values, GPU_ECC_UNCORRECTED), 0))
        return "uncorrected memory errors";
    if (maybe_equal(gpu_get(&g->values, GPU_REPORTED_HEALTHY), known(0)))
        return "its exporter calls it unhealthy";
    return NULL;
}

void gpu_fill_names(gpu *g, const gpu *other) {
    g->vendor = text_or(g->vendor, other->vendor);
    g->model = text_or(g->model, other->model);
    g->pci_bus_id = text_or(g->pci_bus_id, other->pci_bus_id);
    g->serial = text_or(g->serial, other->serial);
    g->driver_version = text_or(g->driver_version, other->driver_version);
    g->device_file = text_or(g->device_file, other->device_file);
    g->mig_profile = text_or(g->mig_profile, other->mig_profile);
    g->mig_uuid = text_or(g->mig_uuid, other->mig_uuid);
    g->vbios = text_or(g->vbios, other->vbios);
    g->clique = text_or(g->clique, other->clique);
    g->index = maybe_or(g->index, other->index);
}

static void settle_memory(gpu_values *values) {
    maybe used = gpu_get(values, GPU_MEMORY_USED), unused = gpu_get(values, GPU_MEMORY_FREE);
    maybe total = gpu_get(values, GPU_MEMORY_TOTAL);
    if (!total.known && used.known && unused.known)
        gpu_set(values, GPU_MEMORY_TOTAL,
                used.value + unused.value + gpu_get(values, GPU_MEMORY_RESERVED).value);
    /* A GPU on unified memory gives zeros, and no GPU holds more than it has. */
    bool all_zero = used.known && unused.known && !gpu_get(values, GPU_MEMORY_TOTAL).known;
    if (all_zero || (total.known && maybe_above(used, total.value)))
        gpu_set_maybe(values, GPU_MEMORY_USED, UNKNOWN);
    if (all_zero)
        gpu_set_maybe(values, GPU_MEMORY_FREE, UNKNOWN);
}

static void sum_over_slices(gpu *device, gpu_field field, bool by_share) {
    maybe sum = UNKNOWN;
    EACH(slice, device->slices) {
        maybe value = gpu_get(&(*slice)->values, field);
        value.value *= by_share ? gpu_share(*slice) : 1;
        maybe_add(&sum, value);
    }
    if (!gpu_get(&device->values, field).known)
        gpu_set_maybe(&device->values, field, by_share && maybe_above(sum, 1) ? known(1) : sum);
}

/* Partition 0 speaks for the device. The others have only their memory and their utilization. */
static void settle_partitions(gpu *device) {
    const field_mask memory =
        GPU_FIELD_BIT(GPU_MEMORY_USED) | GPU_FIELD_BIT(GPU_MEMORY_FREE) | GPU_FIELD_BIT(GPU_MEMORY_TOTAL);
    gpu *first = NULL;
    double sum = 0, others = 0;
    field_mask each_its_own = 0;
    EACH(slice, device->slices) {
        gpu_values *values = &(*slice)->values;
        sum += gpu_get(values, GPU_MEMORY_TOTAL).value;
        if ((*slice)->instance_id.value == 0) {
            first = *slice;
            continue;
        }
        each_its_own |= values->known & GPU_FIELD_BIT(GPU_UTILIZATION);
        values->known &= each_its_own | (gpu_get(values, GPU_MEMORY_TOTAL).known ? memory : 0);
        others = fmax(others, gpu_get(values, GPU_MEMORY_TOTAL).value);
    }
    if (!first)
        return;
    gpu_fill(&device->values, &first->values, ~(memory | each_its_own));
    double total = gpu_get(&first->values, GPU_MEMORY_TOTAL).value;
    bool all_repeat_it = sum > TOO_MUCH_MEMORY_BYTES;
    if (!all_repeat_it && (total <= 1.5 * others || device->slices.count == 1))
        return;
    /* Its memory is the whole device's too. */
    gpu_fill(&device->values, &first->values, memory);
    EACH(slice, device->slices)
        if (*slice == first || all_repeat_it || others == 0) {
            (*slice)->values.known &= ~memory;
            gpu_set(&(*slice)->values, GPU_MEMORY_TOTAL, total / (double)device->slices.count);
        }
}

static bool has_only_zeros(const gpu *g) {
    for (gpu_field field = 0; field < GPU_FIELD_COUNT; field++)
        if (gpu_get(&g->values, field).value != 0)
            return false;
    return true;
}

/* An exporter that cannot read a GPU may send 0 for everything. One at rest still has a size or a
 * temperature. */
static bool is_blank(const gpu *device) {
    if (!has_only_zeros(device))
        return false;
    EACH(slice, device->slices)
        if (!has_only_zeros(*slice))
            return false;
    const gpu_values *v = device->slices.count ? &device->slices.items[0]->values : &device->values;
    return (gpu_get(v, GPU_MEMORY_USED).known && gpu_get(v, GPU_MEMORY_FREE).known) ||
           (gpu_get(v, GPU_POWER).known && gpu_get(v, GPU_SM_CLOCK).known);
}

static void mark_unread(gpu *g) {
    g->unread = !g->lost;
    g->values.known = 0;
}

static void settle_slices(gpu *device) {
    device->mig_enabled = true;
    if (gpu_is_amd(device))
        settle_partitions(device);
    field_mask card_fields = gpu_card_fields();
    EACH(slice, device->slices)
        gpu_fill(&device->values, &(*slice)->values, card_fields);
    EACH(slice, device->slices) {
        gpu_fill_names(*slice, device);
        gpu_fill(&(*slice)->values, &device->values, card_fields);
        settle_memory(&(*slice)->values);
    }
    sum_over_slices(device, GPU_MEMORY_USED, false);
    sum_over_slices(device, GPU_MEMORY_TOTAL, false);
    sum_over_slices(device, GPU_UTILIZATION, true);
}

void gpu_settle(gpu *device) {
    if (is_blank(device)) {
        mark_unread(device);
        EACH(slice, device->slices)
            mark_unread(*slice);
    }
    settle_memory(&device->values);
    if (device->slices.count)
        settle_slices(device);
}

/* Domain, bus and device as one number, or -1. The function is always 0. */
static long long bus_number(span id) {
    long long number = 0;
    span address, part;
    span_next(&id, '.', &address);
    for (int parts = 0; span_next(&address, ':', &part); parts++) {
        char digits[9] = "";
        if (parts > 2 || part.size >= sizeof digits || !span_only(part, HEX_DIGITS))
            return -1;
        memcpy(digits, part.at, part.size);
        number = number << 8 | strtoll(digits, NULL, 16);
        if (parts == 2 && !address.size)
            return number;
    }
    return -1;
}

bool gpu_same_bus(span a, span b) {
    return bus_number(a) >= 0 && bus_number(a) == bus_number(b);
}

span gpu_model_next_word(span *rest) {
    while (rest->size && !isalnum((unsigned char)rest->at[0]))
        *rest = span_from(*rest, 1);
    span word = {rest->at, 0};
    while (word.size < rest->size && isalnum((unsigned char)word.at[word.size]))
        word.size++;
    *rest = span_from(*rest, word.size);
    return word;
}

static bool has_word(const char *model, span wanted) {
    for (span rest = span_of(model), word; (word = gpu_model_next_word(&rest)).size;)
        if (word.size == wanted.size && strncasecmp(word.at, wanted.at, word.size) == 0)
            return true;
    return false;
}

int gpu_model_words(const char *words, const char *model) {
    int count = 0;
    for (span rest = span_of(words), word; count >= 0 && (word = gpu_model_next_word(&rest)).size;)
        count = has_word(model, word) ? count + 1 : -1;
    return count;
}
