/* One lasting shell on a host, kept running, and the samples taken through it. */
#pragma once

#include "source/source.h"

/* `argv` starts a POSIX shell that reads its standard input. It is copied. */
void *session_start(source *handle, const source_context *context, const target *t, const char *const argv[]);
void session_stop(void *state);
