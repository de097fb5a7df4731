/* What the sources that find a job's targets share. */
#pragma once

#include <event2/event.h>

#include "source/scrape/job.h"

typedef struct {
    source *handle;
    const source_context *context;
    json_t *config; /* its item of the job's *_sd_configs */
    scrape_job job;
    target_list found; /* in the refresh under way */
    error refusal;     /* of the last target that could not be added */
    struct event *timer;
    double refresh_seconds;
} discovery;

/* Adds a discovering source to the job's list, and completes `config`. `name` is made unique. */
bool discovery_add_target(const scrape_job *job, const source_type *type, const char *name, json_t *config,
                          double usual_refresh_seconds, error *err);
/* `refresh` is called with `d`, at once and then as often as the config says. */
void discovery_open(discovery *d, source *handle, const source_context *context, const target *t,
                    event_callback_fn refresh);
void discovery_close(discovery *d);
/* Gives it, or NULL if it was dropped or is not valid. */
target *discovery_add(discovery *d, const char *entry, const json_t *labels);
/* These end a refresh. After a failure the last list stays in use. */
void discovery_succeed(discovery *d, const char *warning_if_none);
void discovery_fail(discovery *d, const char *format, ...) PRINTF(2, 3);
