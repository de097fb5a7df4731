/* A statement as one page to mail or print. It reads nothing but the statement, so a closed month's never
 * changes. */
#pragma once

#include "base/json.h"

#define HTML_TYPE "text/html; charset=utf-8"

void statement_write_html(const json_t *statement, buffer *out);
