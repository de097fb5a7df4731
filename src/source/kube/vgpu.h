/* HAMi's and Volcano's virtual GPUs, of which a pod gets a stated part. No I/O. */
#pragma once

#include "base/json.h"

/* The real GPUs behind a node's capacity. */
typedef struct {
    double gpus, healthy;
    maybe memory_bytes;
    const char *model;
} vgpu_register;

/* What a pod has or asks for, summed over its GPUs. */
typedef struct {
    maybe memory_bytes, memory_part, cores_part;
} vgpu_parts;

/* These give an annotation, or NULL. */
const char *vgpu_register_of(const json_t *node);
const char *vgpu_allocation_of(const json_t *pod);
vgpu_register vgpu_read_register(arena *a, const char *annotation);
/* True for a resource that gives the size of each GPU that a container asks for. */
bool vgpu_is_size(span resource);
/* What the scheduler allocated, else what the lines of `demand` ask for. Either may be NULL. */
vgpu_parts vgpu_read_parts(const char *allocation, const char *demand);
