/* This machine's AMD GPUs. Their files are read on a thread, since a read waits for a GPU that hangs. */
#pragma once

#include "model/reading.h"
#include "probe/paths.h"

struct event_base;
typedef struct amd_reader amd_reader;

/* `changed` runs after each sample of a machine that has such GPUs. */
amd_reader *amd_reader_start(struct event_base *loop, double interval_seconds, machine_paths paths,
                             void (*changed)(void *context), void *context);
void amd_reader_stop(amd_reader *m);
/* False until it has looked once. */
bool amd_reader_is_ready(const amd_reader *m);
/* Call it after driver_report: where the only GPUs are AMD's, NVIDIA's missing driver is no fault. */
void amd_reader_report(const amd_reader *m, reading *r, node_report *node);
