/* Writes the files of a Prometheus and Grafana stack, and keeps those that were edited. */
#pragma once

#include "base/settings.h"

/* Gives the exit status. */
int provision_write(settings *s, const char *typed_folder, error *err);
