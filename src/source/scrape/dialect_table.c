#include "source/scrape/dialect_table.h"

#include <pthread.h>

#include "base/map.h"
#include "base/text.h"
#include "model/gpu.h"

#define SENSOR .zero_is_unknown = true
#define GREATEST .takes_greatest = true

/* clang-format off */
static const dialect_metric amd_metrics[] = {
    {"gpu_gfx_activity", GPU_UTILIZATION, 0.01},
    {"gpu_umc_activity", GPU_MEMORY_UTILIZATION, 0.01},
    {"gpu_used_vram", GPU_MEMORY_USED, MIB},
    {"gpu_free_vram", GPU_MEMORY_FREE, MIB},
    {"gpu_total_vram", GPU_MEMORY_TOTAL, MIB},
    {"gpu_edge_temperature", GPU_TEMPERATURE, 1},
    {"gpu_junction_temperature", GPU_TEMPERATURE, 1},
    {"gpu_memory_temperature", GPU_MEMORY_TEMPERATURE, 1},
    {"gpu_power_usage", GPU_POWER, 1, SENSOR},
    {"gpu_package_power", GPU_POWER, 1, SENSOR},
    {"gpu_average_package_power", GPU_POWER, 1, SENSOR},
    {"gpu_energy_consumed", GPU_ENERGY, 1e-6, SENSOR},
    {"gpu_clock", GPU_SM_CLOCK, 1e6, {{"clock_type", "system"}}, SENSOR, GREATEST},
    {"gpu_clock", GPU_MEMORY_CLOCK, 1e6, {{"clock_type", "memory"}}, SENSOR, GREATEST},
    {"gpu_ecc_correct_total", GPU_ECC_CORRECTED, 1},
    {"gpu_ecc_uncorrect_total", GPU_ECC_UNCORRECTED, 1},
    {"gpu_ecc_uncorrect_xgmi_wafl", GPU_XGMI_ERRORS, 1},
    {"gpu_ecc_uncorrect_bif", GPU_PCIE_ERRORS, 1},
    {"pcie_replay_count", GPU_PCIE_REPLAYS, 1},
    {"gpu_violation_processor_hot_residency_percentage", GPU_THERMAL_THROTTLE, 0.01, GREATEST},
    {"gpu_violation_socket_thermal_residency_percentage", GPU_THERMAL_THROTTLE, 0.01, GREATEST},
    {"gpu_violation_vr_thermal_residency_percentage", GPU_THERMAL_THROTTLE, 0.01, GREATEST},
    {"gpu_violation_hbm_thermal_residency_percentage", GPU_THERMAL_THROTTLE, 0.01, GREATEST},
    /* The firmware counts once a millisecond. */
    {"gpu_violation_socket_thermal_residency_accumulated", GPU_THERMAL_THROTTLE_TIME, 0.001, GREATEST},
    {"gpu_violation_hbm_thermal_residency_accumulated", GPU_THERMAL_THROTTLE_TIME, 0.001, GREATEST},
    {"gpu_violation_ppt_residency_accumulated", GPU_POWER_THROTTLE_TIME, 0.001},
    {"gpu_prof_occupancy_percent", GPU_SM_OCCUPANCY, 0.01},
    {"gpu_prof_tensor_active_percent", GPU_TENSOR_ACTIVITY, 0.01},
    {"gpu_health", GPU_REPORTED_HEALTHY, 1},
    {0}};

static const dialect_metric smi_metrics[] = {
    {"gpu_info", TELLS_NAMES},
    {"mig_mode_current", TELLS_MIG_MODE},
    {"compute_app_info", TELLS_PROCESS},
    {"compute_app_used_memory_bytes", TELLS_PROCESS_MEMORY},
    {"compute_apps_last_collect_success", TELLS_IF_PROCESSES_READ},
    {"last_collect_success", TELLS_IF_GPUS_READ},
    {0}};

static const dialect_metric jobstats_metrics[] = {
    {"duty_cycle", GPU_UTILIZATION, 0.01},
    {"graphics_util_percent", GPU_UTILIZATION, 0.01},
    {"memory_used_bytes", GPU_MEMORY_USED, 1},
    {"memory_total_bytes", GPU_MEMORY_TOTAL, 1},
    {"power_usage_milliwatts", GPU_POWER, 0.001},
    {"temperature_celsius", GPU_TEMPERATURE, 1},
    {"fanspeed_percent", GPU_FAN_SPEED, 0.01},
    {"clock", GPU_SM_CLOCK, 1e6, {{"type", "sm"}}},
    {"clock", GPU_MEMORY_CLOCK, 1e6, {{"type", "mem"}}},
    {"clock_event_reason", GPU_THROTTLE_REASONS, 1},
    {"ecc_errors", GPU_ECC_CORRECTED, 1, {{"error", "corrected"}, {"counter", "volatile"}}},
    {"ecc_errors", GPU_ECC_UNCORRECTED, 1, {{"error", "uncorrected"}, {"counter", "volatile"}}},
    {"sm_util_percent", GPU_SM_ACTIVITY, 0.01},
    {"sm_occupancy_percent", GPU_SM_OCCUPANCY, 0.01},
    {"any_tensor_util_percent", GPU_TENSOR_ACTIVITY, 0.01},
    {"dram_bw_util_percent", GPU_DRAM_ACTIVITY, 0.01},
    {"jobId", TELLS_JOB},
    {"jobUid", TELLS_USER},
    {0}};

