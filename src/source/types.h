/* Every kind of source. */
#pragma once

#include "source/source.h"

/* Ends with NULL. Where two sources know one value, the earlier type's is used. */
extern const source_type *const source_types[];
