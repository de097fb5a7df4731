/* One AMD card's names and figures, from its files. `folder` is as class/drm/card0/device. */
#pragma once

#include "model/gpu.h"
#include "probe/amd/files.h"

/* True of a processor's own graphics. An MI300A is not such. */
bool amd_card_is_built_in(const amd_files *files, const char *folder);
/* Leaves the UUID NULL if the card has no id of its own, as in many virtual machines. */
gpu amd_card_read(arena *a, const amd_files *files, const char *folder);
