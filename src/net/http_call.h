/* One request whose whole answer is wanted at once. */
#pragma once

#include "base/buffer.h"
#include "net/http_client.h"

typedef struct http_call http_call;

typedef struct {
    http_endpoint endpoint; /* its text is needed only until the call has started */
    const char *method;     /* GET, or POST if there is a body, unless given */
    span body;
    const char *headers[8]; /* any may be NULL */
    double timeout_seconds; /* 30 unless given */
} http_question;

typedef struct {
    http_result result;
    span body;
    const char *failure; /* NULL for a status of 2xx; else the cause, in few words */
} http_answer;

/* `done` runs later, and never from in here. `*slot` holds the call until just before that. */
void http_call_start(http_client *client, const http_question *question, http_call **slot,
                     void (*done)(void *context, const http_answer *answer), void *context);
/* Accepts an empty slot. */
void http_call_cancel(http_call **slot);
/* The same on a thread that may block. Gives the status, or 0 with the cause in `err`. */
long http_call_wait(const http_question *question, buffer *body, error *err);
