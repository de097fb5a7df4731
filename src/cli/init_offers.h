/* Finds what this machine could read, and asks which of it to watch. It contacts no other machine. */
#pragma once

#include "base/settings.h"
#include "cli/init_plan.h"

/* False if the answers run out, or if nothing is left to watch. The plan's text is in the settings' memory.
 */
bool init_offer_sources(settings *s, init_plan *plan, error *err);
