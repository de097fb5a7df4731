/* Work that may block, such as a call into NSS or NFS, on a thread of its own. */
#pragma once

#include <stdbool.h>

struct event_base;
typedef struct worker worker;

/* `done` runs on the loop after `work`, and the worker is then gone. NULL if no thread could be had. */
worker *worker_start(struct event_base *loop, void (*work)(void *context), void (*done)(void *context),
                     void *context);
/* `done` will not run. Waits a moment; if the work still goes on, gives false, and the context must then
 * never be freed. Accepts NULL. */
bool worker_abandon(worker *w);
/* Waits for the work to end; `done` will not run. */
void worker_wait(worker *w);
