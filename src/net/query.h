/* A URL's query. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *name, *value;
} parameter;

typedef ARRAY(parameter) parameter_list;

parameter_list query_parse(arena *a, span query);
/* The last value given, or NULL. */
const char *query_get(parameter_list parameters, const char *name);
/* The same, and takes it out of the list. An empty value counts as none. */
const char *query_take(parameter_list *parameters, const char *name);
/* With %XX undone, and `+` too if it is from a query. */
const char *query_decode(arena *a, span text, bool plus_is_space);
