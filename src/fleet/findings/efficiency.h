/* The rules on how well a busy workload really runs. */
#pragma once

#include "fleet/findings/rule.h"

sign underused_rule(const rule_input *s);
sign starved_rule(const rule_input *s);
sign memory_growth_rule(const rule_input *s);
