/* Giving a store a past: the demo's week. */
#pragma once

#include "cli/watch.h"

void replay_demo(watch *w);
