/* The fields of an API list's items: where each is in its struct, how it is shown, and to whom.
 *
 * A field is private until its row says PUBLIC: whoever does not see everything gets null for it, and no
 * filter, search, order or count of theirs goes by it. */
#pragma once

#include "base/json.h"
#include "model/finding.h"
#include "model/person.h"
#include "model/tally.h"

typedef enum {
    COLUMN_TEXT,
    COLUMN_CHOICE,
    COLUMN_TEXTS,
    COLUMN_NUMBER,
    COLUMN_COUNT,
    COLUMN_LONG,
    COLUMN_FLAG,
    COLUMN_GPU_FIELD,
    COLUMN_ACTIVITY, /* of a tally */
    COLUMN_JSON,     /* made by the row's `to_json` */
    COLUMN_JSON_LIST /* kept as text */
} column_kind;

/* One field of one item; the column's kind says which member is set. */
typedef struct {
    const char *text, *json;
    maybe number;
    string_array texts;
} cell;

/* One item, and whom it is shown to. */
typedef struct {
    const void *item;
    const person *viewer; /* NULL if they see everything */
    arena *memory;        /* for what is made for them; it lasts until the item has been shown */
} viewed_item;

typedef struct {
    const char *name;
    column_kind kind;
    bool is_public;             /* shown to all who may see the item */
    const char *stand_in;       /* what others get for a private text that is there; may be NULL */
    size_t offset;              /* in the item */
    const char *const *choices; /* the names of an enum's values */
    size_t index;               /* how many choices, or which GPU field */
    bool is_indirect;           /* the offset is then in what the item's first member points to */

    /* In place of an offset, for what no member holds. The last two ask person_may_see about its parts. */
    cell (*derive)(const void *item);
    cell (*derive_for_viewer)(const viewed_item *viewed);
    json_t *(*to_json)(const viewed_item *viewed);

    /* What it sorts by, where people are shown something other than its value. It reads only public fields.
     */
    cell (*order)(const void *item);
} column;

typedef struct {
    column *items;
    size_t count, capacity;
    /* Who may see an item at all. NULL where anyone may, or where only the viewer's own are offered. */
    audience (*audience_of)(const void *item);
} column_list;

/* For a table of columns, with ITEM defined as its struct. A row may end with more of a column's members:
 * TEXT("name", name, PUBLIC). */
/* clang-format off */
#define PUBLIC .is_public = true
#define COLUMN_AT(title, of_kind, member) .name = (title), .kind = (of_kind), .offset = offsetof(ITEM, member)
#define TEXT(title, member, ...) {COLUMN_AT(title, COLUMN_TEXT, member), __VA_ARGS__}
#define TEXTS(title, member, ...) {COLUMN_AT(title, COLUMN_TEXTS, member), __VA_ARGS__}
#define NUMBER(title, member, ...) {COLUMN_AT(title, COLUMN_NUMBER, member), __VA_ARGS__}
#define COUNT(title, member, ...) {COLUMN_AT(title, COLUMN_COUNT, member), __VA_ARGS__}
#define FLAG(title, member, ...) {COLUMN_AT(title, COLUMN_FLAG, member), __VA_ARGS__}
#define ACTIVITY(title, member, which, ...) \
    {COLUMN_AT(title, COLUMN_ACTIVITY, member), .index = (which), __VA_ARGS__}
#define CHOICE(title, member, names, ...) \
    {COLUMN_AT(title, COLUMN_CHOICE, member), .choices = (names), .index = COUNT_OF(names), __VA_ARGS__}
/* Text from a fixed set. */
#define ONE_OF(title, member, names, ...) \
    {COLUMN_AT(title, COLUMN_TEXT, member), .choices = (names), .index = COUNT_OF(names), __VA_ARGS__}
#define DERIVED(title, of_kind, function, ...) \
    {.name = (title), .kind = (of_kind), .derive = (function), __VA_ARGS__}
#define PER_VIEWER(title, of_kind, function, ...) \
    {.name = (title), .kind = (of_kind), .derive_for_viewer = (function), __VA_ARGS__}
#define NESTED(title, function, ...) {.name = (title), .kind = COLUMN_JSON, .to_json = (function), __VA_ARGS__}
#define COLUMNS(a, table) columns_copy(a, table, COUNT_OF(table))
/* clang-format on */

column_list columns_copy(arena *a, const column table[], size_t count);
void columns_add(arena *a, column_list *columns, const column table[], size_t count);
/* Adds the ledger's fields, with the first `time_kinds` of its times. They are public. */
void columns_add_tally(arena *a, column_list *columns, size_t offset, size_t time_kinds);
/* Says PUBLIC once, for a table that names nobody or whose items are all the viewer's own. */
column_list columns_all_public(column_list columns);

typedef struct {
    const void *const *items;
    size_t count;
} item_list;

#define ITEMS(array) ((item_list){.items = (const void *const *)(array).items, .count = (array).count})

bool column_is_text(const column *c);
bool column_is_shown(const column *c, const person *viewer);
bool columns_show_item(column_list columns, const void *item, const person *viewer);
cell column_cell(const column *c, const viewed_item *viewed);
json_t *column_to_json(const column *c, const viewed_item *viewed);
json_t *columns_to_json_for(column_list columns, const void *item, const person *viewer);
/* With its private fields: for the store, for the admins' receivers, and for routes that only admins ask. */
json_t *columns_to_json(column_list columns, const void *item);

string_array columns_names(arena *a, column_list columns);
