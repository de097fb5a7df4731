/* Flags, GPUSIGHT_* variables and the config file, in that order of strength. */
#pragma once

#include "cli/command.h"

bool arguments_read(const invocation *call, settings *s, error *err);
