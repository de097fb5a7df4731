/* Slurm's record of ended jobs, one window of time at a call. */
#pragma once

#include "base/calendar.h"
#include "source/source.h"

typedef struct slurm_history slurm_history;

/* It takes the reading, which has the jobs that held GPUs and ended in the window. After a failure that is
 * NULL. */
typedef void history_handler(void *context, reading *jobs, const char *failure);

bool slurm_history_is_named(const settings *s);
/* NULL unless the settings name a Slurm. */
slurm_history *slurm_history_new(struct event_base *loop, const settings *s, history_handler *done,
                                 void *context);
/* One at a time. The handler runs later, and never from in here. */
void slurm_history_ask(slurm_history *h, period window);
/* Accepts NULL. No handler runs afterwards. */
void slurm_history_free(slurm_history *h);
