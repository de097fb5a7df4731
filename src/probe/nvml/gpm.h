/* Activity, from a GPU's performance counters. */
#pragma once

#include "probe/nvml/state.h"

void nvml_read_gpm(nvml_device *d, size_t index);
