/* The options of several tables, each name once. */
#pragma once

#include "base/settings.h"
#include "base/text.h"

typedef ARRAY(const option *) option_list;

/* Accepts NULL for `table`. */
void option_list_add(arena *a, option_list *options, const option *table);
/* Those that every command takes. */
void option_list_add_common(arena *a, option_list *options);
/* NULL if there is none of that name. */
const option *option_find(option_list options, span name);
/* The option whose name is most like `typed`, if any is. */
suggestion option_suggest(option_list options, span typed);