static const dialect_metric gke_metrics[] = {
    {"duty_cycle_gpu_node", GPU_UTILIZATION, 0.01},
    {"duty_cycle", GPU_UTILIZATION, 0.01},
    {"memory_used_gpu_node", GPU_MEMORY_USED, 1},
    {"memory_used", GPU_MEMORY_USED, 1},
    {"memory_total_gpu_node", GPU_MEMORY_TOTAL, 1},
    {"memory_total", GPU_MEMORY_TOTAL, 1},
    {0}};

#define POD_LABELS [LABEL_POD] = {"pod"}, [LABEL_NAMESPACE] = {"namespace"}, [LABEL_CONTAINER] = {"container"}

static const dialect dialects[] = {
    {VENDOR_AMD, NULL, .port = AMD_EXPORTER_PORT, LABEL_INDEX,
        {[LABEL_UUID] = {"gpu_uuid"}, [LABEL_INDEX] = {"gpu_id"}, [LABEL_INSTANCE] = {"gpu_partition_id"},
         [LABEL_PARTITION_MODE] = {"gpu_compute_partition_type"}, [LABEL_MODEL] = {"card_model", "card_series"},
         [LABEL_SERIAL] = {"serial_number"}, [LABEL_DRIVER] = {"driver_version"}, [LABEL_VBIOS] = {"vbios_version"},
         POD_LABELS, [LABEL_POD_UID] = {"pod_uuid"}, [LABEL_JOB] = {"job_id"}, [LABEL_USER] = {"job_user"}},
        amd_metrics, .memory_errors_include_links = true},
    {VENDOR_NVIDIA, "nvidia_smi_", "GPU-", 9835, LABEL_UUID,
        {[LABEL_UUID] = {"uuid"}, [LABEL_INDEX] = {"index"}, [LABEL_MODEL] = {"name"}, [LABEL_SERIAL] = {"serial"},
         [LABEL_BUS] = {"pci_bus_id"}, [LABEL_DRIVER] = {"driver_version"}, [LABEL_VBIOS] = {"vbios_version"},
         [LABEL_PID] = {"pid"}, [LABEL_PROCESS] = {"process_name"}},
        smi_metrics, .takes_smi_fields = true},
    {VENDOR_NVIDIA, "nvidia_gpu_", .port = 9445, LABEL_UUID,
        {[LABEL_UUID] = {"uuid"}, [LABEL_INDEX] = {"ordinal", "minor_number"}, [LABEL_INSTANCE] = {"GPU_I_ID"},
         [LABEL_MODEL] = {"name"}, [LABEL_JOB] = {"jobid"}, [LABEL_USER] = {"userid"}},
        jobstats_metrics},
    {VENDOR_NVIDIA, "", .port = 2112, LABEL_UUID,
        {[LABEL_UUID] = {"accelerator_id"}, [LABEL_MODEL] = {"model"}, POD_LABELS},
        gke_metrics}};
/* clang-format on */

static arena memory;
static map families;
static string_array patterns;

static void add_family(const dialect *d, const dialect_metric *metric) {
    static size_t rank;
    const char *name = arena_format(&memory, "%s%s", text_or(d->prefix, ""), metric->name);
    dialect_family *family = ARENA_NEW(&memory, dialect_family);
    *family = (dialect_family){d, metric, map_get(&families, span_of(name)), ++rank};
    map_put(&families, span_of(name), family);
    if (!family->next)
        ARRAY_ADD(&memory, patterns, d->prefix ? name : arena_format(&memory, ".*%s", name));
}

/* `power.draw [W]` becomes power_draw_watts. */
static void add_smi_field(const dialect *d, gpu_field field, const char *smi_name) {
    double scale = gpu_fields[field].smi.scale;
    const char *unit = scale == 0.01                                          ? "_ratio"
                       : scale == MIB                                         ? "_bytes"
                       : scale == 1e6                                         ? "_clock_hz"
                       : scale == 1e-6                                        ? "_seconds"
                       : span_ends(span_of(gpu_fields[field].name), "_watts") ? "_watts"
                                                                              : "";
    char *name = arena_copy(&memory, span_of(arena_format(&memory, "%s%s", smi_name, unit)));
    for (char *dot; (dot = strchr(name, '.'));)
        *dot = '_';
    dialect_metric *metric = ARENA_NEW(&memory, dialect_metric);
    *metric = (dialect_metric){name, (int)field, 1};
    add_family(d, metric);
}

static void index_families(void) {
    for (const dialect *d = dialects; d < dialects + COUNT_OF(dialects); d++) {
        for (const dialect_metric *metric = d->metrics; metric->name; metric++)
            add_family(d, metric);
        for (gpu_field field = 0; d->takes_smi_fields && field < GPU_FIELD_COUNT; field++) {
            if (gpu_fields[field].smi.name)
                add_smi_field(d, field, gpu_fields[field].smi.name);
            if (gpu_fields[field].smi.other_name)
                add_smi_field(d, field, gpu_fields[field].smi.other_name);
        }
    }
}

static void index_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, index_families);
}

const dialect_family *dialect_find(span name) {
    index_once();
    const dialect_family *found = map_get(&families, name);
    for (size_t skipped = 1; !found && skipped < name.size; skipped++) {
        span rest = span_from(name, skipped);
        found = span_starts(rest, "gpu_") || span_starts(rest, "pcie_") ? map_get(&families, rest) : NULL;
    }
    return found;
}

void dialect_write_names(buffer *out) {
    index_once();
    EACH(pattern, patterns)
        buffer_format(out, "|%s", *pattern);
}

bool dialect_is_usual_port(long port) {
    for (size_t i = 0; i < COUNT_OF(dialects); i++)
        if (dialects[i].port == port)
            return true;
    return port == EXPORTER_PORT;
}
