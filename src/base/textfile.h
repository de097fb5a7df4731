/* Files that people type, in whatever form their editor saved them. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Adds the file to `out` as UTF-8 with plain line ends and plain spaces. */
bool textfile_read(const char *path, buffer *out, error *err);
bool textfile_decode(span bytes, buffer *out, error *err);
/* The one line of a token or password file. */
bool textfile_read_secret(const char *path, buffer *out, error *err);
/* A path written inside `file` is relative to that file's folder. Also expands ~/. */
const char *textfile_resolve(arena *a, const char *file, const char *path);
/* Changes when one of the files does. */
uint64_t textfile_fingerprint(string_array paths);
