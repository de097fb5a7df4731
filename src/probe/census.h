/* Names the owner of each process on this machine's GPUs, from procfs. It can block, on NSS or on a process
 * that is stuck in the kernel, so it is run as an errand. */
#pragma once

#include "model/reading.h"

typedef struct {
    const char *procfs, *sysfs, *rootfs; /* the last is empty for / */
} machine_paths;

typedef struct census census;

census *census_new(machine_paths paths);
/* Accepts NULL. */
void census_free(census *c);
/* Fills in the node's processes, and adds Genv's environments and each workload's use of the host. */
void census_take(census *c, reading *r, node_report *node);
/* Gives the node the owners of an earlier census, without blocking. False if its processes are not the same.
 */
bool census_repeat(const node_report *earlier, reading *r, node_report *node);
