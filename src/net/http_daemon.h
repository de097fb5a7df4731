/* libmicrohttpd on our event loop, with a few threads for the answers that take long. */
#pragma once

#include "net/exchange.h"
#include "net/tls.h"
#include <netdb.h>

struct event_base;
typedef struct http_daemon http_daemon;

/* Gives the status, or sets `e->later`. The headers may be NULL. */
typedef int http_answerer(void *context, exchange *e, const char *host, const char *authorization);

/* With no `identity` it speaks plain HTTP. NULL with errno set. */
http_daemon *http_daemon_start(struct event_base *loop, const struct addrinfo *where,
                               const tls_identity *identity, http_answerer *answer, void *context);
int http_daemon_port(const http_daemon *d);
/* Finishes the slow answers first. Accepts NULL. */
void http_daemon_stop(http_daemon *d);
