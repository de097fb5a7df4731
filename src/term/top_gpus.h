/* top's view of GPUs: bars and sparklines, by node. */
#pragma once

#include "base/json.h"
#include "term/table.h"

/* `trails` maps each GPU that has been shown to its latest utilizations. */
void top_extend_trails(json_t *trails, const json_t *gpus, double now);
void top_write_gpus(const json_t *gpus, const json_t *trails, const screen *s, buffer *out);
