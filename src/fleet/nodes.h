/* What the sources' words on one node add up to. */
#pragma once

#include "fleet/fleet.h"

/* Gives a node its name and status, and the GPUs that only its scheduler tells of. */
void fleet_describe_node(fleet *f, fleet_node *node);
