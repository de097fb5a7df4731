/* The last word on each GPU. It outlasts the child that told it, so that a GPU that goes quiet is missed. */
#pragma once

#include "base/buffer.h"
#include "model/reading.h"
#include "probe/kernel_log.h"
#include "probe/nvml/message.h"

/* Zeroed, it is ready. */
typedef struct {
    struct gpu_table_entry *entries[MAX_GPUS_ON_A_NODE];
    size_t entry_count;
    size_t count;  /* as the present child has it */
    size_t most;   /* that any child has had */
    bool complete; /* each of those has been heard of */
    double begun_at;
    buffer driver_version;
} gpu_table;

typedef struct {
    size_t stuck, lost;
} gpu_table_health;

void gpu_table_free(gpu_table *r);
/* A new child has found `count` GPUs. */
void gpu_table_begin(gpu_table *r, unsigned count, span driver_version, double now_steady);
void gpu_table_update(gpu_table *r, unsigned index, span message, double now_steady);
void gpu_table_count_xid(gpu_table *r, unsigned index, int code);
void gpu_table_count_logged_xid(void *table, logged_xid xid);
void gpu_table_mark_unread(gpu_table *r);
/* Marks as unread the GPUs that have been silent for too long. */
gpu_table_health gpu_table_check(gpu_table *r, double now_steady, double silence_seconds);
void gpu_table_report(const gpu_table *r, reading *into, node_report *node);
