/* A GPU's figures. */
#pragma once

#include "probe/nvml/state.h"

nvReturn_t nvml_read_memory(nvDevice_t handle, gpu_values *values);
void nvml_read_card(nvml_device *d, gpu_values *values);
