#pragma once

#include "cli/command.h"
#include "export/remote_write/writer.h"
#include "hub/options.h"
#include "notify/notifier.h"

extern const option hub_options[];
#define HUB_OPTIONS                                                                                          \
    hub_options, store_options, billing_options, finding_options, notify_options, remote_write_options
