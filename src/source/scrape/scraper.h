/* One exporter, read over HTTP. */
#pragma once

#include "source/source.h"

#define EXPORTER_PORT 9400

/* Other sources list or find its targets. */
extern const source_type exporter_source;
