/* A GPU, or one MIG slice of it. */
#pragma once

#include "base/arena.h"
#include "model/gpu_field.h"

typedef struct {
    int code;
    double count;
} xid_tally;

typedef struct gpu {
    const char *uuid; /* a slice bears its device's */
    /* Any of these may be NULL. */
    const char *vendor, *model, *pci_bus_id, *serial, *driver_version, *device_file;
    const char *mig_profile, *mig_uuid, *vbios;
    const char *clique;           /* the NVLink domain that it shares with other nodes; see nvidia_clique */
    string_array other_mig_uuids; /* of a slice's further compute instances */
    maybe index;
    maybe instance_id; /* known for a slice, and only for one */
    bool mig_enabled;
    bool lost;             /* the driver can no longer reach it */
    bool unread;           /* it is known to be there, but the driver does not answer for it */
    ARRAY(xid_tally) xids; /* where the source counts them by code */
    bool xids_are_logged;  /* they are all that the kernel has logged since the driver loaded */
    ARRAY(struct gpu *) slices;
    gpu_values values; /* comes last: see gpu_size */
} gpu;

/* The bytes that are in use. A finished reading's GPU may have no more, so copy only these. */
static inline size_t gpu_size(const gpu *g) {
    return offsetof(gpu, values.value) + g->values.count * sizeof(double);
}

#define VENDOR_AMD "amd"
#define VENDOR_NVIDIA "nvidia"

bool gpu_is_amd(const gpu *g);
/* The end of `model`, past its maker and brand: "RTX 4090". NULL for NULL. */
const char *gpu_short_model(const char *model);
/* For a GPU whose source gives none that can be used. It is the same in every run and release. */
const char *gpu_make_uuid(arena *a, const char *node, const gpu *g);
bool gpu_has_made_uuid(const gpu *g);
/* Of two reports from one machine. AMD's tools disagree about UUIDs, and often give none. */
bool gpu_is_same_device(const gpu *a, const gpu *b);
/* 1 for a device; for a slice, its part of the device's compute slices. */
double gpu_share(const gpu *g);
/* The same for a profile such as 3g.40gb. Either may be NULL. */
double gpu_profile_share(const char *model, const char *profile);
/* How many words there are, if the model has them all as whole words, in any case; else -1. Either may be
 * NULL. */
int gpu_model_words(const char *words, const char *model);
/* Takes the next of a model's words; empty at the end. */
span gpu_model_next_word(span *rest);
/* What is certainly wrong with it, or NULL. */
const char *gpu_fault(const gpu *g);
/* Takes the names that `g` lacks from `other`. */
void gpu_fill_names(gpu *g, const gpu *other);
/* Works out what follows from the values given: total memory, and what a device and its slices share. */
void gpu_settle(gpu *device);
/* True if both name one PCI device, in any of the ways that the driver writes it. */
bool gpu_same_bus(span a, span b);
