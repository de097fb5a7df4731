#include "cli/hub.h"

#include <sys/stat.h>

#include "cli/command.h"
#include "hub/service.h"

const option hub_options[] = {
    {.name = "listen",
     .kind = OPTION_TEXT,
     .placeholder = "ADDRESS",
     .help = "Listen on this address and port",
     .fallback = "127.0.0.1:9480"},
    {.name = "interval",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Read each source this often",
     .fallback = "5s"},
    {.name = "backfill",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Import this much of the past, such as 30d: GPU history from --prometheus, and ended jobs from "
             "Slurm"},
    {.name = "shard",
     .kind = OPTION_TEXT,
     .placeholder = "I/N",
     .help = "Split the nodes among N hubs and read only part I, such as 2/4"},
    {.name = "stable-shards",
     .kind = OPTION_SWITCH,
     .help = "Assign nodes to shards so that adding a shard moves as few as possible; set it on every shard"},
    {.name = "cluster",
     .kind = OPTION_TEXT,
     .placeholder = "NAME",
     .help = "The cluster name for nodes and jobs whose source does not name a cluster"},
    {.name = "query-timeout",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Cancel a query of the store that runs longer than this; 0s means no limit",
     .fallback = "50s"},
    {.name = "token-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Require everyone to sign in. This file holds a token with the admin role"},
    {.name = "no-auth",
     .kind = OPTION_SWITCH,
     .help = "Let anyone read the hub and acknowledge findings without signing in, even from other machines"},
    {.name = "allow-host",
     .kind = OPTION_TEXT,
     .placeholder = "NAME",
     .help = "Accept this as another host name of the hub: the Host header of a local proxy, or the name "
             "that MUNGE users connect to",
     .repeats = true},
    {.name = "tls-cert",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Serve HTTPS with this certificate chain"},
    {.name = "tls-key", .kind = OPTION_PATH, .placeholder = "FILE", .help = "The private key for --tls-cert"},
    {0}};

static int run(const command *self, settings *s, error *err) {
    /* The store says what everyone does, and its folder may be open to all. */
    umask(077);
    return service_run(s, err);
}

const command hub_command = {.name = "hub",
                             .summary = "Watch GPU hosts, and serve the dashboard, the API and /metrics",
                             .options = {HUB_OPTIONS},
                             .reads_sources = true,
                             .needs_whole_config = true,
                             .run = run};
