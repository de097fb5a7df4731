/* The event loop of a command, which Ctrl+C and SIGTERM end. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

typedef struct {
    struct event_base *events;
    struct event *signals[2];
    bool interrupted;
} loop;

/* Also raises the limit on open files, since each source needs some. */
void loop_open(loop *l);
/* Accepts a zeroed loop. */
void loop_close(loop *l);
