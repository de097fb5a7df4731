/* The JSON API, apart from HTTP, so that a command can answer itself with no hub running. */
#pragma once

#include "fleet/findings/findings.h"
#include "serve/remote_write/writer.h"
#include "serve/server.h"
#include "store/store.h"

#define API_ROOT "/api/v1/"

/* What the API tells of. */
typedef struct {
    /* The present picture; asked for only by a route that needs it. */
    const fleet *(*picture)(void *context);
    void *context;
    store *store;         /* may be NULL */
    const ledger *ledger; /* never NULL */
    double interval_seconds;
    bool demo;
    findings *findings;
    remote_writer *writer; /* may be NULL */
} hub_view;

/* `route` follows API_ROOT, still encoded, and may have a query. Gives the HTTP status, or sets `e->later`.
 */
int api_answer(const hub_view *hub, span route, exchange *e);
/* Replaces `out` with {"error": ...} and gives back `status`. */
int api_error(buffer *out, int status, const char *format, ...) PRINTF(3, 4);
