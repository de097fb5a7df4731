/* Guards the store against a wrong clock.
 *
 * An era begins when the calendar leaps forward, or the hub starts after a long stop. Until it has lasted,
 * nothing is aged on its word. If the calendar then falls back into the leap, the era was misdated: what was
 * written in it is moved back, and the time that was billed for the leap is taken out.
 */
#pragma once

#include "base/clock.h"
#include "store/db.h"

typedef struct {
    double leapt_from, began_at; /* the first is 0 for a new store */
    bool was_stopped;            /* so the leap was booked as a gap */
    maybe last_at, last_steady;  /* of the last tick; the second is unknown after a restart */
} clock_era;

clock_era era_read(db *d);
void era_write(db *d, const clock_era *era);
/* Takes the time of a tick. */
void era_follow(clock_era *era, moment now);
/* The time that history may be aged by. */
double era_trusted_time(const clock_era *era);
bool era_was_misdated(const clock_era *era, moment now);

typedef struct {
    clock_era era;
    moment now;
} misdating;

/* A write for store_commit, with a `misdating`. */
void era_repair(db *d, void *context);
