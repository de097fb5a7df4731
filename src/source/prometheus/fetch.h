/* Asks a Prometheus for a stretch of samples: first its targets and its time, and then the series. */
#pragma once

#include "source/prometheus/samples.h"
#include "source/remote.h"

typedef enum {
    FETCH_WHOLE,
    FETCH_PARTIAL,   /* the samples are loaded, but the server warns that some may be missing */
    FETCH_TOO_LARGE, /* a shorter stretch may do */
    FETCH_REFUSED,
    FETCH_UNREACHABLE,
} fetch_outcome;

/* Zeroed and opened, it is ready. */
typedef struct {
    sample_window samples;
    arena label_memory;

    error failure; /* the cause and the fix, unless it was whole */

    remote server;
    double end, seconds; /* the first, on the server's clock */
    moment asked_at;
    error warning;
    void (*done)(void *context, fetch_outcome outcome);
    void *context;

    /* For a server that takes only exact names. */
    bool needs_names;
    arena name_memory;
    string_array names;
    size_t next_name;
    double names_due_at;
} sample_fetch;

bool fetch_open(sample_fetch *f, http_client *http, const settings *s, error *err);
/* Accepts a zeroed one. */
void fetch_close(sample_fetch *f);
/* Loads the `seconds` before `end`, or with none before the server's present. One at a time. */
void fetch_samples(sample_fetch *f, maybe end, double seconds,
                   void (*done)(void *context, fetch_outcome outcome), void *context);
