#include "cli/hub.h"

#include "cli/command.h"
#include "hub/service.h"

const option hub_options[] = {
    {.name = "listen",
     .kind = OPTION_TEXT,
     .placeholder = "ADDRESS",
     .help = "Serve here",
     .fallback = "127.0.0.1:9480"},
    {.name = "interval",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Read each source this often",
     .fallback = "5s"},
    {.name = "backfill",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Also build this much history and ledger from --prometheus, and import Slurm's ended jobs"},
    {.name = "shard",
     .kind = OPTION_TEXT,
     .placeholder = "I/N",
     .help = "Read only this part of the nodes, as in 2/4"},
    {.name = "stable-shards",
     .kind = OPTION_SWITCH,
     .help = "Deal out the nodes so that a new shard moves only its own share; set it on every shard"},
    {.name = "cluster",
     .kind = OPTION_TEXT,
     .placeholder = "NAME",
     .help = "Name the cluster of the nodes and jobs that have no other"},
    {.name = "query-timeout",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Stop a query of the store that has no answer after this long; 0s never does",
     .fallback = "50s"},
    {.name = "token-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Have everyone sign in; the token in this file is an admin's"},
    {.name = "no-auth",
     .kind = OPTION_SWITCH,
     .help = "Let anyone read it and answer findings, off loopback too"},
    {.name = "allow-host",
     .kind = OPTION_TEXT,
     .placeholder = "NAME",
     .help = "Another name of this hub: as a proxy sends it on loopback, or as MUNGE's users dial it",
     .repeats = true},
    {.name = "tls-cert",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Serve HTTPS with this certificate chain"},
    {.name = "tls-key", .kind = OPTION_PATH, .placeholder = "FILE", .help = "The certificate's key"},
    {0}};

static int run(const command *self, settings *s, error *err) {
    return service_run(s, err);
}

const command hub_command = {.name = "hub",
                             .summary = "Watch GPU hosts, and serve the dashboard, the API and /metrics",
                             .options = {HUB_OPTIONS},
                             .reads_sources = true,
                             .needs_whole_config = true,
                             .run = run};
