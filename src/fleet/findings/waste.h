/* The rules of waste. */
#pragma once

#include "fleet/findings/rule.h"

extern const rule waste_rules[];
