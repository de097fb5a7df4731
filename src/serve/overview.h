/* Answers shaped for the dashboard, which would otherwise have to read every GPU or every job. */
#pragma once

#include "base/json.h"
#include "fleet/fleet.h"

/* Every GPU in a few bytes. `by` is utilization, memory, temperature or owner. */
void overview_write_heat_map(const fleet *f, const char *by, buffer *out);
/* Slurm's nodes by state, its partitions, and its waiting jobs by reason. The caller frees it. */
json_t *overview_queue(const fleet *f);
