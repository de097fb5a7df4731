#pragma once

#include "source/source.h"

/* The arguments that start a POSIX shell on a host through the user's own ssh. They end with NULL. */
const char *const *ssh_command(arena *a, const target *t, const char *host);
