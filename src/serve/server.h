/* An HTTP or HTTPS server: listening, who may ask, and which thread answers. */
#pragma once

#include "base/buffer.h"
#include "base/settings.h"

struct event_base;
typedef struct server server;

typedef struct {
    span path, target; /* the target is the path with its query; both are still encoded */
    bool authorized;   /* it has the token, or none is needed */
    const char *type;  /* of the body; JSON unless set */
    buffer body;
    span posted; /* a POST's JSON; else zeroed */
    /* Set for an answer that may take long. It runs once, on another thread, and gives the status. */
    int (*later)(void *context, buffer *body);
    void *later_context;
} exchange;

typedef struct {
    const char *listen; /* host:port, or :port for every address */
    const char *token_file, *tls_cert, *tls_key;
    bool open_to_all;         /* else it needs a token off loopback */
    string_array other_hosts; /* names beside loopback's that a Host header may have */
    const char *posts_under;  /* the start of the paths that take a POST, or NULL */
    /* Gives the status. */
    int (*answer)(void *context, exchange *e);
    void *context;
} server_config;

/* Checks the config and reads its files. NULL if they are wrong. */
server *server_new(struct event_base *loop, const server_config *config, error *err);
bool server_listen(server *s, error *err);
/* Where a browser on this machine finds it. */
const char *server_url(const server *s);
/* Accepts NULL. */
void server_free(server *s);
