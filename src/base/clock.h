/* Time: reading it, writing it down, and waiting for it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/span.h"

struct event;

/* `at` is for people and may step. Ages and timeouts come from `steady`, which never does. */
typedef struct {
    double at, steady;
} moment;

/* It follows a step of the machine's calendar only once that has lasted a while. */
moment clock_now(void);
/* Reads 500ms, 5s, 30m, 7d and sums such as 1h30m. */
bool clock_parse_duration(span text, double *seconds, error *err);
/* For a sentence: `40 s`, `12 minutes`, `1.5 hours`. */
const char *clock_spell_duration(arena *a, double seconds);
/* Starts or restarts a timer. */
void clock_arm(struct event *timer, double seconds);
/* From 0 to 1: spreads out retries. */
double clock_jitter(void);
