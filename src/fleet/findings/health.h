/* The rules of health. docs/findings.md gives each threshold's source. */
#pragma once

#include "fleet/findings/rule.h"

extern const rule health_rules[];
