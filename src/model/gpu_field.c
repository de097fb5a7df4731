#include "model/gpu_field.h"

#include <math.h>

#define DEV "DCGM_FI_DEV_"
#define PROF "DCGM_FI_PROF_"
#define RATIO .max = 1, .precision = 0.001
#define FLAG .max = 1
#define BYTES .max = 1e13, .precision = MIB, .sums = true
#define RATE .max = 1e13, .precision = 1e5, .sums = true
#define WATTS .max = 1e4, .precision = 0.1, .sums = true
#define HERTZ .max = 1e11, .precision = 1e6
#define EVENTS .max = 1e14, .sums = true, .counter = true
/* A card with no sensor reports 0. */
#define CELSIUS .min = 1, .max = 150

/* clang-format off */
const field_info gpu_fields[GPU_FIELD_COUNT] = {
    [GPU_UTILIZATION] = {"utilization", "Time with a kernel running", RATIO, .per_slice = true,
        .dcgm = {DEV "GPU_UTIL", 0.01, "dcgm_gpu_utilization"}, .dcgm_renamed = {DEV "GPU_UTIL_RATIO", 1},
        .smi = {"utilization.gpu", 0.01}},
    [GPU_MEMORY_UTILIZATION] = {"memory_utilization", "Time with memory being read or written", RATIO,
        .per_slice = true, .dcgm = {DEV "MEM_COPY_UTIL", 0.01, "dcgm_mem_copy_utilization"},
        .dcgm_renamed = {DEV "MEMORY_UTIL_RATIO", 1}, .smi = {"utilization.memory", 0.01}},
    [GPU_ENCODER_UTILIZATION] = {"encoder_utilization", "Video encoder utilization", RATIO, .per_slice = true,
        .dcgm = {DEV "ENC_UTIL", 0.01, "dcgm_enc_utilization"}, .dcgm_renamed = {DEV "ENC_UTIL_RATIO", 1},
        .smi = {"utilization.encoder", 0.01}},
    [GPU_DECODER_UTILIZATION] = {"decoder_utilization", "Video decoder utilization", RATIO, .per_slice = true,
        .dcgm = {DEV "DEC_UTIL", 0.01, "dcgm_dec_utilization"}, .dcgm_renamed = {DEV "DEC_UTIL_RATIO", 1},
        .smi = {"utilization.decoder", 0.01}},

    [GPU_MEMORY_USED] = {"memory_used_bytes", "Memory in use", BYTES, .per_slice = true,
        .dcgm = {DEV "FB_USED", MIB, "dcgm_fb_used"}, .dcgm_renamed = {DEV "FB_USED_BYTES", 1},
        .smi = {"memory.used", MIB}},
    [GPU_MEMORY_FREE] = {"memory_free_bytes", "Memory free", BYTES, .per_slice = true,
        .dcgm = {DEV "FB_FREE", MIB, "dcgm_fb_free"}, .dcgm_renamed = {DEV "FB_FREE_BYTES", 1},
        .smi = {"memory.free", MIB}},
    [GPU_MEMORY_RESERVED] = {"memory_reserved_bytes", "Memory reserved by the driver", BYTES, .per_slice = true,
        .dcgm = {DEV "FB_RESERVED", MIB}, .dcgm_renamed = {DEV "FB_RESERVED_BYTES", 1},
        .smi = {"memory.reserved", MIB}},
    [GPU_MEMORY_TOTAL] = {"memory_total_bytes", "Memory in all", .min = 1, BYTES, .per_slice = true,
        .dcgm = {DEV "FB_TOTAL", MIB, "dcgm_fb_total"}, .dcgm_renamed = {DEV "FB_CAPACITY_BYTES", 1},
        .smi = {"memory.total", MIB}},

    [GPU_TEMPERATURE] = {"temperature_celsius", "GPU temperature", CELSIUS,
        .dcgm = {DEV "GPU_TEMP", 1, "dcgm_gpu_temp"}, .dcgm_renamed = {DEV "GPU_TEMP_CELSIUS", 1},
        .smi = {"temperature.gpu", 1}},
    [GPU_MEMORY_TEMPERATURE] = {"memory_temperature_celsius", "Memory temperature", CELSIUS,
        .dcgm = {DEV "MEMORY_TEMP", 1, "dcgm_memory_temp"}, .dcgm_renamed = {DEV "MEMORY_TEMP_CELSIUS", 1},
        .smi = {"temperature.memory", 1}},
    [GPU_POWER] = {"power_watts", "Power draw", WATTS,
        .dcgm = {DEV "POWER_USAGE", 1, "dcgm_power_usage"}, .dcgm_renamed = {DEV "BOARD_POWER_WATTS", 1},
        .smi = {"power.draw", 1}},
    [GPU_POWER_LIMIT] = {"power_limit_watts", "Power limit that was set", .min = 1, WATTS,
        .dcgm = {DEV "POWER_MGMT_LIMIT", 1}, .dcgm_renamed = {DEV "BOARD_POWER_LIMIT_REQUESTED_WATTS", 1},
        .smi = {"power.limit", 1}},
    [GPU_ENFORCED_POWER_LIMIT] = {"enforced_power_limit_watts", "Power limit in force", .min = 1, WATTS,
        .dcgm = {DEV "ENFORCED_POWER_LIMIT", 1}, .dcgm_renamed = {DEV "BOARD_POWER_LIMIT_ENFORCED_WATTS", 1},
        .smi = {"enforced.power.limit", 1}},
    [GPU_ENERGY] = {"energy_joules", "Energy used since the driver loaded", .max = 1e12,
        .counter = true, .sums = true,
        .dcgm = {DEV "TOTAL_ENERGY_CONSUMPTION", 0.001, "dcgm_total_energy_consumption"},
        .dcgm_renamed = {DEV "GPU_ENERGY_JOULES_TOTAL", 1}},

    [GPU_SM_CLOCK] = {"sm_clock_hertz", "SM clock", HERTZ,
        .dcgm = {DEV "SM_CLOCK", 1e6, "dcgm_sm_clock"}, .dcgm_renamed = {DEV "SM_CLOCK_HERTZ", 1},
        .smi = {"clocks.current.sm", 1e6, "clocks.sm"}},
    [GPU_MEMORY_CLOCK] = {"memory_clock_hertz", "Memory clock", HERTZ,
        .dcgm = {DEV "MEM_CLOCK", 1e6, "dcgm_memory_clock"}, .dcgm_renamed = {DEV "MEMORY_CLOCK_HERTZ", 1},
        .smi = {"clocks.current.memory", 1e6, "clocks.mem"}},
    [GPU_PERFORMANCE_STATE] = {"performance_state", "P-state, from 0 (fastest) to 15", .max = 15,
        .dcgm = {DEV "PSTATE", 1}, .dcgm_renamed = {DEV "GPU_PSTATE", 1}, .smi = {"pstate", 1}},
    [GPU_FAN_SPEED] = {"fan_speed", "Fan speed, of its rated top speed", .max = 2, .precision = 0.01,
        .dcgm = {DEV "FAN_SPEED", 0.01}, .dcgm_renamed = {DEV "FAN_SPEED_RATIO", 1}, .smi = {"fan.speed", 0.01}},
    [GPU_THROTTLE_REASONS] = {"throttle_reasons", "Why clocks are held down, as NVML's bit mask", .max = 0xFFFFF,
        .dcgm = {DEV "CLOCKS_EVENT_REASONS", 1, DEV "CLOCK_THROTTLE_REASONS"},
        .smi = {"clocks_event_reasons.active", 1, "clocks_throttle_reasons.active"}},
    [GPU_POWER_THROTTLE_TIME] = {"power_throttle_seconds", "Time slowed by the power limit", .max = 1e9,
        .counter = true, .dcgm = {DEV "POWER_VIOLATION", 1e-9, "dcgm_power_violation"},
        .dcgm_renamed = {DEV "GPU_POWER_THROTTLE_SECONDS_TOTAL", 1},
        .smi = {"clocks_event_reasons_counters.sw_power_cap", 1e-6}},
    [GPU_THERMAL_THROTTLE_TIME] = {"thermal_throttle_seconds", "Time slowed by heat", .max = 1e9,
        .counter = true, .dcgm = {DEV "THERMAL_VIOLATION", 1e-9, "dcgm_thermal_violation"},
        .dcgm_renamed = {DEV "GPU_THERMAL_THROTTLE_SECONDS_TOTAL", 1},
        .smi = {"clocks_event_reasons_counters.sw_thermal_slowdown", 1e-6}},
    [GPU_SYNC_BOOST_THROTTLE_TIME] = {"sync_boost_throttle_seconds", "Time slowed to match other GPUs", .max = 1e9,
        .counter = true, .dcgm = {DEV "SYNC_BOOST_VIOLATION", 1e-9, "dcgm_sync_boost_violation"}},
    [GPU_BOARD_THROTTLE_TIME] = {"board_throttle_seconds", "Time slowed by the board's limit", .max = 1e9,
        .counter = true, .dcgm = {DEV "BOARD_LIMIT_VIOLATION", 1e-9, "dcgm_board_limit_violation"}},
    [GPU_LOW_USE_THROTTLE_TIME] = {"low_use_throttle_seconds", "Time slowed for lack of work", .max = 1e9,
        .counter = true, .dcgm = {DEV "LOW_UTIL_VIOLATION", 1e-9, "dcgm_low_util_violation"}},
    [GPU_RELIABILITY_THROTTLE_TIME] = {"reliability_throttle_seconds", "Time slowed by the voltage limit", .max = 1e9,
        .counter = true, .dcgm = {DEV "RELIABILITY_VIOLATION", 1e-9, "dcgm_reliability_violation"}},

    [GPU_XID] = {"xid", "The last Xid error's code, or 0", .max = 999,
        .dcgm = {DEV "XID_ERRORS", 1, "dcgm_xid_errors"}, .dcgm_renamed = {DEV "XID_ERROR", 1}},
    [GPU_XID_COUNT] = {"xid_events", "Xid errors seen", EVENTS},
    [GPU_ECC_CORRECTED] = {"ecc_corrected_errors", "Corrected memory errors since the driver loaded", EVENTS,
        .dcgm = {DEV "ECC_SBE_VOL_TOTAL", 1, "dcgm_ecc_sbe_volatile_total"},
        .smi = {"ecc.errors.corrected.volatile.total", 1}},
    [GPU_ECC_UNCORRECTED] = {"ecc_uncorrected_errors", "Uncorrected memory errors since the driver loaded", EVENTS,
        .dcgm = {DEV "ECC_DBE_VOL_TOTAL", 1, "dcgm_ecc_dbe_volatile_total"},
        .smi = {"ecc.errors.uncorrected.volatile.total", 1}},
    [GPU_ECC_CORRECTED_LIFETIME] = {"ecc_corrected_lifetime_errors", "Corrected memory errors ever", EVENTS,
        .dcgm = {DEV "ECC_SBE_AGG_TOTAL", 1, "dcgm_ecc_sbe_aggregate_total"},
        .smi = {"ecc.errors.corrected.aggregate.total", 1}},
    [GPU_ECC_UNCORRECTED_LIFETIME] = {"ecc_uncorrected_lifetime_errors", "Uncorrected memory errors ever", EVENTS,
        .dcgm = {DEV "ECC_DBE_AGG_TOTAL", 1, "dcgm_ecc_dbe_aggregate_total"},
        .smi = {"ecc.errors.uncorrected.aggregate.total", 1}},
    [GPU_RETIRED_SINGLE_BIT] = {"retired_pages_single_bit", "Pages retired for single-bit errors", EVENTS,
        .dcgm = {DEV "RETIRED_SBE", 1, "dcgm_retired_pages_sbe"}, .dcgm_renamed = {DEV "PAGE_RETIRED_SBE_TOTAL", 1},
        .smi = {"retired_pages.single_bit_ecc.count", 1}},
    [GPU_RETIRED_DOUBLE_BIT] = {"retired_pages_double_bit", "Pages retired for double-bit errors", EVENTS,
        .dcgm = {DEV "RETIRED_DBE", 1, "dcgm_retired_pages_dbe"}, .dcgm_renamed = {DEV "PAGE_RETIRED_DBE_TOTAL", 1},
        .smi = {"retired_pages.double_bit.count", 1}},
    [GPU_RETIRE_PENDING] = {"retired_pages_pending", "Above 0 if pages wait for a reset to be retired", EVENTS,
        .dcgm = {DEV "RETIRED_PENDING", 1, "dcgm_retired_pages_pending"},
        .dcgm_renamed = {DEV "PAGE_RETIRED_PENDING", 1}, .smi = {"retired_pages.pending", 1}},
    [GPU_REMAPPED_CORRECTABLE] = {"remapped_rows_correctable", "Rows remapped for correctable errors", EVENTS,
        .dcgm = {DEV "CORRECTABLE_REMAPPED_ROWS", 1}, .dcgm_renamed = {DEV "ROW_REMAP_CORRECTABLE_TOTAL", 1},
        .smi = {"remapped_rows.correctable", 1}},
    [GPU_REMAPPED_UNCORRECTABLE] = {"remapped_rows_uncorrectable", "Rows remapped for uncorrectable errors", EVENTS,
        .dcgm = {DEV "UNCORRECTABLE_REMAPPED_ROWS", 1}, .dcgm_renamed = {DEV "ROW_REMAP_UNCORRECTABLE_TOTAL", 1},
        .smi = {"remapped_rows.uncorrectable", 1}},
    [GPU_REMAP_PENDING] = {"row_remap_pending", "1 if a row remap waits for a reset", FLAG,
        .dcgm = {DEV "ROW_REMAP_PENDING", 1}, .smi = {"remapped_rows.pending", 1}},
    [GPU_REMAP_FAILED] = {"row_remap_failed", "1 if a row remap has failed", FLAG,
        .dcgm = {DEV "ROW_REMAP_FAILURE", 1}, .dcgm_renamed = {DEV "ROW_REMAP_FAILED", 1},
        .smi = {"remapped_rows.failure", 1}},

    [GPU_PCIE_GENERATION] = {"pcie_generation", "PCIe generation now", .min = 1, .max = 16,
        .dcgm = {DEV "PCIE_LINK_GEN", 1}, .smi = {"pcie.link.gen.gpucurrent", 1, "pcie.link.gen.current"}},
    [GPU_PCIE_MAX_GENERATION] = {"pcie_max_generation", "Highest PCIe generation possible", .min = 1, .max = 16,
        .dcgm = {DEV "PCIE_MAX_LINK_GEN", 1}, .smi = {"pcie.link.gen.max", 1}},
    [GPU_PCIE_WIDTH] = {"pcie_width", "PCIe lanes now", .min = 1, .max = 32,
        .dcgm = {DEV "PCIE_LINK_WIDTH", 1}, .smi = {"pcie.link.width.current", 1}},
    [GPU_PCIE_MAX_WIDTH] = {"pcie_max_width", "Most PCIe lanes possible", .min = 1, .max = 32,
        .dcgm = {DEV "PCIE_MAX_LINK_WIDTH", 1}, .smi = {"pcie.link.width.max", 1}},
    [GPU_PCIE_REPLAYS] = {"pcie_replays", "PCIe packets sent again", EVENTS,
        .dcgm = {DEV "PCIE_REPLAY_COUNTER", 1, "dcgm_pcie_replay_counter"},
        .dcgm_renamed = {DEV "PCIE_REPLAY_TOTAL", 1}},
    [GPU_PCIE_TX] = {"pcie_tx_bytes_per_second", "Data sent over PCIe", RATE,
        .dcgm = {PROF "PCIE_TX_BYTES", 1, "dcgm_fi_prof_pcie_tx_bytes"}},
    [GPU_PCIE_RX] = {"pcie_rx_bytes_per_second", "Data received over PCIe", RATE,
        .dcgm = {PROF "PCIE_RX_BYTES", 1, "dcgm_fi_prof_pcie_rx_bytes"}},
    [GPU_PCIE_TX_SAMPLED] = {"pcie_tx_sampled_bytes_per_second", "Data sent over PCIe, on any GPU", RATE,
        .dcgm = {DEV "PCIE_TX_THROUGHPUT", 1024, "dcgm_pcie_tx_throughput"}},
    [GPU_PCIE_RX_SAMPLED] = {"pcie_rx_sampled_bytes_per_second", "Data received over PCIe, on any GPU", RATE,
        .dcgm = {DEV "PCIE_RX_THROUGHPUT", 1024, "dcgm_pcie_rx_throughput"}},

    [GPU_NVLINKS_ACTIVE] = {"nvlinks_active", "NVLinks that are up", .max = 256},
    [GPU_NVLINKS_INACTIVE] = {"nvlinks_inactive", "NVLinks that are down or not connected", .max = 256},
    [GPU_NVLINK_THROUGHPUT] = {"nvlink_bytes_per_second", "Data moved over NVLink; a rate, whatever its type", RATE,
        .counter = true, .dcgm = {DEV "NVLINK_BANDWIDTH_TOTAL", 1024e3, "dcgm_nvlink_bandwidth_total"},
        .dcgm_renamed = {DEV "NVLINK_THROUGHPUT_BYTES_PER_SECOND", 1}},
    [GPU_NVLINK_TX] = {"nvlink_tx_bytes_per_second", "Data sent over NVLink", RATE,
        .dcgm = {PROF "NVLINK_TX_BYTES", 1}},
    [GPU_NVLINK_RX] = {"nvlink_rx_bytes_per_second", "Data received over NVLink", RATE,
        .dcgm = {PROF "NVLINK_RX_BYTES", 1}},
    [GPU_NVLINK_FLIT_ERRORS] = {"nvlink_flit_errors", "NVLink flow-control CRC errors", EVENTS,
        .dcgm = {DEV "NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", 1, "dcgm_nvlink_flit_crc_error_count_total"},
        .dcgm_renamed = {DEV "NVLINK_CRC_FLIT_ERROR_TOTAL", 1}},
    [GPU_NVLINK_DATA_ERRORS] = {"nvlink_data_errors", "NVLink data CRC errors", EVENTS,
        .dcgm = {DEV "NVLINK_CRC_DATA_ERROR_COUNT_TOTAL", 1, "dcgm_nvlink_data_crc_error_count_total"},
        .dcgm_renamed = {DEV "NVLINK_CRC_DATA_ERROR_TOTAL", 1}},
    [GPU_NVLINK_REPLAYS] = {"nvlink_replays", "NVLink packets sent again", EVENTS,
        .dcgm = {DEV "NVLINK_REPLAY_ERROR_COUNT_TOTAL", 1, "dcgm_nvlink_replay_error_count_total"},
        .dcgm_renamed = {DEV "NVLINK_REPLAY_ERROR_TOTAL", 1}},
    [GPU_NVLINK_RECOVERIES] = {"nvlink_recoveries", "NVLink recoveries", EVENTS,
        .dcgm = {DEV "NVLINK_RECOVERY_ERROR_COUNT_TOTAL", 1, "dcgm_nvlink_recovery_error_count_total"},
        .dcgm_renamed = {DEV "NVLINK_RECOVERY_ERROR_TOTAL", 1}},
    [GPU_NVLINK_RECOVERIES_SUCCEEDED] = {"nvlink_recoveries_succeeded", "Times that a Blackwell link came back", EVENTS,
        .dcgm = {DEV "NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS", 1},
        .dcgm_renamed = {DEV "NVLINK_RECOVERY_SUCCESSFUL_TOTAL", 1}},
    [GPU_NVLINK_RECOVERIES_FAILED] = {"nvlink_recoveries_failed", "Times that a Blackwell link stayed down", EVENTS,
        .dcgm = {DEV "NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS", 1},
        .dcgm_renamed = {DEV "NVLINK_RECOVERY_FAILED_TOTAL", 1}},
    [GPU_NVLINK_RECOVERY_EVENTS] = {"nvlink_recovery_events", "Times that a Blackwell link had to recover", EVENTS,
        .dcgm = {DEV "NVLINK_COUNT_LINK_RECOVERY_EVENTS", 1},
        .dcgm_renamed = {DEV "NVLINK_RECOVERY_EVENT_TOTAL", 1}},

    [GPU_ENGINE_ACTIVITY] = {"engine_activity", "Time with the graphics or compute engine active", RATIO,
        .per_slice = true, .dcgm = {PROF "GR_ENGINE_ACTIVE", 1, "dcgm_fi_prof_gr_engine_active"},
        .dcgm_renamed = {PROF "GR_ENGINE_UTIL_RATIO", 1}},
    [GPU_SM_ACTIVITY] = {"sm_activity", "Cycles in which an SM has work", RATIO, .per_slice = true,
        .dcgm = {PROF "SM_ACTIVE", 1, "dcgm_fi_prof_sm_active"}, .dcgm_renamed = {PROF "SM_UTIL_RATIO", 1}},
    [GPU_SM_OCCUPANCY] = {"sm_occupancy", "Warps resident on an SM, of the most possible", RATIO, .per_slice = true,
        .dcgm = {PROF "SM_OCCUPANCY", 1, "dcgm_fi_prof_sm_occupancy"},
        .dcgm_renamed = {PROF "SM_OCCUPANCY_RATIO", 1}},
    [GPU_TENSOR_ACTIVITY] = {"tensor_activity", "Cycles with the tensor cores active", RATIO, .per_slice = true,
        .dcgm = {PROF "PIPE_TENSOR_ACTIVE", 1, "dcgm_fi_prof_pipe_tensor_active"},
        .dcgm_renamed = {PROF "TENSOR_UTIL_RATIO", 1}},
    [GPU_DRAM_ACTIVITY] = {"dram_activity", "Cycles with the memory interface active", RATIO, .per_slice = true,
        .dcgm = {PROF "DRAM_ACTIVE", 1, "dcgm_fi_prof_dram_active"}, .dcgm_renamed = {PROF "DRAM_UTIL_RATIO", 1}},
    [GPU_FP64_ACTIVITY] = {"fp64_activity", "Cycles with the FP64 pipe active", RATIO, .per_slice = true,
        .dcgm = {PROF "PIPE_FP64_ACTIVE", 1}, .dcgm_renamed = {PROF "FP64_UTIL_RATIO", 1}},
    [GPU_FP32_ACTIVITY] = {"fp32_activity", "Cycles with the FP32 pipe active", RATIO, .per_slice = true,
        .dcgm = {PROF "PIPE_FP32_ACTIVE", 1}, .dcgm_renamed = {PROF "FP32_UTIL_RATIO", 1}},
    [GPU_FP16_ACTIVITY] = {"fp16_activity", "Cycles with the FP16 pipe active", RATIO, .per_slice = true,
        .dcgm = {PROF "PIPE_FP16_ACTIVE", 1}, .dcgm_renamed = {PROF "FP16_UTIL_RATIO", 1}},
    [GPU_VGPU_LICENSED] = {"vgpu_licensed", "1 if a vGPU has its licence", FLAG,
        .dcgm = {DEV "VGPU_LICENSE_STATUS", 1}},
    [GPU_ECC_ENABLED] = {"ecc_enabled", "1 if ECC is on", FLAG,
        .dcgm = {DEV "ECC_CURRENT", 1}, .smi = {"ecc.mode.current", 1}},

    [GPU_THERMAL_THROTTLE] = {"thermal_throttle", "Part of the time in which it is slowed by heat", RATIO},
    [GPU_RETIRED_PAGES] = {"retired_pages", "Pages retired for any error", EVENTS},
    [GPU_PCIE_ERRORS] = {"pcie_errors", "Uncorrected errors of the PCIe interface", EVENTS},
    [GPU_XGMI_ERRORS] = {"xgmi_errors", "Uncorrected errors of the XGMI links", EVENTS},
    [GPU_RESETS] = {"resets", "Times that the driver has had to reset it", EVENTS},
    [GPU_REPORTED_HEALTHY] = {"reported_healthy", "1 if its exporter calls it healthy", FLAG},
};
/* clang-format on */

