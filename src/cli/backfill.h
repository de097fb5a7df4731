/* Playing a Prometheus's past into a store. */
#pragma once

#include "base/dates.h"
#include "cli/watch.h"

/* Only the ledger, for a report. */
bool backfill_ledger(watch *w, const settings *s, period when, error *err);
/* All of the last `seconds` that the store lacks, before and after what it has. False if it was interrupted.
 */
bool backfill_store(watch *w, const settings *s, double seconds);
