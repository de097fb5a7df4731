/* One request and its answer, apart from the connection. */
#pragma once

#include "net/reply_cache.h"

typedef struct {
    const char *method; /* a HEAD comes as a GET */
    span path, query;   /* both are still encoded */
    bool has_token;     /* or none is needed */
    const char *posted_type;
    span posted;

    const char *type; /* of the body; JSON unless set */
    buffer body;
    const char *allowed_methods; /* for a 405, if not GET and HEAD */
    /* Set for an answer that may take long. It runs once, on another thread, and gives the status. */
    int (*later)(void *context);
    void *later_context;
    bool is_cancelled; /* then `later` only frees what it has */

    const reply_cache *cache; /* may be NULL */
    buffer cache_key;
    cached_reply *repeated; /* sent in place of the body */
} exchange;

/* `target` is a path with its query. */
exchange exchange_new(const char *method, span target);
void exchange_free(exchange *e);
/* Lets this caller's other requests share the answer. True if one of theirs has just made it. Call it only
 * once the caller is known to be allowed. */
bool exchange_repeat(exchange *e, const char *caller);
/* Replaces the body with {"error": ...} and gives back `status`. */
int exchange_fail(exchange *e, int status, const char *format, ...) PRINTF(3, 4);
