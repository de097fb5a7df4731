/* Making secrets, and keeping them as hashes. */
#pragma once

#include "base/arena.h"

/* That many random bytes, up to 32, in hex. */
const char *secret_new(arena *a, size_t bytes);
/* The SHA-256 of both texts, one after the other, in base64url. */
const char *secret_digest(arena *a, span first, span second);
