/* Finds the route of a request, checks who asks, and runs its handler on the right thread. */
#pragma once

#include "api/request.h"

/* A server_config's `answer`, with a hub_view for its context. Gives the status, or sets `e->later`. */
int routes_answer(void *context, exchange *e);
/* The whole answer to a GET, on this thread. `route` follows API_ROOT. */
int routes_get(const hub_view *hub, const char *route, buffer *out);
