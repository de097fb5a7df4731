/* What the ledger remembers of one GPU between readings. */
#pragma once

#include "fleet/ledger.h"

typedef struct ledger_account {
    struct ledger_account *next;
    uint64_t slot, uuid;  /* hashes of its node and index, and of its UUID if it has one */
    double until;         /* on the steady clock: all before is booked */
    double unknown_since; /* the start of what a later reading may yet show was held; else `until` */
    maybe energy_joules;
    size_t holder_count;
    uint64_t *holders; /* hashes of runs */
} ledger_account;

/* Opens one that starts at `now_steady` if there is none. */
ledger_account *account_of(ledger *l, const fleet_gpu *device, size_t position, double now_steady);
/* Forgets the GPUs that have been gone for longer than a gap can be. */
void account_sweep(ledger *l, double now_steady);
