/* The answer to "where can I run now?". */
#pragma once

#include "base/json.h"
#include "term/table.h"

void free_write(const json_t *answer, const screen *s, buffer *out);
