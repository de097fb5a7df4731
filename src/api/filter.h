/* Which of a list's items are wanted. */
#pragma once

#include "base/caseless.h"
#include "base/error.h"
#include "model/columns.h"

typedef enum { MATCH_EXACTLY, MATCH_AT_LEAST, MATCH_LIKE, MATCH_PART } match_kind;

/* What a person typed: a part of a value, or between double quotes the whole of one. */
typedef struct {
    const char *text; /* without its quotes and outer spaces */
    caseless_part part;
    bool is_whole;
} typed_text;

typed_text filter_read_typed(arena *a, const char *text);
bool filter_has_typed(const char *own, const typed_text *wanted);

typedef struct {
    cell value;
    typed_text typed; /* only for a text, with MATCH_LIKE or MATCH_PART */
} filter_value;

/* An item passes if it fits any of the values. */
typedef struct {
    const column *column;
    match_kind match;
    ARRAY(filter_value) values;
    bool takes_all;
} filter;

typedef ARRAY(filter) filter_list;

/* Takes an ending such as `.min` off a parameter's name. */
match_kind filter_take_match(span *name);
bool filter_add(arena *a, filter_list *filters, const column *c, match_kind match, const char *text,
                error *err);
bool filter_passes(const filter *f, const viewed_item *item);
/* As it is shown, so that a number that is copied from a reply finds its item. */
cell filter_shown_cell(const column *c, const viewed_item *item);

bool filter_mentions(column_list columns, const viewed_item *item, const typed_text *wanted);

/* A search among a list's names and numbers. */
typedef struct {
    typed_text wanted;
    ARRAY(const column *) names, owners; /* the second, only where OWNER/NAME may be meant */
    const column *id, *name;             /* may be NULL */
    const char *own_part;                /* what the name, number or id of each match has */
    bool is_narrower;                    /* than a search for that part */
} name_search;

const name_search *filter_open_search(arena *a, column_list columns, const char *text);
/* How near an item's name or number is: 0 is the same, 1 begins with it, 2 has it. Else unknown. */
maybe filter_distance(const name_search *search, const viewed_item *item);
