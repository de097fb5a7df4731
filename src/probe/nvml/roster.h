/* The last word on each GPU. It outlasts the child that told it, so that a GPU that goes quiet is missed. */
#pragma once

#include "base/buffer.h"
#include "model/reading.h"
#include "probe/nvml/message.h"

/* Zeroed, it is ready. */
typedef struct {
    struct roster_entry *entries[MAX_GPUS_ON_A_NODE];
    size_t entry_count;
    size_t count;  /* as the present child has it */
    size_t most;   /* that any child has had */
    bool complete; /* each of those has been heard of */
    double begun_at;
    buffer driver_version;
} roster;

typedef struct {
    size_t stuck, lost;
} roster_health;

void roster_free(roster *r);
/* A new child has found `count` GPUs. */
void roster_begin(roster *r, unsigned count, span driver_version, double now_steady);
void roster_update(roster *r, unsigned index, span message, double now_steady);
void roster_count_xid(roster *r, unsigned index, int code);
void roster_mark_unread(roster *r);
/* Marks as unread the GPUs that have been silent for too long. */
roster_health roster_check(roster *r, double now_steady, double silence_seconds);
void roster_report(const roster *r, reading *into, node_report *node);
