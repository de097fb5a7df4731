/* From what ssh or nvidia-smi printed, to a cause and a fix. */
#pragma once

#include "base/error.h"
#include "base/span.h"

#define SMI_MISSING                                                                                          \
    "nvidia-smi was not found on the host, nor any AMD GPU; install the NVIDIA driver's utilities there, "   \
    "or put nvidia-smi on the PATH that a non-interactive login gets"
#define SMI_STUCK                                                                                            \
    "nvidia-smi hangs inside the driver and cannot be killed; look for Xid errors in the host's kernel "     \
    "log, "                                                                                                  \
    "and reboot it"

typedef struct {
    const char *host;
    int status;
    span complaints; /* ssh's stderr */
    bool was_logged_in;
} ssh_exit;

/* True if the host refused us, so that trying often could get this machine banned. */
bool diagnose_ssh(const ssh_exit *ended, error *err);
void diagnose_smi(span complaint, error *err);
void diagnose_lost_gpus(const span buses[], size_t count, error *err);
