/* Every GPU's series, spelt as dcgm-exporter spells them. */
#pragma once

#include "base/metric_writer.h"
#include "fleet/fleet.h"

void metrics_write_gpus(metric_writer *w, const fleet *f, bool is_relayed);
