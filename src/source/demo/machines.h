/* What the simulated nodes' agents say. */
#pragma once

#include "source/demo/script.h"

node_report *demo_add_machine(reading *r, const demo_node *node, double now);
