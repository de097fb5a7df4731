/* Why a job waits, in plain words. */
#pragma once

/* Takes Slurm's or Kubernetes's own reason, or NULL for none. Gives NULL for one that we do not know. */
const char *wait_reason_explain(const char *reason);
