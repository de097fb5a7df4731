/* Readings made from exporter text. */
#pragma once

#include "check.h"

#include "source/scrape/reply.h"

#define DEV "DCGM_FI_DEV_"
#define ON(labels) "{gpu=\"0\",UUID=\"GPU-0\",Hostname=\"a\"" labels "} "
#define POD(name) ",namespace=\"n\",pod=\"" name "\""
#define SLICE(id, profile) ",GPU_I_ID=\"" id "\",GPU_I_PROFILE=\"" profile "\""

static inline reading *scraped(const char *text) {
    error err = {0};
    reading *made = reply_parse(span_of(text), &err);
    if (!made)
        fail_msg("%s", err.message);
    return memory_checked(made);
}
