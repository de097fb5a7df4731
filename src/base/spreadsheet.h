/* CSV that a spreadsheet opens safely. */
#pragma once

#include "base/json.h"

void spreadsheet_add_header(string_array fields, buffer *out);
/* Null is an empty cell. */
void spreadsheet_add_row(string_array fields, const json_t *item, buffer *out);
