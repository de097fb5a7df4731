/* CSV: writing what a spreadsheet opens safely, and reading what one has saved. */
#pragma once

#include "base/error.h"
#include "base/json.h"

void spreadsheet_add_header(string_array fields, buffer *out);
/* Null is an empty cell. */
void spreadsheet_add_row(string_array fields, const json_t *item, buffer *out);
/* One cell, with nothing after it. */
void spreadsheet_add_text(span text, buffer *out);

typedef struct {
    size_t line; /* on which it starts */
    string_array cells;
} spreadsheet_row;

typedef ARRAY(spreadsheet_row) spreadsheet_rows;

/* Cells are trimmed, and never NULL. Fails on a quote that is never closed. */
bool spreadsheet_read(arena *a, span text, char separator, spreadsheet_rows *rows, error *err);
