/* A named cluster's part in ids: slurm:east/1234, and k8s:east/ml:Job:train. A scope is that name, or NULL
 * for the cluster whose ids are plain. */
#pragma once

#include "base/arena.h"

#define NO_CLUSTER "(no cluster)"
#define CLUSTER_NAME_CHARACTERS LETTERS DIGITS "._-"

/* Any other character becomes a hyphen. NULL for an empty text. */
const char *cluster_name_from(arena *a, span text);
/* Gives `id` itself if it has a scope already, or is not a scheduler's. */
const char *cluster_scope_id(arena *a, const char *id, const char *scope);
/* Empty if it has none. */
span cluster_scope_of(const char *id);
