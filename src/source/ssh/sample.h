/* Turns the answer of sample.sh to `sample` into a reading. No I/O. */
#pragma once

#include "base/map.h"
#include "probe/proc_text.h"
#include "source/ssh/smi.h"

/* What carries over from one sample of a host to the next. Zeroed, it is ready. */
typedef struct {
    smi_query query;
    bool full_report_only; /* its nvidia-smi has no `-q -d PIDS` */
    cpu_times cpu;
    size_t process_count;
    arena device_memory, name_memory;
    ARRAY(gpu) devices;
    map names; /* of uids, containers and pods */
    string_array named;
} host_memory;

void host_memory_free(host_memory *memory);

/* The command for the next sample. One in `detail` also reads what seldom changes and costs more. */
void sample_command(host_memory *memory, bool detail, buffer *out);

typedef struct {
    span answer; /* lines of "TAG TEXT" */
    bool detail;
    const char *name, *alias;
    name_rank name_rank;
    double now;
} sample;

typedef enum { SAMPLE_READ, SAMPLE_ASK_AGAIN, SAMPLE_FAILED } sample_outcome;

/* The caller frees `*out`, which is set only for SAMPLE_READ. */
sample_outcome sample_read(host_memory *memory, const sample *s, reading **out, error *err);
