/* A GPU's processes. */
#pragma once

#include "probe/nvml/state.h"

/* False if the driver will not list them. */
bool nvml_read_processes(nvml_device *d, nvDevice_t handle, size_t unit);
void nvml_read_process_utilization(nvml_device *d);
