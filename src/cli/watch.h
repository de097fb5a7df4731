/* Sources joined to a picture: the heart of the hub, and of commands that run without one. */
#pragma once

#include "cli/loop.h"
#include "serve/api.h"
#include "source/collector.h"

typedef struct {
    loop loop;
    collector *collector;
    fleet fleet;
    unsigned long version; /* of the collector, when the picture was made */
    double picture_cost_seconds;
    bool is_replaying; /* the picture is then of the past, and is left alone */
    price_list prices;
    ledger ledger;
    findings findings;
    hub_view view;
} watch;

typedef enum { WATCH_AND_LOG, WATCH_QUIETLY, WATCH_ONCE } watch_mode;

/* The strongest origin among the settings that name a source, or -1 if none does. */
int watch_source_origin(const settings *s);
/* Watches this machine if the settings name no source. */
bool watch_open(watch *w, settings *s, watch_mode mode, error *err);
/* loop_open has raised the limit as far as it may; this tells whether that is enough. */
bool watch_check_open_files(const watch *w, error *err);
/* Accepts a zeroed watch. */
void watch_close(watch *w);
/* Borrowed until the loop runs again. */
const fleet *watch_picture(watch *w);
/* Makes a new picture, however young the last. */
void watch_renew(watch *w);
/* Runs until each source has answered or failed. False if it was interrupted. */
bool watch_try_each_source(watch *w, error *err);
/* Books the picture that it has, and hands that to its store. With `waits`, it waits for room there. */
void watch_record(watch *w, bool waits);
