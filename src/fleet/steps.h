/* The steps of fleet_update, in order. */
#pragma once

#include "fleet/fleet.h"

typedef struct {
    fleet *fleet;
    map by_id;   /* to a fleet_workload */
    map by_part; /* from the other names of a job or its pod, to an allocation */
} roll;

/* Groups what the sources say into named nodes, and merges their GPUs. */
void fleet_join(fleet *f);
/* Gives a node its status, and the GPUs that only its scheduler tells of. */
void fleet_describe_node(fleet *f, fleet_node *node);
/* The merged GPU or slice for one that a source reported, or NULL. */
fleet_gpu *fleet_find_gpu(const fleet_node *node, const gpu *reported);
/* Adds the schedulers' jobs and quotas. */
void fleet_add_jobs(roll *r);
/* The job, and perhaps its part, that a node's word for an owner means. Zeroed if no scheduler lists it. */
allocation fleet_find_job(const roll *r, const owner *o);
/* Finds who holds each GPU; adds the processes, and the workloads that no scheduler lists. */
void fleet_find_holders(roll *search);
/* Within that: gives each allocation its GPUs, those with its processes first. */
void fleet_place_allocations(fleet *f, fleet_node *node);
hold *fleet_add_hold(fleet *f, fleet_gpu *g, fleet_workload *w);
/* Within that too, while the node is in the processor's cache: gives each GPU its state, and adds to the
 * totals. */
void fleet_sum_up_node(fleet *f, fleet_node *node);
/* Gives workloads their past, and keeps those of `earlier` that have just ended or are in a gap. */
void fleet_carry_workloads(fleet *f, const fleet *earlier, const map *present);
/* Sums up users and groups, and counts workloads by state. */
void fleet_sum_up(fleet *f);
