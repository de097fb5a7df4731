/* One line on stderr, safe for a terminal whatever the arguments hold. */
#pragma once

#include "base/memory.h"

void log_line(const char *format, ...) PRINTF(1, 2);
