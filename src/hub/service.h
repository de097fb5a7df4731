/* A hub that keeps running: it ticks, serves, stores and notifies. */
#pragma once

#include "base/settings.h"

/* Until it is interrupted. Gives the exit status. */
int service_run(settings *s, error *err);
struct event_base;
/* Checks its address, token and certificate, without listening. */
bool service_check(struct event_base *events, settings *s, error *err);
