/* The text of the config that `gpusight init` writes. */
#pragma once

#include "base/buffer.h"
#include "cli/init_plan.h"

void init_config_write(const init_plan *plan, buffer *out);
