/* Genv's environments, from its two state files. Any user can write those, so nothing in them is trusted. */
#pragma once

#include "model/reading.h"

typedef struct {
    owner owner;
    ARRAY(long) pids; /* those alive */
    ARRAY(long) device_indexes;
    bool has_kernels;
} genv_environment;

typedef struct {
    ARRAY(genv_environment) environments;
} genv_state;

/* Text that is not Genv's gives an empty state. */
genv_state genv_parse(arena *a, span envs_json, span devices_json, bool (*is_alive)(void *context, long pid),
                      void *context);
/* Both accept a NULL state. */
const genv_environment *genv_find(const genv_state *state, const char *id);
const genv_environment *genv_find_by_pid(const genv_state *state, long pid);
/* Adds the living environments, and their claims on GPUs, to a node whose processes are identified. */
void genv_report(const genv_state *state, reading *r, node_report *node);
