/* The hub's /metrics. */
#pragma once

#include "base/metric_writer.h"
#include "fleet/fleet.h"

void metrics_write(const fleet *f, buffer *out);

/* Its parts. */
void metrics_write_gpus(metric_writer *w, const fleet *f);
void metrics_write_genv(metric_writer *w, const fleet *f);
