/* The one connection that writes, and the ids of the rows that it has met. */
#pragma once

#include "store/db.h"

typedef struct {
    int64_t id, window, frames; /* an id of 0 is none */
} segment;

typedef struct {
    db *db;
    map ids; /* by the hash of what they name */
    arena memory;
    segment segments[2]; /* being filled: by the present, and by the past */
} scribe;

/* 0 if it is not known. */
int64_t scribe_recall(scribe *s, uint64_t hash);
int64_t scribe_learn(scribe *s, uint64_t hash, maybe id);
void scribe_forget(scribe *s);
/* Finds or adds the series of a name from a frame. */
int64_t scribe_series(scribe *s, span name);
