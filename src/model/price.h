/* What an hour of each GPU model costs. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/maybe.h"

typedef struct {
    const char *words; /* `*` is every model */
    double hourly;
} price;

/* Zeroed, it has no prices. */
typedef struct {
    ARRAY(price) prices;
    const char *currency;
} price_list;

/* Adds `H100=3.50,A100 80GB=1.80,*=1`. A sign such as € beside a price sets the currency. */
bool price_list_add(arena *a, price_list *list, span text, error *err);
/* Of the prices whose words are all in the model's name, the one with the most. */
maybe price_of(const price_list *list, const char *model);
