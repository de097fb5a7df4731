/* The API's report, for people. */
#pragma once

#include "base/json.h"
#include "term/table.h"

void report_write(const json_t *report, const screen *s, buffer *out);
/* Nothing, unless it has `reliability` and `findings`. */
void report_write_faults(const json_t *report, const screen *s, buffer *out);
