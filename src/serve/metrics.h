/* The hub's /metrics. */
#pragma once

#include "base/metric_writer.h"
#include "serve/api.h"

void metrics_write(const hub_view *hub, buffer *out);

/* Its parts. */
void metrics_write_gpus(metric_writer *w, const fleet *f);
void metrics_write_genv(metric_writer *w, const fleet *f);
void metrics_write_ledger(metric_writer *w, const hub_view *hub);
