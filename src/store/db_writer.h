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
    segment segments[2]; /* being filled: by the present, and by a backfill */
} db_writer;

/* 0 if it is not known. */
int64_t db_writer_recall(db_writer *s, uint64_t hash);
int64_t db_writer_learn(db_writer *s, uint64_t hash, maybe id);
void db_writer_forget(db_writer *s);
/* Finds or adds the series of a name from a frame. */
int64_t db_writer_series(db_writer *s, span name);

/* As db_end. After a failure it forgets what the transaction had taught it. */
bool db_writer_commit(db_writer *s, error *err);
