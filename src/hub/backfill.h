/* Fills the store's past from --prometheus, on a thread beside the live engine, and then from Slurm's
 * accounts. */
#pragma once

#include "hub/hub.h"

typedef struct backfill backfill;

/* Call it before the hub resumes. NULL without --backfill. */
backfill *backfill_new(hub *h, const settings *s);
/* Call it after each tick. It starts once the Prometheus has answered. Accepts NULL. */
void backfill_poke(backfill *b);
/* Also before it has started, and not while it fails. Accepts NULL. */
bool backfill_is_running(const backfill *b);
/* Stops it; the same command resumes it. Accepts NULL. */
void backfill_free(backfill *b);
