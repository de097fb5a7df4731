/* Inference servers' own counters. */
#include "source/inference/named.h"

static const option options[] = {
    {.name = "inference",
     .kind = OPTION_TEXT,
     .placeholder = "WORKLOAD=URL",
     .help = "Read this workload's inference server at this URL, if it is not discovered automatically",
     .repeats = true,
     .takes_pairs = true},
    {.name = "inference-token-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Send the bearer token in this file to the servers given with --inference"},
    {.name = "no-find-servers",
     .kind = OPTION_SWITCH,
     .help = "Do not look for inference servers in pods or on this machine"},
    {0}};

static bool list_targets(const settings *s, target_list *list, error *err) {
    return settings_check_secret(s, "inference-token-file", err) && inference_list_named(s, list, err);
}

const source_type inference_source = {.kind = "inference", .options = options, .list_targets = list_targets};
