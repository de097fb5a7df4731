/* The GPU models whose time would have no cost. */
#pragma once

#include "fleet/fleet.h"
#include "model/price.h"

/* Those that no price fits in any place or on any day, sorted. A GPU of unknown model is given as `*`. */
string_array unpriced_models(arena *a, const fleet *f, const price_list *prices);
