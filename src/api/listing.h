/* Any list of the API: filtered, sorted and paged, as JSON or CSV. */
#pragma once

#include "api/request.h"
#include "model/columns.h"

/* Gives the status. `more` has further members for the reply, or is NULL. */
int listing_answer(request *r, column_list columns, item_list items, const json_t *more);

/* For a list too long to hold. Each item is offered once, and those on the page are fetched again.
 */
typedef struct listing listing;
/* Gives the item of a key that was offered, or NULL. It may be made in `memory`. */
typedef const void *item_fetcher(void *context, arena *memory, int64_t key);

/* Items that are made as they are needed. Their keys run from 0, and each need last only until the next. */
typedef struct {
    size_t count;
    item_fetcher *fetch;
    void *context;
} item_source;

int listing_answer_from(request *r, column_list columns, item_source items, const json_t *more);

/* It is in the request's memory. NULL for a bad parameter. */
listing *listing_open(request *r, column_list columns, error *err);
/* The value that every item must have, or NULL. */
const char *listing_required(const listing *l, const char *field);
/* What the name or number of each item that is searched for has in it, or NULL. */
const char *listing_search(const listing *l);
/* Whether a filter or the order goes by such a column. */
bool listing_reads(const listing *l, bool (*is_such)(const column *c));
/* How many items reach to the page's end, if those that pass the required values of `fields` (which ends with
 * NULL) are all that is wanted, in their own order or by `falling_field` from the greatest. Else 0. */
size_t listing_page_end(const listing *l, const char *const fields[], const char *falling_field);
/* For items that come after the page, and are not offered. */
void listing_count_more(listing *l, size_t count);
void listing_offer(listing *l, const void *item, int64_t key);
/* The field whose values are counted, if they are those of every item. Else NULL. */
const char *listing_field_counted_in_all(const listing *l);
/* In place of offering an item of such a list. The value is copied, and may be NULL. */
void listing_count_value(listing *l, const char *value);
/* For a row that stands for several items: it takes the position of the first that the list wants, and is put
 * there once it is whole. It is not for a list that counts values. */
bool listing_counts_values(const listing *l);
bool listing_wants(const listing *l, const void *item);
size_t listing_keep_position(listing *l);
void listing_put_at(listing *l, size_t position, const void *item, int64_t key);
int listing_finish(listing *l, item_fetcher *fetch, void *context, const json_t *more);

/* The first part of a list, without the items that cannot reach the page whatever follows. */
typedef struct {
    ARRAY(size_t) keys; /* in their order; only with `rest` */
    listing *rest;      /* has counted the others; NULL if none was left out */
    bool fills_page;    /* so what follows need only be counted */
} shortlist;
shortlist listing_shortlist(request *r, column_list columns, item_source items);
void listing_count_rest(listing *l, const listing *rest);
