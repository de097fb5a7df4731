/* MUNGE, with which a cluster's machines vouch for their users. Its library is loaded only when it is needed.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* A credential of this process's user, good once, for the hub at this URL. NULL on failure. */
const char *munge_make(arena *a, const char *hub_url, error *err);
/* Gives the user's name, and in `hub` the HOST:PORT that the credential is for. NULL on failure. */
const char *munge_read(arena *a, const char *credential, const char **hub, error *err);
