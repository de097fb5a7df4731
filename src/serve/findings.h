/* The routes and the series of findings. */
#pragma once

#include "base/metric_writer.h"
#include "serve/api.h"
#include "serve/columns.h"

column_list findings_columns(arena *a);
/* `rest` is what follows `findings` in the path. */
int findings_route(const hub_view *hub, span rest, span query, exchange *e);
void findings_write_metrics(metric_writer *w, const findings *all);
