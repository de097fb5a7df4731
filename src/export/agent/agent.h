/* The agent: reads this machine and serves its /metrics. */
#pragma once

#include "base/settings.h"

/* Until it is interrupted. Gives the exit status. */
int agent_run(settings *s, const char *data_folder, error *err);