const char *gpu_field_own_metric(arena *a, gpu_field field) {
    return arena_format(a, "gpusight_gpu_%s%s", gpu_fields[field].name,
                        gpu_fields[field].counter ? "_total" : "");
}

void gpu_set(gpu_values *values, gpu_field field, double value) {
    bool possible = value >= gpu_fields[field].min && value <= gpu_fields[field].max; /* false for NaN too */
    if (possible && !values->place[field])
        values->place[field] = ++values->count;
    if (possible)
        values->value[values->place[field] - 1] = value;
    values->known = possible ? values->known | GPU_FIELD_BIT(field) : values->known & ~GPU_FIELD_BIT(field);
}

void gpu_set_maybe(gpu_values *values, gpu_field field, maybe value) {
    gpu_set(values, field, value.known ? value.value : NAN);
}

void gpu_fill(gpu_values *values, const gpu_values *other, field_mask mask) {
    field_mask taken = other->known & ~values->known & mask;

    for (gpu_field field; (field = gpu_take_field(&taken)) < GPU_FIELD_COUNT;)
        gpu_set_maybe(values, field, gpu_get(other, field));
}

field_mask gpu_card_fields(void) {
    field_mask mask = 0;
    for (gpu_field field = 0; field < GPU_FIELD_COUNT; field++)
        mask |= gpu_fields[field].per_slice ? 0 : GPU_FIELD_BIT(field);
    return mask;
}

maybe gpu_activity(const gpu_values *values) {
    maybe compute = gpu_get(values, GPU_UTILIZATION);
    double video =
        fmax(gpu_get(values, GPU_ENCODER_UTILIZATION).value, gpu_get(values, GPU_DECODER_UTILIZATION).value);
    /* Quiet video engines say nothing about compute. */
    return compute.known || video >= BUSY_UTILIZATION ? known(fmax(compute.value, video)) : UNKNOWN;
}
