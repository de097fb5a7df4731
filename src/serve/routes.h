/* What the hub answers at each path. */
#pragma once

#include "serve/server.h"

/* A server_config's `answer`, with a hub_view for its context. */
int routes_answer(void *context, exchange *e);
