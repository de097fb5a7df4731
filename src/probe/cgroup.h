/* What a process's cgroup says about its owner. */
#pragma once

#include "base/arena.h"

/* Each may be NULL. */
typedef struct {
    const char *slurm_job, *pod_uid, *container_id;
} cgroup_facts;

/* Adds what one line of /proc/PID/cgroup tells, for cgroup v1 or v2 and either cgroup driver. */
void cgroup_read_line(arena *a, span line, cgroup_facts *facts);
