/* What `gpusight init` learns by reading sources once. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "cli/init_plan.h"

typedef struct {
    size_t count;
    string_array models;
    const char *failure; /* why this machine could not be read, or NULL */
} local_gpus;

local_gpus init_find_local_gpus(arena *a);
/* Names the clusters, places the hosts and finds the models that have no price. It adds to `advice` what to
 * run on the nodes that have no exporter. False if it was interrupted, or if the plan has a mistake. */
bool init_survey(arena *a, init_plan *plan, buffer *advice, error *err);
/* Runs `gpusight check` on the file, and gives its exit status. */
int init_check(const char *path);
