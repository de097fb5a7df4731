/* Sources joined to a picture: the heart of the hub, and of commands that run without one. */
#pragma once

#include "cli/loop.h"
#include "fleet/fleet.h"
#include "source/collector.h"

typedef struct {
    loop loop;
    collector *collector;
    fleet fleet;
    unsigned long version; /* of the collector, when the picture was made */
} watch;

#define AUTO_WATCH AUTO(watch_close)

/* The strongest origin among the settings that name a source, or -1 if none does. */
int watch_source_origin(const settings *s);
/* Watches this machine if the settings name no source. With `once`, each is read once and quietly. */
bool watch_open(watch *w, settings *s, bool once, error *err);
/* Accepts a zeroed watch. */
void watch_close(watch *w);
/* Borrowed until the loop runs again. */
const fleet *watch_picture(watch *w);
/* Runs until each source has answered or failed. False if it was interrupted. */
bool watch_try_each_source(watch *w, error *err);
