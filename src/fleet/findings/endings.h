/* Gives each workload that has ended its outcome, and again while news of its last minutes may come. */
#pragma once

#include "fleet/findings/state.h"

void endings_judge(findings *all, fleet *f);
