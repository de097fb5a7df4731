/* A workload's pods, or its parts on each node. The caller frees each list. */
#pragma once

#include "api/request.h"

json_t *instances_of_present(const fleet_workload *w);
/* On a worker. Those of an ended run have their means and peaks. */
json_t *instances_of_stored(request *r, const fleet_workload *w, int64_t run);
