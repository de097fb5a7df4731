/* A profile's credential_process. */
#pragma once

#include "base/json.h"

struct event_base;
typedef struct aws_helper aws_helper;

/* `done` gets what it printed, or else a failure. `*slot` holds the helper until just before that. */
void aws_helper_start(struct event_base *loop, const char *command, aws_helper **slot,
                      void (*done)(void *context, const json_t *keys, const char *failure), void *context);
/* Accepts an empty slot. */
void aws_helper_cancel(aws_helper **slot);
