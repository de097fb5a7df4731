/* Raw samples from a Prometheus, played back as the scrapes that they came from. No I/O. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "model/reading.h"

/* Zeroed, it is ready. */
typedef struct {
    arena memory; /* of the stretch that is loaded */
    map targets;  /* outlast it, so that one that falls silent is missed */
    size_t samples;
    double shortest_spacing, longest_spacing, newest_at; /* 0 while unknown */
} sample_window;

/* The form that asks for the samples of the `seconds` before `at`. */
void samples_write_query(double at, double seconds, bool only_for_ledger, buffer *form);
/* Replaces the stretch with a query's answer. */
bool samples_load(sample_window *t, span answer, error *err);
/* Times must not go back within a stretch. `lag_seconds` is how far behind the server is. */
reading *samples_reading(sample_window *t, double at, double lag_seconds, double least_period_seconds);
void samples_free(sample_window *t);
