/* dcgm-exporter's flags and variables, so that the agent can take its place in a unit or a chart. */
#pragma once

#include "base/settings.h"
#include "export/agent/page.h"

extern const option dcgm_options[], dcgm_unused_options[];

/* The caller frees the counters' memory. */
bool dcgm_flags_read(const settings *s, page_style *style, error *err);
/* Of two options that mean the same, the one that was set more strongly; ours if they tie. */
const setting *dcgm_flags_either(const settings *s, const char *ours, const char *theirs);
