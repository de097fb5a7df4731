/* How much a mistake in a config's key matters to a command. One file can serve them all. */
#pragma once

#include "cli/command.h"

typedef enum { KEY_NOT_NEEDED, KEY_NEEDED_FOR_SOURCES, KEY_NEEDED } key_need;

/* For one of the command's own options. */
key_need config_key_need(const invocation *call, const settings *s, const option *o);
/* For a key that no command has, once all others are in `s`. `value` is NULL for a list or a mapping. Writes
 * the mistake to `err`. */
key_need config_key_judge_unknown(const invocation *call, const settings *s, const char *key,
                                  const char *value, error *err);
