/* The modes in which an AMD GPU is split into equal partitions. */
#pragma once

#include "base/span.h"

/* DPX, TPX, QPX or CPX, from a text that starts with it in any case; NULL for a GPU that is whole. */
const char *partition_mode(span text);
/* 0 unless `mode` is one of those. Either may be NULL. */
int partition_count(const char *model, const char *mode);
