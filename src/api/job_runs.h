/* The runs of a Slurm job that was requeued, or of a Kubernetes workload that was made again. */
#pragma once

#include <jansson.h>

#include "fleet/fleet.h"
#include "model/person.h"

typedef struct {
    const char *job, *cause;
    workload_state state;
    maybe started_at, ended_at;
    double began_at; /* its start, or else its submission */
    bool was_requeued;
} job_run;

typedef ARRAY(job_run) job_run_list;

bool job_runs_may_be_several(const workload_record *w);
/* ID@START, which names the run whatever comes after it. */
const char *job_runs_own_id(arena *a, const workload_record *w);
/* The ids that a run has taken which has not started. The store knows nothing of such a run, so it still
 * gives that id to the run before. */
string_array job_runs_waiting_ids(arena *a, const fleet *f);

/* Adds a copy of `other`, if that is a run of `own`'s job that the list lacks and the viewer may see. */
void job_runs_add(arena *a, job_run_list *runs, const workload_record *own, const workload_record *other,
                  const person *viewer);
/* The first comes first. It is empty for a job with one run. */
json_t *job_runs_to_json(arena *a, job_run_list runs);
