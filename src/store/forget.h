/* Takes a departed person's name out of the store. */
#pragma once

#include "model/forgetting.h"
#include "store/db.h"

typedef struct {
    forgotten_user user;
    double runs; /* how many were theirs */
} forgetting;

#define NOBODY_MESSAGE                                                                                       \
    "the store has no workload of '%.120s'; `gpusight report --by user --from 0` lists the names"

/* A write for store_commit, with a `forgetting`. Ask for scrubbing too. */
void forget_write(db *d, void *context);
