/* Planned work on some nodes. */
#pragma once

#include "model/columns.h"

typedef struct {
    const char *id, *note; /* the second may be NULL */
    string_array nodes;
    maybe from, until;
} maintenance_window;

/* Zeroed, it is empty. */
typedef struct {
    arena memory;
    ARRAY(maintenance_window *) windows;
} maintenance_plan;

column_list maintenance_columns(arena *a);
/* The plan as it is stored. */
void maintenance_write(const maintenance_plan *plan, buffer *out);
void maintenance_add(maintenance_plan *plan, const json_t *window);
/* Replaces the plan with what maintenance_write wrote. */
void maintenance_read(maintenance_plan *plan, span text);
