/* The names of this machine's containers and pods, as a process_directory gives them. NULL if not found. */
#pragma once

#include "base/arena.h"

const char *container_name_find(arena *a, const char *rootfs, const char *id);
const char *pod_name_find(arena *a, const char *rootfs, const char *uid);
