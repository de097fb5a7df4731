/* The clusters of one kind of scheduler, as its flag names them. */
#pragma once

#include "source/source.h"

/* What --cluster calls the hub's own; NULL with none. A command that only asks has that flag as a filter. */
const char *clusters_own_name(const settings *s);
/* Takes `NAME=` off the front of `value`. `name` is NULL if there is none. */
bool clusters_take_name(arena *a, span *value, const char **name, error *err);
/* Adds a target for each, whose `cluster` is the name that was given, if any. The last with none keeps plain
 * ids, as does the one that --cluster names. Among several, one with no name goes by its target's. */
bool clusters_add(const settings *s, target_list *list, const target_list *wanted, error *err);
/* Says whose its jobs and quotas are. */
void clusters_claim_reading(reading *r, const char *cluster, const char *scope);
