#include "export/agent/agent.h"
#include "base/folder.h"
#include "cli/command.h"
#include "export/agent/dcgm_flags.h"
#include "export/remote_write/writer.h"

static const option options[] = {
    {.name = "listen",
     .kind = OPTION_TEXT,
     .placeholder = "ADDRESS",
     .help = "Listen on this address and port",
     .fallback = ":9400"},
    {.name = "interval",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Read the GPUs this often",
     .fallback = "1s"},
    {.name = "once", .kind = OPTION_SWITCH, .help = "Print the metrics once, then exit"},
    {.name = "node-name",
     .kind = OPTION_TEXT,
     .placeholder = "NAME",
     .help = "This node's name; by default the host name",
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
     .help = "Where the host's root file system is mounted, when the agent runs in a container"},
    {.name = "kubelet-socket",
     .kind = OPTION_PATH,
     .placeholder = "PATH",
     .help = "The kubelet's pod-resources socket",
     .fallback = "/var/lib/kubelet/pod-resources/kubelet.sock"},
    {.name = "token-file",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Require every client to send the bearer token in this file"},
    {.name = "tls-cert",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Serve HTTPS with this certificate chain"},
    {.name = "tls-key", .kind = OPTION_PATH, .placeholder = "FILE", .help = "The private key for --tls-cert"},
    {.name = "data",
     .kind = OPTION_PATH,
     .placeholder = "DIR",
     .help = "The folder for the remote-write queue; by default ~/.local/state/gpusight"},
    {.name = "stream", .kind = OPTION_SWITCH}, /* prints a scrape after each sample, for `hub --local` */
    {0}};

static int run(const command *self, settings *s, error *err) {
    if (!settings_stop_collecting(s))
        return EXIT_USAGE;
    return agent_run(s, folder_for_state(&s->memory, settings_text(s, "data")), err);
}

const command agent_command = {
    .name = "agent",
    .summary = "Export Prometheus metrics about this node's GPUs, their users and the host",
    .options = {options, dcgm_options, remote_write_options, dcgm_unused_options},
    .needs_whole_config = true,
    .run = run};
