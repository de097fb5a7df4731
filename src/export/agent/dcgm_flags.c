#include "export/agent/dcgm_flags.h"

#include <unistd.h>

#include "base/log.h"
#include "base/text.h"

#define VARIABLE(name) .variable = "DCGM_EXPORTER_" name

const option dcgm_options[] = {
    {"address", OPTION_TEXT, "ADDRESS", "As --listen", .letter = 'a', VARIABLE("LISTEN")},
    {"collect-interval", OPTION_COUNT, "MS", "As --interval, in milliseconds", .letter = 'c',
     VARIABLE("INTERVAL")},
    {"collectors", OPTION_PATH, "FILE", "Serve only the DCGM fields in this counters file", .letter = 'f',
     VARIABLE("COLLECTORS")},
    {"kubernetes", OPTION_SWITCH, NULL, "Ask the kubelet which pod has each GPU", .letter = 'k',
     VARIABLE("KUBERNETES")},
    {"kubernetes-virtual-gpus", OPTION_SWITCH, NULL, "Repeat a shared GPU's series for each pod",
     .variable = "KUBERNETES_VIRTUAL_GPUS"},
    {"hpc-job-mapping-dir", OPTION_PATH, "DIR", "Label series with the jobs in this folder's files",
     .variable = "DCGM_HPC_JOB_MAPPING_DIR"},
    {"devices", OPTION_TEXT, "WHICH", "f for slices where there are any, g for GPUs, i for slices", "f", 'd',
     VARIABLE("DEVICES_STR")},
    {"use-old-namespace", OPTION_SWITCH, NULL, "Use dcgm-exporter 1.x's label names", .letter = 'o',
     VARIABLE("USE_OLD_NAMESPACE")},
    {"no-hostname", OPTION_SWITCH, NULL, "Leave the host's name out of the labels", .letter = 'n',
     VARIABLE("NO_HOSTNAME")},
    {"hostname-label", OPTION_TEXT, "NAME", "Hostname, hostname or both", "both"},
    {"pod-resources-kubelet-socket", OPTION_PATH, "PATH", .variable = "DCGM_POD_RESOURCES_KUBELET_SOCKET"},
    /* Either kind of id is understood. */
    {"kubernetes-gpu-id-type", OPTION_TEXT, "TYPE", VARIABLE("KUBERNETES_GPU_ID_TYPE")},
    {"web-config-file", OPTION_PATH, "FILE", VARIABLE("WEB_CONFIG_FILE")},
    {0}};

#define VALUED(name)                                                                                         \
    { name, OPTION_TEXT, "VALUE", .repeats = true }
#define SWITCH(name)                                                                                         \
    { name, OPTION_SWITCH }
const option dcgm_unused_options[] = {{"remote-hostengine-info", OPTION_TEXT, "VALUE", .letter = 'r'},
                                      {"switch-devices", OPTION_TEXT, "VALUE", .letter = 's'},
                                      {"cpu-devices", OPTION_TEXT, "VALUE", .letter = 'p'},
                                      {"configmap-data", OPTION_TEXT, "VALUE", .letter = 'm'},
                                      {"xid-count-window-size", OPTION_TEXT, "VALUE", .letter = 'x'},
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
