/* What the hub answers at each path. */
#pragma once

#include "fleet/fleet.h"
#include "serve/server.h"

typedef struct {
    /* The present picture; asked for only by a route that needs it. */
    const fleet *(*picture)(void *context);
    void *context;
} hub_routes;

/* A server_config's `answer`, with a hub_routes for its context. */
int routes_answer(void *context, exchange *e);
