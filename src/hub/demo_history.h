/* The demo's week. */
#pragma once

#include "hub/engine.h"

/* Plays it through the engine that goes on from it, so that findings that take hours are open at once. The
 * picture must be made again before it is read. */
void demo_history_play(engine *e, moment now);
