/* Notices an exporter that has lost DCGM and goes on serving its last values. No I/O. */
#pragma once

#include "model/reading.h"

/* Zeroed, it is ready. */
typedef struct {
    uint64_t fingerprint;
    double energy_joules, changed_at;
    double refresh_seconds[2]; /* the last two seen */
} freeze_detector;

/* For how long the values have stood still, if that is too long to be true; else 0. */
double freeze_seconds(freeze_detector *detector, const reading *r, double now_steady);
