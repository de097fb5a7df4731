/* AWS's shared credentials and config files. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Each may be NULL. */
typedef struct {
    const char *id, *secret, *token, *role_arn, *helper;
} aws_profile;

/* With no name it reads `default`, which need not be there. */
bool aws_profile_read(arena *a, const char *name, aws_profile *out, error *err);
