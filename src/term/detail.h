/* One item of a list in full: each field that it has, on as many lines as it takes. */
#pragma once

#include "base/json.h"
#include "term/table.h"

void detail_write(const json_t *item, const screen *s, buffer *out);
