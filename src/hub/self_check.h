/* What the hub knows of its own health. */
#pragma once

#include "hub/hub.h"

/* True if its last tick went to a store that can be written. */
bool self_check_is_well(const hub *h);
void self_check_add_troubles(const hub *h, trouble_list *list);
void self_check_write_metrics(const hub *h, metric_writer *w);
