/* The names that `gpusight init` gives to clusters. */
#pragma once

#include "base/error.h"
#include "cli/init_plan.h"

/* It asks Slurm for its own name, if the plan reads Slurm. False if that was interrupted. */
bool init_name_clusters(arena *a, init_plan *plan, error *err);
