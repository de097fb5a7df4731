/* One exporter, read over HTTP. */
#pragma once

#include "source/source.h"

/* Other sources list or find its targets. */
extern const source_type exporter_source;
