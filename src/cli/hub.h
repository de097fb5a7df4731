#pragma once

#include "cli/command.h"

extern const option hub_options[];

struct event_base;
/* Checks the hub's address, token and certificate, without listening. */
bool hub_check_serving(struct event_base *events, settings *s, error *err);
