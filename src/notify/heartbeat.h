/* Calls a dead man's switch, but only while the hub's ticks go well. */
#pragma once

#include "net/http_call.h"

typedef struct {
    const char *url; /* NULL for none */
    http_client *http;
    http_call *call;
    struct event *timer;
    double interval_seconds, well_until; /* the second, on the steady clock */
    bool is_failing;
} heartbeat;

void heartbeat_open(heartbeat *h, http_client *http);
void heartbeat_close(heartbeat *h);
void heartbeat_note_tick(heartbeat *h, double interval_seconds, bool is_well);
