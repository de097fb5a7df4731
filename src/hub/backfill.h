/* Playing a Prometheus's past into a store. */
#pragma once

#include "base/dates.h"
#include "hub/hub.h"

/* Only the ledger, for a report. */
bool backfill_ledger(hub *h, const settings *s, period when, error *err);
/* All of the last `seconds` that the store lacks, before and after what it has. False if it was interrupted.
 */
bool backfill_store(hub *h, const settings *s, double seconds);
