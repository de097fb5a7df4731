/* The host's own metrics, spelt as node_exporter and the EFA exporter spell them. */
#pragma once

#include "base/metric_writer.h"
#include "probe/process_scan.h"

struct event_base;
typedef struct filesystems filesystems;

/* These read the kernel's counters at once, which never blocks. */
void host_write_kernel(metric_writer *w, machine_paths paths);
void host_write_disks(metric_writer *w, machine_paths paths);
void host_write_network(metric_writer *w, machine_paths paths);
void host_write_fabric(metric_writer *w, machine_paths paths);

/* Asking a filesystem can hang for good, so each is asked in the background, and its last answer is served.
 */
filesystems *filesystems_start(struct event_base *loop, machine_paths paths);
/* Accepts NULL. */
void filesystems_stop(filesystems *f);
/* True once each has answered or is taken for dead. */
bool filesystems_settled(const filesystems *f);
void filesystems_write(const filesystems *f, metric_writer *w);
