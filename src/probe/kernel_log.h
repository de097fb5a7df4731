/* Xids from /dev/kmsg, since NVML's events do not carry them all. */
#pragma once

#include "base/buffer.h"
#include "base/maybe.h"

typedef struct {
    span bus;
    int code;
    maybe age_seconds; /* known for one from before we began to read */
} logged_xid;

typedef struct {
    int fd;
    bool is_past_backlog;
    buffer partial;
} kernel_log;

/* Says in our own log if it may not be read. `rootfs` is empty for /. */
kernel_log kernel_log_open(const char *rootfs);
void kernel_log_close(kernel_log *log);
/* Never blocks. */
void kernel_log_read(kernel_log *log, void (*visit)(void *context, logged_xid xid), void *context);
