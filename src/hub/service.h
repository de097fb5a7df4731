/* A hub that keeps running: it ticks, serves, stores and notifies. */
#pragma once

#include "base/settings.h"
#include "hub/hub.h"

/* In the data folder, while its hub runs. */
#define ADDRESS_FILE "address"

/* Until it is interrupted. Gives the exit status. */
int service_run(settings *s, error *err);
/* Checks the settings that hub_open does not read, without listening. */
bool service_check(const hub *h, settings *s, error *err);
