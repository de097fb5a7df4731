/* Reads a GPU's energy counter, which may reset, stumble, stick, or lag by an exporter's refresh. */
#pragma once

#include "model/gpu_field.h"

/* Zeroed, it knows nothing. */
typedef struct {
    maybe joules, watts;   /* at the last reading, and in the last step that it moved */
    double still_seconds;  /* for which it has not moved */
    double dropped_joules; /* which it will seem to gain if it only stumbled */
} energy_meter;

/* The mean power over the `seconds` up to a reading. Where the counter's step cannot be true, the power
 * reading stands in, but not across a gap. */
maybe energy_mean_watts(energy_meter *meter, const gpu_values *now, double seconds, bool across_gap);
