/* What a member is not shown of each kind of item. Free text that anyone may have written, such as why a node
 * was drained, can name a person, so it is for those who see everything. */
#pragma once

#include "api/request.h"

#define SOMEONE_ELSE "(someone else)"
#define ASK_AN_ADMIN "an admin can see why"

item_screen screen_node, screen_gpu, screen_source, screen_workload, screen_finding, screen_budget,
    screen_maintenance;
