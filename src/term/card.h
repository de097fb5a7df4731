/* A workload's report card, for its owner. */
#pragma once

#include "base/json.h"
#include "term/table.h"

/* The two histories may be NULL. */
void card_write(const json_t *card, const json_t *utilization, const json_t *peak_memory, double now,
                const screen *s, buffer *out);
