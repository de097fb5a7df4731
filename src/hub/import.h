/* Imports Slurm's ended jobs into the store: those of the past, and then each that began before this hub did.
 */
#pragma once

#include "hub/hub.h"

typedef struct import import;

/* NULL unless the settings name a Slurm. */
import *import_new(hub *h, const settings *s, double from);
/* Call it after each tick. It must not start while a backfill has more to play. */
void import_poke(import *im, bool may_start);
/* From 0 to 1. `*trouble` is NULL unless something is wrong. */
double import_progress(const import *im, const char **trouble);
/* Stops it; the same command resumes it. Accepts NULL. */
void import_free(import *im);
