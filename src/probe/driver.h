/* This machine's GPUs, through a child process that is replaced when it hangs or its driver goes. */
#pragma once

#include "model/reading.h"

struct event_base;
typedef struct driver driver;

/* `changed` runs after each round of samples, and when a fault comes or goes. */
driver *driver_start(struct event_base *loop, double interval_seconds, const char *rootfs,
                     void (*changed)(void *context), void *context);
/* Accepts NULL. */
void driver_stop(driver *d);
/* Lets go of the driver, as a GPU reset or an upgrade needs, or takes it up again. */
void driver_release(driver *d, bool released);
/* Adds the GPUs, their processes with no owners yet, and the driver's fault if it has one. */
void driver_report(const driver *d, reading *r, node_report *node);
