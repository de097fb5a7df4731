/* Reading one GPU. */
#pragma once

#include "probe/nvml/state.h"

/* Takes a sample. Gives an error only if the whole driver has gone. */
nvReturn_t nvml_device_read(nvml_device *d);
