/* One process's files in this machine's procfs. `text` is scratch space. */
#pragma once

#include "base/buffer.h"
#include "probe/owner.h"
#include "probe/proc_text.h"

typedef struct {
    long pid, parent, process_group, start_ticks;
    long cpu_ticks; /* with those of its children that have ended */
    long resident_pages;
    char command[64];
} procfs_stat;

/* False for a process that has ended, and for a kernel thread. */
bool procfs_read_stat(const char *procfs, long pid, procfs_stat *out, buffer *text);
/* False if the pid is a thread's. Of its arguments and environment, only two ids are kept. */
bool procfs_read_facts(arena *a, const char *procfs, const procfs_stat *stat, process_facts *out,
                       buffer *text);
cgroup_facts procfs_cgroup(arena *a, const char *procfs, const char *pid, buffer *text);
maybe procfs_boot_time(const char *procfs, buffer *text);
/* True if it is of the machine's first pid namespace, in which the driver counts. */
bool procfs_sees_every_pid(const char *procfs, buffer *text);

typedef enum { GPU_NOT_OPEN, GPU_OPEN, GPU_ACCESS_HIDDEN } gpu_access;
gpu_access procfs_gpu_access(const char *procfs, long pid);
