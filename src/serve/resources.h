/* The API's lists: what each holds, and the fields of its items. */
#pragma once

#include "base/json.h"
#include "fleet/fleet.h"

typedef enum {
    COLUMN_TEXT,
    COLUMN_CHOICE,
    COLUMN_TEXTS,
    COLUMN_NUMBER,
    COLUMN_COUNT,
    COLUMN_LONG,
    COLUMN_FLAG,
    COLUMN_GPU_FIELD,
    COLUMN_LAST_SEEN
} column_kind;

typedef struct {
    const char *name;
    column_kind kind;
    size_t offset;              /* in the item */
    const char *const *choices; /* the names of an enum's values */
    size_t index;               /* how many choices, or which GPU field */
} column;

typedef ARRAY(column) column_list;

typedef struct {
    const void *const *items;
    size_t count;
} item_list;

typedef struct {
    const char *name;
    item_list (*items)(const fleet *f);
    column_list (*columns)(arena *a);
} resource;

/* Ends with a zeroed row. */
extern const resource resources[];
/* NULL if there is none of that name. */
const resource *resource_find(span name);

/* One field of one item; the column's kind says which member is set. */
typedef struct {
    const char *text;
    maybe number;
    string_array texts;
} cell;

bool column_is_text(const column *c);
cell column_cell(const column *c, const void *item);
json_t *columns_to_json(column_list columns, const void *item);
