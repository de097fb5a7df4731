/* The stretches of the past that a backfill has yet to fill.
 *
 * Each is a fact, named for its end, whose value is how far it has come. That is written with the ledger, so
 * after a kill nothing is played twice.
 */
#pragma once

#include "base/dates.h"
#include "model/price.h"
#include "store/db.h"

/* As the hub starts: notes from when it was down, or with no `from` that nobody will fill that. */
void stretches_note_downtime(db *d, maybe from);
/* Adds what is missing between `from` and the first live reading. */
void stretches_plan(db *d, period wanted);
/* What is left of the latest; false if there is none. `*left` is the seconds of them all. */
bool stretches_next(db *d, period *next, double *left);
void stretches_advance(db *d, double end, double at);
void stretches_finish(db *d, period done);

/* A run that has taken in another. */
typedef struct {
    const char *workload;
    double run, started_at;
    maybe ended_at;
    tally gained;
} joined_run;
typedef ARRAY(joined_run) joined_runs;

/* Makes one run of each pair that an edge of a stretch had cut in two. */
void stretches_join_runs(db *d, arena *a, const price_list *prices, double edge, joined_runs *joined);
