/* The text formats of /proc that both the SSH source and this machine's probes read. */
#pragma once

#include "base/span.h"
#include "model/host.h"

typedef struct {
    double busy, total;
} cpu_times;

/* The `cpu` line of /proc/stat, after its first word. */
cpu_times proc_cpu_times(span columns);
/* Unknown with nothing earlier, or across a reboot. */
maybe proc_cpu_utilization(cpu_times earlier, cpu_times now);
/* The size of a list such as `0-31,64-95`. */
maybe proc_cpu_count(span list);
/* Field `number` of /proc/PID/stat, counted as in proc(5), given the text after the command's `)`. */
bool proc_stat_field(span after_command, int number, long *value);

enum { STAT_PARENT = 4, STAT_PROCESS_GROUP = 5, STAT_START_TICKS = 22 };
/* Linux fixes this for user space on every architecture that has GPUs. */
#define TICKS_PER_SECOND 100.0
