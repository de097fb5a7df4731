/* A hub that keeps running: it ticks, serves, stores and notifies. */
#pragma once

#include "base/settings.h"

/* In the data folder, while its hub runs. */
#define ADDRESS_FILE "address"

/* Until it is interrupted. Gives the exit status. */
int service_run(settings *s, error *err);
struct event_base;
/* Checks its address, token and certificate, without listening. */
bool service_check(struct event_base *events, settings *s, error *err);
