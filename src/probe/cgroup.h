/* What a process's cgroup says about its owner. */
#pragma once

#include "base/arena.h"

/* Each may be NULL. */
typedef struct {
    const char *slurm_job, *pod_uid, *container_id;
    const char *sluid; /* by which Slurm 26.05 names a job's cgroup, in place of its number */
} cgroup_facts;

/* Adds what one line of /proc/PID/cgroup tells, for cgroup v1 or v2 and either cgroup driver. */
void cgroup_read_line(arena *a, span line, cgroup_facts *facts);
