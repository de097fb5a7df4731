/* A statement in a terminal. */
#pragma once

#include "base/json.h"
#include "term/table.h"

/* Of each user's jobs, those past `most_jobs` make one line. */
void statement_write(const json_t *statement, size_t most_jobs, const screen *s, buffer *out);
