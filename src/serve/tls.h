/* The server's side of TLS. */
#pragma once

#include "base/error.h"
#include "base/span.h"

struct bufferevent;
struct event_base;
typedef struct ssl_ctx_st tls;

/* NULL on failure. */
tls *tls_new(const char *cert_file, const char *key_file, error *err);
/* Accepts NULL. */
void tls_free(tls *t);
/* For evhttp_set_bevcb. */
struct bufferevent *tls_accept(struct event_base *loop, void *t);
/* Takes as long wherever they differ. */
bool tls_secrets_equal(span a, span b);
