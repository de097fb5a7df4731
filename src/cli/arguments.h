/* Flags, GPUSIGHT_* variables and the config file, in that order of strength. */
#pragma once

#include "cli/command.h"

/* `words` are those after the command's name, and end with NULL, as `commands` do. */
bool arguments_read(const command *const commands[], const command *c, char *const words[], settings *s,
                    error *err);
