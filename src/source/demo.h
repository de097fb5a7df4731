/* The simulated fleet. */
#pragma once

#include "model/reading.h"

#define DEMO_OFFERS (OFFERS_JOBS | OFFERS_PARTITIONS)

/* The same for the same time. The caller frees it. */
reading *demo_reading(double now);
