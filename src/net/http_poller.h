/* A GET that is repeated for as long as the hub runs. libcurl finds the way, and follows it whenever anything
 * is unusual; in between, plain HTTP takes the short cut of http_plain. */
#pragma once

#include "net/http_client.h"

typedef struct http_poller http_poller;

/* `endpoint` must outlive it. Its handlers may neither free it nor send it. */
http_poller *http_poller_new(http_client *client, const http_endpoint *endpoint, double timeout_seconds,
                             const http_handlers *handlers, void *context);
/* One at a time. `done` may run within the call. */
void http_poller_send(http_poller *p);
/* Since it was last sent, leaving out any wait for its turn. */
double http_poller_seconds_taken(const http_poller *p);
void http_poller_free(http_poller *p);
