#pragma once

#include "cli/books.h"
#include "cli/command.h"
#include "serve/notify/notifier.h"
#include "serve/remote_write/writer.h"

extern const option hub_options[];
#define HUB_OPTIONS                                                                                          \
    hub_options, store_options, billing_options, finding_options, notify_options, remote_write_options

struct event_base;
/* Checks the hub's address, token and certificate, without listening. */
bool hub_check_serving(struct event_base *events, settings *s, error *err);
