/* A workload's life across pictures: when it started, whether it has ended, and reused names. */
#pragma once

#include "fleet/fleet.h"

/* Gives workloads their past, and keeps those of `earlier` that have just ended or are in a gap. */
void fleet_carry_workloads(fleet *f, const fleet *earlier, const map *present);
/* Adds a copy of a workload from before, with nothing of the present. */
fleet_workload *fleet_remember(fleet *f, const fleet_workload *old);
/* Replaces a workload's texts with copies. */
void fleet_own_texts(arena *a, fleet_workload *w);
