/* The simulated fleet. */
#pragma once

#include "model/reading.h"

/* A function of the time alone. The caller frees it. */
reading *demo_reading(double now);
