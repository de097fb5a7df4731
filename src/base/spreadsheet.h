/* CSV that a spreadsheet opens safely. */
#pragma once

#include "base/json.h"

typedef enum { QUOTE_WHERE_NEEDED, QUOTE_ALL_TEXT } csv_quoting;

void spreadsheet_add_header(string_array fields, csv_quoting quoting, buffer *out);
/* Null is an empty cell. */
void spreadsheet_add_row(string_array fields, const json_t *item, csv_quoting quoting, buffer *out);
