/* Making URLs and forms. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Adds `name=value`, encoded, after a `&` unless the text is empty or ends with `?`. */
void url_add_parameter(buffer *out, const char *name, const char *value);
/* Checks that it is HTTP or HTTPS, adds a missing http://, and drops a last slash. */
bool url_tidy(arena *a, const char *typed, const char **url, error *err);
/* With no password, and with no path or query unless `with_path`: a webhook's path is its secret. */
const char *url_shown(arena *a, const char *url, bool with_path);
