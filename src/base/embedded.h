/* Files built into the binary by cmake/embed.cmake. A table of them ends with a zeroed row. */
#pragma once

#include "base/span.h"

typedef struct {
    const char *name;
    span content;
} embedded_file;
