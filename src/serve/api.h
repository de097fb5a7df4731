/* The JSON API, apart from HTTP, so that a command can answer itself with no hub running. */
#pragma once

#include "base/buffer.h"
#include "fleet/fleet.h"

#define API_ROOT "/api/v1/"

/* `route` follows API_ROOT, still encoded, and may have a query. Gives the HTTP status. */
int api_answer(const fleet *f, span route, buffer *out);
/* Replaces `out` with {"error": ...} and gives back `status`. */
int api_error(buffer *out, int status, const char *format, ...) PRINTF(3, 4);
