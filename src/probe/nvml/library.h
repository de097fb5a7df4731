/* NVIDIA's library, loaded at run time. */
#pragma once

#include <stdbool.h>

#include "probe/nvml/api.h"

#define NV_MEMBER(name, parameters) nvReturn_t(*name) parameters;
#define NV_NO_MEMBER(name, other)
typedef struct {
    NV_CALLS(NV_MEMBER, NV_NO_MEMBER)
} nvml_calls;

extern nvml_calls nvml;

bool nvml_load(void);

/* Makes a call, if this driver has it. */
#define NVML(name, ...) (nvml.name ? nvml.name(__VA_ARGS__) : (nvReturn_t)NV_ERROR_FUNCTION_NOT_FOUND)
#define NVML_OK(name, ...) (NVML(name, __VA_ARGS__) == NV_SUCCESS)
