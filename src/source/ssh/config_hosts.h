/* The host names in an SSH config, as ssh_config(5) of OpenSSH 9.2 describes it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Adds each name of its Host lines, and of the files that it includes, once. Patterns are left out. A file
 * that cannot be read gives false, and the other files' names are still added. */
bool ssh_config_hosts(arena *a, const char *path, string_array *names, error *err);
