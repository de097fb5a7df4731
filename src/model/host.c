#include "model/host.h"

const host_field_info host_fields[HOST_FIELD_COUNT] = {
    [HOST_CPUS] = {"cpus", "Logical CPUs online"},
    [HOST_CPU_UTILIZATION] = {"cpu_utilization", "CPU time that was not idle, from 0 to 1"},
    [HOST_LOAD] = {"load1", "Load average over one minute"},
    [HOST_MEMORY_TOTAL] = {"host_memory_total_bytes", "Host memory in all"},
    [HOST_MEMORY_USED] = {"host_memory_used_bytes", "Host memory that is not available"},
};
