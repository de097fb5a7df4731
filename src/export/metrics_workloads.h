/* The series of workloads and of their instances. */
#pragma once

#include "base/metric_writer.h"
#include "fleet/fleet.h"

/* Of one part of them, which a workload stays in from one picture to the next. */
void metrics_write_workloads(metric_writer *w, const fleet *f, size_t part, size_t parts);
