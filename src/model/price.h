/* What an hour of a GPU costs. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "model/tally.h"
#include <stdatomic.h>

typedef struct {
    const char *words; /* `*` is every model */
    double hourly;
} price;

/* It never changes once it is shared, so any thread that holds it may read it. */
typedef struct {
    ARRAY(price) prices;
    const char *currency;
    arena memory;
    atomic_int holders;
} price_list;

/* What a price may depend on. Any text may be NULL. */
typedef struct {
    const char *model, *partition, *instance_type;
    bool is_looked_up; /* then `hourly` is used again, so keep the terms with one list */
    maybe hourly;
} price_terms;

/* The caller is its one holder. The currency may be NULL. */
price_list *price_list_new(const char *currency);
/* Adds `H100=3.50,A100 80GB=1.80,*=1`. A sign such as € beside a price sets the currency. */
bool price_list_add(price_list *list, span text, error *err);
const price_list *price_list_hold(const price_list *list);
/* The last holder frees it. Accepts NULL. */
void price_list_release(const price_list *list);

/* The one place where time becomes money: sets the tally's costs, or leaves them unknown. */
void price_apply(const price_list *list, price_terms *terms, tally *t);
