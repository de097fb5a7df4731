/* CSV that a spreadsheet opens safely. */
#pragma once

#include "base/arena.h"
#include "base/json.h"

/* A header of `fields`, then a row for each object of `items`. Null is an empty cell. */
void csv_write(string_array fields, const json_t *items, buffer *out);
