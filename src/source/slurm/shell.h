/* A lasting shell for Slurm's commands, here or on a login node. It runs one at a time. */
#pragma once

#include "base/buffer.h"
#include "source/source.h"

typedef struct slurm_shell slurm_shell;

typedef struct {
    long status;    /* SHELL_LOST if the shell ended, or the command hung */
    buffer *output; /* which the handler may take */
    const char *complaint;
} command_result;

enum { SHELL_LOST = -1 };

/* It may run the next command. */
typedef void command_handler(void *context, command_result result);

/* It opens with its first command, and again after it is lost. */
slurm_shell *shell_new(struct event_base *loop, const target *t);
/* Accepts NULL. No handler runs afterwards. */
void shell_free(slurm_shell *s);
bool shell_is_busy(const slurm_shell *s);
/* `done` runs later, and never from in here. */
void shell_run(slurm_shell *s, const char *command, double patience_seconds, command_handler *done,
               void *context);

#define SEPARATOR_SIZE 24
/* For a command's fields. It is random, since names can hold anything. */
void slurm_make_separator(char separator[SEPARATOR_SIZE]);
