/* A program that runs beside the event loop, with no terminal, and ends when we do. */
#pragma once

#include "base/error.h"
#include "base/span.h"

struct event_base;
typedef struct child child;

/* A handler may stop the child. */
typedef struct {
    void (*output)(void *context, span bytes);
    /* `status` is as a shell gives it, and `complaints` the end of stderr. The child is freed afterwards. */
    void (*exited)(void *context, int status, const char *complaints);
} child_handlers;

/* Names this program, even after an upgrade has replaced its file. */
#define CHILD_SELF "/proc/self/exe"

/* NULL on failure. A program that is not found exits with status 127. */
child *child_start(struct event_base *loop, const char *const argv[], const child_handlers *handlers,
                   void *context, error *err);
void child_write(child *c, span bytes);
/* Never blocks; no handler runs afterwards. Accepts NULL. */
void child_stop(child *c);
/* How many were stopped and have yet to end. */
size_t child_count_lingering(void);
/* Waits up to a second for stopped children, then kills the rest. Call it before freeing the loop. */
void child_finish_all(void);
