/* A count with its noun. */
#pragma once

#include "base/arena.h"

/* `1 GPU`, `2 GPUs`, `0.5 GPUs`. The noun is one that takes an s. */
const char *count_with(arena *a, double count, const char *noun);
