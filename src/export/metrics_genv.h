/* Genv's series, for the nodes whose processes are read, so that its dashboards keep working. */
#pragma once

#include "base/metric_writer.h"
#include "fleet/fleet.h"

void metrics_write_genv(metric_writer *w, const fleet *f);
