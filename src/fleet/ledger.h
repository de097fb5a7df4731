/* Turns pictures into GPU time and energy. No I/O; time comes with the picture. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "fleet/fleet.h"

/* What to add to one line of the ledger. A correction makes a node's unknown time negative. */
typedef struct {
    uint64_t key;
    const char *workload; /* NULL for the node's own time */
    double run;
    const char *node, *model;
    double hour, first_at, last_at;
    tally tally;
} ledger_entry;

typedef struct {
    arena memory;
    ARRAY(ledger_entry *) entries;
} ledger_page;

/* A user's or a group's sum since the hub started. */
typedef struct {
    const char *user, *group;
    tally tally;
} ledger_total;

/* Zeroed but for `prices`, it is ready. */
typedef struct {
    const price_list *prices;
    ARRAY(ledger_total *) totals;

    struct ledger_account *accounts;
    map by_slot, by_uuid, entries_by_key, totals_by_key;
    ledger_page page;
    arena memory;
    double swept_at;
} ledger;

/* Books each GPU's time up to its last reading. Also adds to each workload's own tally. */
void ledger_advance(ledger *l, fleet *f);
/* What was booked since the last page was taken. The caller frees its memory. */
ledger_page ledger_take_page(ledger *l);
/* Adds to the workload's tally and its user's and group's totals. */
void ledger_credit(ledger *l, fleet_workload *w, const tally *more, const char *model);
/* Where each GPU's account stands, so that a restart is a gap like any other. */
void ledger_save(const ledger *l, moment now, buffer *out);
void ledger_restore(ledger *l, moment now, span saved);
void ledger_free(ledger *l);
