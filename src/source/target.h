/* Copying and comparing targets. */
#pragma once

#include "source/source.h"

target target_copy(arena *a, const target *t);
bool target_equal(const target *a, const target *b);
/* The same for targets that differ only in the case of their host. */
const char *target_key(arena *a, const target *t);
/* Gives back the room that it took while it grew. */
void target_list_trim(target_list *list);
