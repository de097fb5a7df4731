/* Opens and closes findings as the rules say. No I/O; time comes with the picture. */
#pragma once

#include "base/buffer.h"
#include "fleet/findings/rule.h"

/* Leaves alone what belongs to a user, a group or a node. */
typedef struct {
    finding_kind kind; /* FINDING_KIND_COUNT for every kind of waste, and on a node for every kind */
    const char *by, *pattern;
} exemption;

/* Zeroed but for `prices`, and after findings_configure, it is ready. */
typedef struct {
    const price_list *prices;
    thresholds thresholds;
    ARRAY(exemption) exemptions;
    ARRAY(finding *) all;  /* the open, the gravest first; then the last that closed */
    unsigned long version; /* changes when one opens, closes or is answered */

    map subjects;
    buffer key;           /* scratch */
    size_t subjects_seen; /* in the last round */
    arena memory;
    double advanced_at;
} findings;

void findings_configure(findings *all, double interval_seconds, double idle_after_seconds);
/* `hung.after=20m` or `thermal.celsius=88` */
bool findings_set_threshold(findings *all, span pair, error *err);
/* `user=ana,ben`, `idle.group=serving` or `node=test-*` */
bool findings_add_exemption(findings *all, span pair, error *err);

/* Takes one from the store. The oldest come first. */
void findings_restore(findings *all, finding *f, moment now);
void findings_advance(findings *all, const fleet *f);
/* Gives a picture's nodes their health, and the checks that had no data. */
void findings_mark(const findings *all, fleet *f);
/* With no `silence_until` it acknowledges. NULL if no open finding has that id. */
const finding *findings_answer(findings *all, const char *id, const char *note, maybe silence_until,
                               double now);
void findings_free(findings *all);
