/* Whose a process is. The facts come from a /proc, this machine's or one read over SSH. */
#pragma once

#include "base/map.h"
#include "model/reading.h"
#include "probe/cgroup.h"
#include "probe/genv.h"

typedef struct {
    long pid, parent, process_group, uid;
    const char *command; /* the kernel's short name for it */
    maybe started_at;
    bool on_gpu;
    cgroup_facts cgroup;
    const char *slurm_job; /* from its environment, or from its title if it is a slurmstepd */
    const char *genv_id;
    const char *watched_id, *watched_name; /* if it is podman's conmon: of its container */
} process_facts;

/* A function returns NULL for what it does not know. What they return must last as long as the reading. */
typedef struct {
    void *context;
    const process_facts *(*process)(void *context, long pid);
    const char *(*user_name)(void *context, long uid);
    /* A container's name; for a pod's container, POD_NAMESPACE_CONTAINER as the kubelet names its log. */
    const char *(*container_name)(void *context, const cgroup_facts *cgroup);
    /* NAMESPACE_POD, as the kubelet names the pod's log folder. */
    const char *(*pod_name)(void *context, const char *pod_uid);
    cgroup_facts own_cgroup; /* sharing the observer's container does not make a process a container */
    const genv_state *genv;  /* may be NULL */
} process_directory;

/* Fills in the user and the owner of a process whose pid and name are set. */
void owner_identify(arena *a, const process_directory *directory, process *p);
/* Where nothing is known of it but its pid and name. */
void owner_identify_by_pid(arena *a, process *p);
