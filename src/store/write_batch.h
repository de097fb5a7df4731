/* Writing one batch. */
#pragma once

#include "store/batch.h"
#include "store/db_writer.h"

typedef struct {
    double dropped_items; /* refused for what they are, so that trying again would not help */
    error cause;          /* of the last of those */
} write_losses;

/* In one transaction, so that the ledger and its checkpoint agree. If something in it is refused, the rest is
 * written in parts. False only if the disk is at fault: try the same batch again later. */
bool write_batch(db_writer *w, batch *b, write_losses *losses, error *err);
