/* The series of workloads and of their instances. */
#pragma once

#include "base/metric_writer.h"
#include "fleet/fleet.h"

void metrics_write_workloads(metric_writer *w, const fleet *f);
