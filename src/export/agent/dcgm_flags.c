#include "export/agent/dcgm_flags.h"

#include <unistd.h>

#include "base/log.h"
#include "base/text.h"

#define VARIABLE(name) .variable = "DCGM_EXPORTER_" name

const option dcgm_options[] = {
    {.name = "address",
     .kind = OPTION_TEXT,
     .placeholder = "ADDRESS",
     .help = "The same as --listen",
     .letter = 'a',
     VARIABLE("LISTEN")},
    {.name = "collect-interval",
     .kind = OPTION_COUNT,
     .placeholder = "MS",
     .help = "The same as --interval, in milliseconds",
     .letter = 'c',
     VARIABLE("INTERVAL")},
    {.name = "collectors",
     .kind = OPTION_PATH,
     .placeholder = "FILE",
     .help = "Serve only the DCGM fields in this counters file",
     .letter = 'f',
     VARIABLE("COLLECTORS")},
    {.name = "kubernetes",
     .kind = OPTION_SWITCH,
     .help = "Ask the kubelet which pod has each GPU",
     .letter = 'k',
     VARIABLE("KUBERNETES")},
    {.name = "kubernetes-virtual-gpus",
     .kind = OPTION_SWITCH,
     .help = "Repeat a shared GPU's series for each pod",
     .variable = "KUBERNETES_VIRTUAL_GPUS"},
    {.name = "hpc-job-mapping-dir",
     .kind = OPTION_PATH,
     .placeholder = "DIR",
     .help = "Label series with the jobs in this folder's files",
     .variable = "DCGM_HPC_JOB_MAPPING_DIR"},
    {.name = "devices",
     .kind = OPTION_TEXT,
     .placeholder = "WHICH",
     .help = "Which devices to export: g for GPUs, i for MIG slices, f for slices if there are any and "
             "otherwise GPUs",
     .fallback = "f",
     .letter = 'd',
     VARIABLE("DEVICES_STR")},
    {.name = "use-old-namespace",
     .kind = OPTION_SWITCH,
     .help = "Use dcgm-exporter 1.x's label names",
     .letter = 'o',
     VARIABLE("USE_OLD_NAMESPACE")},
    {.name = "no-hostname",
     .kind = OPTION_SWITCH,
     .help = "Leave the host's name out of the labels",
     .letter = 'n',
     VARIABLE("NO_HOSTNAME")},
    {.name = "hostname-label",
     .kind = OPTION_TEXT,
     .placeholder = "NAME",
     .help = "The label for the host's name: Hostname, hostname or both",
     .fallback = "both"},
    {.name = "pod-resources-kubelet-socket",
     .kind = OPTION_PATH,
     .placeholder = "PATH",
     .variable = "DCGM_POD_RESOURCES_KUBELET_SOCKET"},
    /* Either kind of id is understood. */
    {.name = "kubernetes-gpu-id-type",
     .kind = OPTION_TEXT,
     .placeholder = "TYPE",
     VARIABLE("KUBERNETES_GPU_ID_TYPE")},
    {.name = "web-config-file", .kind = OPTION_PATH, .placeholder = "FILE", VARIABLE("WEB_CONFIG_FILE")},
    {0}};

#define VALUED(flag)                                                                                         \
    { .name = (flag), .kind = OPTION_TEXT, .placeholder = "VALUE", .repeats = true }
#define SWITCH(flag)                                                                                         \
    { .name = (flag), .kind = OPTION_SWITCH }
const option dcgm_unused_options[] = {
    {.name = "remote-hostengine-info", .kind = OPTION_TEXT, .placeholder = "VALUE", .letter = 'r'},
    {.name = "switch-devices", .kind = OPTION_TEXT, .placeholder = "VALUE", .letter = 's'},
    {.name = "cpu-devices", .kind = OPTION_TEXT, .placeholder = "VALUE", .letter = 'p'},
    {.name = "configmap-data", .kind = OPTION_TEXT, .placeholder = "VALUE", .letter = 'm'},
    {.name = "xid-count-window-size", .kind = OPTION_TEXT, .placeholder = "VALUE", .letter = 'x'},
    VALUED("clock-events-count-window-size"),
    VALUED("dcgm-log-level"),
    VALUED("log-format"),
    VALUED("nvidia-resource-names"),
    SWITCH("fake-gpus"),
    SWITCH("debug"),
    SWITCH("enable-dcgm-log"),
    SWITCH("replace-blanks-in-model-name"),
    SWITCH("kubernetes-enable-pod-labels"),
    SWITCH("kubernetes-enable-pod-uid"),
    SWITCH("kubernetes-enable-dra"),
    SWITCH("disable-startup-validate"),
    SWITCH("enable-gpu-bind-unbind-watch"),
    SWITCH("web-systemd-socket"),
    SWITCH("rbmn"),
    SWITCH("dump-enabled"),
    SWITCH("dump-compression"),
    SWITCH("enable-pprof"),
    VALUED("dump-directory"),
    VALUED("dump-retention"),
    VALUED("gpu-bind-unbind-poll-interval"),
    VALUED("kubernetes-pod-label-allowlist-regex"),
    {0}};

const setting *dcgm_flags_either(const settings *s, const char *ours, const char *theirs) {
    const setting *own = settings_next(s, ours, NULL), *other = settings_next(s, theirs, NULL);
    return other && (!own || other->origin > own->origin) ? other : own;
}

static bool read_counters(const char *path, counter_set *counters, error *err) {
    /* Charts name the files that dcgm-exporter's image comes with. */
    bool stock = span_starts(span_of(path), "/etc/dcgm-exporter/") && access(path, F_OK) != 0;
    if (stock)
        log_line("warning: %s is not here, so every field is served", path);
    if (path && !stock)
        return counters_load(counters, path, err);
    counters_default(counters);
    return true;
}

bool dcgm_flags_read(const settings *s, page_style *style, error *err) {
    const char *label = settings_text(s, "hostname-label");
    bool named = !settings_on(s, "no-hostname"), both = text_equal(label, "both");
    *style = (page_style){.old_names = settings_on(s, "use-old-namespace"),
                          .names_pods = settings_on(s, "kubernetes") ||
                                        settings_next(s, "kubelet-socket", NULL)->origin != FROM_DEFAULT,
                          .repeats_for_pods = settings_on(s, "kubernetes-virtual-gpus"),
                          .capital_hostname = named && (both || text_equal(label, "Hostname")),
                          .small_hostname = named && (both || text_equal(label, "hostname")),
                          .job_folder = settings_text(s, "hpc-job-mapping-dir"),
                          .devices = settings_text(s, "devices")};
    if (named && !style->capital_hostname && !style->small_hostname)
        return error_set(err, "--hostname-label: '%s' is not a choice; write Hostname, hostname or both",
                         label);
    if (settings_text(s, "web-config-file"))
        return error_set(err, "--web-config-file is not read, and serving without it would drop its "
                              "protection; give --tls-cert, --tls-key and --token-file instead");
    for (const option *o = dcgm_unused_options; o->name; o++)
        if (settings_text(s, o->name))
            log_line("warning: dcgm-exporter's --%s does nothing here", o->name);
    return page_check_devices(style->devices, err) &&
           read_counters(settings_text(s, "collectors"), &style->counters, err);
}
