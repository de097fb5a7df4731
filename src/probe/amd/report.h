/* A machine's AMD GPUs, their partitions and their processes, from the driver's files. No I/O. */
#pragma once

#include "model/reading.h"
#include "probe/amd/files.h"

/* The processes have no owners yet. Gives how many devices it added. */
size_t amd_report(const amd_files *files, reading *r, node_report *node);

typedef struct {
    span bus;
    double count;
} logged_reset;

/* `amdgpu 0000:05:00.0: amdgpu: GPU reset(2) succeeded!`, from the kernel log. */
bool amd_read_reset(span line, logged_reset *out);
/* For a machine whose kernel log can be read. */
void amd_count_resets(node_report *node, const logged_reset resets[], size_t count);
