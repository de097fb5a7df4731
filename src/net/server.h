/* An HTTP or HTTPS server: where it listens, and which requests it lets through. */
#pragma once

#include "base/buffer.h"
#include "base/settings.h"
#include "net/exchange.h"

struct event_base;
typedef struct server server;

typedef struct {
    const char *listen; /* host:port, or :port for every address */
    const char *token_file, *tls_cert, *tls_key;
    bool open_to_all;         /* else it needs a token off loopback */
    string_array other_hosts; /* names beside loopback's that a Host header may have */

    bool has_sign_in; /* `answer` has ways of its own to tell who asks, so nobody comes in unasked */

    const struct settings *settings; /* where the above came from, to place a mistake; may be NULL */

    /* Gives the status. */
    int (*answer)(void *context, exchange *e);
    void *context;
} server_config;

/* Checks the config and reads its files. NULL if they are wrong. */
server *server_new(struct event_base *loop, const server_config *config, error *err);
bool server_listen(server *s, error *err);
/* Where a browser on this machine finds it. */
const char *server_url(const server *s);
/* For a link that must work on another machine: a server on every address goes by its host's name. */
const char *server_url_for_others(const server *s);
/* Accepts NULL. */
void server_free(server *s);
