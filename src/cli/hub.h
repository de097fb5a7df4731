#pragma once

#include "api/sign_in/options.h"
#include "cli/command.h"
#include "export/remote_write/writer.h"
#include "hub/options.h"
#include "notify/notifier.h"

extern const option hub_options[];
#define HUB_OPTIONS                                                                                          \
    hub_options, sign_in_options, role_options, store_options, billing_options, finding_options,             \
        notify_options, remote_write_options
