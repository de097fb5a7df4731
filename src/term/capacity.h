/* Demand against supply, in a terminal. */
#pragma once

#include "base/json.h"
#include "term/table.h"

/* The table of models, and then one in full: the only one, or else the whole fleet. */
void capacity_write(const json_t *answer, const screen *s, buffer *out);
