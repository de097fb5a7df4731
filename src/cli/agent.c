#include "export/agent/agent.h"
#include "cli/command.h"
#include "export/agent/dcgm_flags.h"
#include "export/remote_write/writer.h"
#include "hub/options.h"

static const option options[] = {
    {"listen", OPTION_TEXT, "ADDRESS", "Serve here", ":9400"},
    {"interval", OPTION_DURATION, "TIME", "Read the GPUs this often", "1s"},
    {"once", OPTION_SWITCH, NULL, "Print one scrape, then exit"},
    {"node-name", OPTION_TEXT, "NAME", "This node's name, if not the host's", .variable = "NODE_NAME"},
    {"no-host", OPTION_SWITCH, NULL, "Leave out the host's CPU, memory, disks and network"},
    {"procfs", OPTION_PATH, "DIR", "Where the host's procfs is", "/proc"},
    {"sysfs", OPTION_PATH, "DIR", "Where the host's sysfs is", "/sys"},
    {"rootfs", OPTION_PATH, "DIR", "Where the host's root is, from a container"},
    {"kubelet-socket", OPTION_PATH, "PATH", "The kubelet's pod-resources socket",
     "/var/lib/kubelet/pod-resources/kubelet.sock"},
    {"token-file", OPTION_PATH, "FILE", "Ask every reader for the bearer token in this file"},
    {"tls-cert", OPTION_PATH, "FILE", "Serve HTTPS with this certificate chain"},
    {"tls-key", OPTION_PATH, "FILE", "The certificate's key"},
    {"data", OPTION_PATH, "DIR", "Keep remote write's queue here, if not in ~/.local/state/gpusight"},
    {"stream", OPTION_SWITCH}, /* prints a scrape after each sample, for `hub --local` */
    {0}};

static int run(const command *self, settings *s, error *err) {
    return agent_run(s, options_data_folder(s), err);
}

const command agent_command = {"agent",
                               "Serve this node's GPUs, their users and the host as Prometheus metrics",
                               {options, dcgm_options, remote_write_options, dcgm_unused_options},
                               false,
                               run};
