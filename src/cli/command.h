/* The commands. Each is one file, and one line in main.c. */
#pragma once

#include "base/exit_status.h"
#include "cli/option_list.h"

typedef struct command {
    const char *name, *summary;
    const option *options[12]; /* tables; the unused are NULL */
    bool reads_sources;        /* then it takes every source's options too */
    /* Gives the exit status; `err` is printed if it was set. */
    int (*run)(const struct command *self, settings *s, error *err);
    const char *subject; /* tells apart commands that share a `run` */
    const char *operand; /* what its one plain argument is, or NULL; the settings have it as OPERAND */
    bool may_lack_operand;
    bool takes_object; /* a second plain argument */
    /* What to write when a plain argument is missing, and when there is one too many. Either may be NULL. */
    const char *if_missing, *if_extra;
    /* Every mistake in the config stops it, and not only those in keys that it needs. `run` starts while
     * mistakes are still being collected, and calls settings_stop_collecting before it acts. */
    bool needs_whole_config;
} command;

typedef struct {
    const command *command;
    const char *called; /* as it is typed: `gpusight hub` */
    option_list options;
    /* Those of every command, since one config file can serve them all. Only their names are read. */
    option_list (*list_all_options)(arena *a);
    char *const *words; /* after the command's name, and ending with NULL */
} invocation;

option_list command_options(arena *a, const command *c);
