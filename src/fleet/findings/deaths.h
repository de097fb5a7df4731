/* The nodes on which different users' jobs die far more often than they do elsewhere. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/map.h"

/* One job's end on one of its nodes. */
typedef struct {
    uint64_t node, user, run; /* hashes */
    size_t note;
    double started_at, ended_at;
    bool died;
} job_end;

typedef struct {
    uint64_t node;
    double jobs, died, users, rate_elsewhere;
} death_count;

/* Sorts an array of job_end, and leaves the latest of each. `repairs` has a time by a node's hash. */
void deaths_tidy(buffer *endings, double since, size_t most, const map *repairs);
/* Takes a tidy array. Puts a death_count into `found`, by its node's hash, for each that stands out. */
void deaths_find(arena *a, const buffer *endings, size_t nodes, map *found);
