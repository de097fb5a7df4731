/* dcgm-exporter's counters file: which fields to serve, and under what names. */
#pragma once

#include "base/error.h"
#include "model/gpu.h"

typedef struct {
    const char *name, *type, *help;
    gpu_field field;
    double scale; /* its value times this is ours */
} counter;

/* A label on every series. */
typedef struct {
    const char *name;
    size_t text_offset; /* in a gpu; 0 for a field's number */
    counter number;
} counter_label;

typedef struct {
    arena memory;
    ARRAY(counter) counters;
    ARRAY(counter_label) labels;
    field_mask served;
} counter_set;

/* Every field that DCGM has a name for. */
void counters_default(counter_set *set);
/* Logs one warning for each field that we cannot supply. */
bool counters_load(counter_set *set, const char *path, error *err);
