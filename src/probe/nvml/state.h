/* What is kept of one GPU from one sample to the next. */
#pragma once

#include "probe/nvml/library.h"
#include "probe/nvml/message.h"

#define MOST_UNITS 33

/* Two samples of a GPU's or a slice's counters give its activity in between. */
typedef struct {
    char uuid[NV_DEVICE_UUID_V2_BUFFER_SIZE];
    nvGpmSample_t earlier, latest;
    double sampled_at; /* 0 with no earlier sample */
    gpu_values values;
} gpm_history;

/* Zeroed but for the first two, it is ready. */
typedef struct {
    unsigned index;
    double interval_seconds;

    nvDevice_t handle;
    device_record record;
    unit_record identity;
    bool has_gpm;
    unsigned samples;
    gpu_values slow;
    maybe nvlink_kib[2];
    double nvlink_read_at;
    gpm_history *gpm[MOST_UNITS];

    arena memory; /* of one sample */
    ARRAY(unit_record) units;
    ARRAY(process_record) processes;
} nvml_device;
