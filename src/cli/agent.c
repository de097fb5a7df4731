#include "export/agent/agent.h"
#include "base/folder.h"
#include "cli/command.h"
#include "export/agent/dcgm_flags.h"
#include "export/remote_write/writer.h"

static const option options[] = {
    {.name = "listen",
     .kind = OPTION_TEXT,
     .placeholder = "ADDRESS",
     .help = "Serve here",
     .fallback = ":9400"},
    {.name = "interval",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Read the GPUs this often",
     .fallback = "1s"},
    {.name = "once", .kind = OPTION_SWITCH, .help = "Print one scrape, then exit"},
    {.name = "node-name",
     .kind = OPTION_TEXT,
     .placeholder = "NAME",
     .help = "This node's name, if not the host's",
     .variable = "NODE_NAME"},
    {.name = "no-host", .kind = OPTION_SWITCH, .help = "Leave out the host's CPU, memory, disks and network"},
    {.name = "no-find-servers",
     .kind = OPTION_SWITCH,
     .help = "Do not look for inference servers on this node"},
    {.name = "procfs",
     .kind = OPTION_PATH,
     .placeholder = "DIR",
     .help = "Where the host's procfs is",
     .fallback = "/proc"},
    {.name = "sysfs",
     .kind = OPTION_PATH,
     .placeholder = "DIR",
     .help = "Where the host's sysfs is",
     .fallback = "/sys"},
    {.name = "rootfs",
     .kind = OPTION_PATH,
     .placeholder = "DIR",
     .help = "Where the host's root is, from a container"},
    {.name = "kubelet-socket",
     .kind = OPTION_PATH,
     .placeholder = "PATH",
     .help = "The kubelet's pod-resources socket",
     .fallback = "/var/lib/kubelet/pod-resources/kubelet.sock"},
    {.name = "token-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Ask every reader for the bearer token in this file"},
    {.name = "tls-cert",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Serve HTTPS with this certificate chain"},
    {.name = "tls-key", .kind = OPTION_PATH, .placeholder = "FILE", .help = "The certificate's key"},
    {.name = "data",
     .kind = OPTION_PATH,
     .placeholder = "DIR",
     .help = "Keep remote write's queue here, if not in ~/.local/state/gpusight"},
    {.name = "stream", .kind = OPTION_SWITCH}, /* prints a scrape after each sample, for `hub --local` */
    {0}};

static int run(const command *self, settings *s, error *err) {
    if (!settings_stop_collecting(s))
        return EXIT_USAGE;
    return agent_run(s, folder_for_state(&s->memory, settings_text(s, "data")), err);
}

const command agent_command = {.name = "agent",
                               .summary =
                                   "Serve this node's GPUs, their users and the host as Prometheus metrics",
                               .options = {options, dcgm_options, remote_write_options, dcgm_unused_options},
                               .needs_whole_config = true,
                               .run = run};
