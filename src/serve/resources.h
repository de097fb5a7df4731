/* The API's lists of the present: what each holds, and the fields of its items. */
#pragma once

#include "fleet/fleet.h"
#include "serve/columns.h"

typedef struct {
    const char *name;
    item_list (*items)(const fleet *f);
    column_list (*columns)(arena *a);
} resource;

/* Ends with a zeroed row. */
extern const resource resources[];
/* NULL if there is none of that name. */
const resource *resource_find(span name);
