/* Sources joined to an engine: the heart of `gpusight hub`, and of commands that run without one. */
#pragma once

#include "api/request.h"
#include "base/loop.h"
#include "export/remote_write/writer.h"
#include "hub/engine.h"
#include "source/collector.h"

typedef struct {
    loop loop;
    collector *collector;
    engine engine;
    map groups_by_user;                                          /* as it started */
    topology topology;                                           /* of --topology-file, as it was last read */
    remote_writer *writer;                                       /* may be NULL */
    void (*write_more_metrics)(void *context, metric_writer *w); /* with the engine's context; may be NULL */
    hub_view view;                                               /* its store is the hub's to close */
    unsigned long version; /* of the collector, when the picture was made */
    double picture_cost_seconds;
} hub;

typedef enum { HUB_LOGGING, HUB_QUIET, HUB_ONCE } hub_mode;

/* The strongest origin among the settings that name a source, or -1 if none does. */
int hub_source_origin(const settings *s);
/* Reads this machine if the settings name no source. */
bool hub_open(hub *h, settings *s, hub_mode mode, error *err);
/* loop_open has raised the limit as far as it may; this tells whether that is enough. */
bool hub_check_open_files(const hub *h, error *err);
/* Puts them into force, with the closed months of the hub's store. It holds the prices, and borrows the
 * groups. */
void hub_set_billing(hub *h, const price_list *prices, const map *groups_by_user);
/* Puts it into force, and leaves `from` empty. */
void hub_set_topology(hub *h, topology *from);
/* Has the engine go on from the hub's store. The demo's store is given a week. */
void hub_resume(hub *h);
/* Accepts a zeroed hub. */
void hub_close(hub *h);

/* Borrowed until the loop runs again. */
const fleet *hub_picture(hub *h);
void hub_tick(hub *h);
/* All of /metrics at once; `context` is the hub. */
void hub_begin_metrics(void *context, buffer *first_piece, body_source *rest);
/* Runs until each source has answered or failed. False if it was interrupted. */
bool hub_try_each_source(hub *h, error *err);
/* NULL with no --config. */
const char *hub_config_id(settings *s);
/* With no source named, it is this machine. */
bool hub_add_default_source(settings *s, error *err);
#define HUB_NO_SOURCE_ADVICE                                                                                 \
    "No source was given, so only this machine is watched. To find Slurm, Kubernetes and SSH hosts, run "    \
    "`gpusight init hub.yml`.\n"
