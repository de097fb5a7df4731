/* A Prometheus-compatible server to post to: its credentials, tenant headers and SigV4. */
#pragma once

#include "base/buffer.h"
#include "base/settings.h"
#include "source/aws/credentials.h"

typedef struct {
    arena memory;
    http_client *http;
    http_question usual;
    aws_credentials *aws;
    http_call *call;
    buffer body;
    const char *url, *next_url; /* the second, of a GET */
    void (*done)(void *context, const http_answer *answer);
    void *context;
} remote;

/* Reads --NAME, --NAME-token-file, --NAME-ca-file, --NAME-header and --sigv4-region. `path` follows the URL.
 * `headers` are the first of each request's, and end with NULL. */
bool remote_open(remote *r, http_client *http, const settings *s, const char *name, const char *path,
                 const char *const headers[], error *err);
/* One at a time. `done` may run at once. */
void remote_post(remote *r, span body, void (*done)(void *context, const http_answer *answer), void *context);
/* The same with a GET. `url` must last until `done`. */
void remote_get(remote *r, const char *url, void (*done)(void *context, const http_answer *answer),
                void *context);
/* Accepts a zeroed one. */
void remote_close(remote *r);
