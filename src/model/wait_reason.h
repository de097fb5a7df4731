/* Why a job waits, in plain words. */
#pragma once

#include <stdbool.h>

/* Takes Slurm's or Kubernetes's own reason, or NULL for none. Gives NULL for one that we do not know. */
const char *wait_reason_explain(const char *reason);
/* True for a job that could not start even if GPUs were free, for a cause of its own. */
bool wait_reason_holds_back(const char *reason);
