/* A machine's own figures, apart from its GPUs. */
#pragma once

#include "base/maybe.h"

typedef enum {
    HOST_CPUS,
    HOST_CPU_UTILIZATION,
    HOST_LOAD,
    HOST_MEMORY_TOTAL,
    HOST_MEMORY_USED,
    HOST_FIELD_COUNT
} host_field;

typedef struct {
    const char *name, *help;
} host_field_info;

extern const host_field_info host_fields[HOST_FIELD_COUNT];

typedef struct {
    maybe value[HOST_FIELD_COUNT];
} host_values;
