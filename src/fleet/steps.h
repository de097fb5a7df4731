/* The steps of fleet_update, in order. */
#pragma once

#include "base/map.h"
#include "fleet/fleet.h"

/* Groups what the sources say into named nodes, and merges their GPUs. */
void fleet_join(fleet *f);
/* The merged GPU or slice for one that a source reported, or NULL. */
fleet_gpu *fleet_find_gpu(const fleet_node *node, const gpu *reported);
/* Finds who holds each GPU; adds the processes and the running workloads. */
void fleet_find_holders(fleet *f);
/* Gives running workloads their past, and keeps those of `earlier` that have just ended or are in a gap. */
void fleet_carry_workloads(fleet *f, const fleet *earlier);
/* Gives each GPU its state, and sums up nodes and the whole. */
void fleet_sum_up(fleet *f);
