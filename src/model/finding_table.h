/* Every kind of finding, and every symptom that a rule can report. */
#pragma once

/* clang-format off */

/* A constant, a name, and members of finding_kind_info (model/finding.h). Add a row at the end: its place is
 * part of the label by which a pair of hubs know one alert. */
#define FINDING_KINDS(KIND) \
    KIND(FINDING_XID,             "xid",             .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_ECC,             "ecc",             .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_ROW_REMAP,       "row_remap",       .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_THERMAL,         "thermal",         .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_POWER_BRAKE,     "power_brake",     .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_PCIE,            "pcie",            .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_NVLINK,          "nvlink",          .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_XGMI,            "xgmi",            .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_RESET,           "reset",           .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_UNHEALTHY,       "unhealthy",       .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_FABRIC,          "fabric",          .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_GPU_MISSING,     "gpu_missing",     .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_NODE_DOWN,       "node_down",       .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_MONITOR,         "monitor",         .shown_to = AUDIENCE_PRIVATE) \
    KIND(FINDING_REPEAT_OFFENDER, "repeat_offender", .shown_to = AUDIENCE_EVERYONE) \
    KIND(FINDING_DRIFT,           "drift",           .shown_to = AUDIENCE_EVERYONE) \
    KIND(FINDING_IDLE,            "idle",            .shown_to = AUDIENCE_WORK, .is_waste = true) \
    KIND(FINDING_UNUSED_GPUS,     "unused_gpus",     .shown_to = AUDIENCE_WORK, .is_waste = true) \
    KIND(FINDING_STRAGGLER,       "straggler",       .shown_to = AUDIENCE_WORK, .is_waste = true) \
    KIND(FINDING_HUNG,            "hung",            .shown_to = AUDIENCE_WORK, .is_waste = true) \
    KIND(FINDING_OVERSIZED,       "oversized",       .shown_to = AUDIENCE_WORK, .is_waste = true) \
    KIND(FINDING_UNDERUSED,       "underused",       .shown_to = AUDIENCE_WORK, .is_waste = true) \
    KIND(FINDING_STARVED,         "starved",         .shown_to = AUDIENCE_WORK, .is_waste = true) \
    KIND(FINDING_MEMORY_GROWTH,   "memory_growth",   .shown_to = AUDIENCE_WORK, .is_waste = true) \
    KIND(FINDING_STRAY_PROCESS,   "stray_process",   .shown_to = AUDIENCE_WORK, .is_waste = true) \
    KIND(FINDING_OVER_BUDGET,     "over_budget",     .shown_to = AUDIENCE_GROUP, .is_waste = true) \
    KIND(FINDING_MISMATCH,        "mismatch",        .shown_to = AUDIENCE_EVERYONE, .is_of_knowledge = true) \
    KIND(FINDING_RECOVERY,        "recovery",        .shown_to = AUDIENCE_EVERYONE, .is_machine_fault = true) \
    KIND(FINDING_UNWATCHED,       "unwatched",       .shown_to = AUDIENCE_EVERYONE, .is_of_knowledge = true) \
    KIND(FINDING_SLOW_GPU,        "slow_gpu",        .shown_to = AUDIENCE_EVERYONE) \
    KIND(FINDING_SATURATED,       "saturated",       .shown_to = AUDIENCE_WORK, .is_waste = true) \
    KIND(FINDING_SPARE_REPLICAS,  "spare_replicas",  .shown_to = AUDIENCE_WORK, .is_waste = true)

#define RESET_THE_GPU "Drain the node and reset the GPU."
#define RESEAT_THE_GPU "Drain the node and reseat the GPU or its riser."
#define RESET_IT_LATER "Reset the GPU when the node is next empty."
#define RESEAT_IT_LATER "Reseat the GPU or its riser when the node is next empty."
#define WATCH_THE_NVLINKS \
    "Check `nvidia-smi nvlink -e` and Fabric Manager's log, and reset the GPU if the errors go on."
#define CHECK_THE_COOLING "Check the node's fans, airflow and inlet temperature."
#define CHECK_THE_NVLINKS \
    "Drain the node, check `nvidia-smi nvlink -e` and Fabric Manager's log, and reset the GPU."
#define SLOW_PORT "has a slow port: {port} runs at {rate_bytes_per_second|gigabits} Gb/s, "
#define USUAL_SPEED "{expected_bytes_per_second|gigabits} Gb/s"
#define CHECK_THE_CABLE "Reseat or replace its cable, and check its switch port."
#define TEST_THE_NODE \
    "Drain it and test it; `gpusight evidence` writes the vendor's ticket, and `gpusight repaired` clears " \
    "its record."
#define AMONG_ITS_PEERS "where {nodes_usual} of the {nodes} node{nodes|plural} with its GPUs have {usual}"
#define GIVEN_OUT "has {gpus_given|share} GPU{gpus_given|plural} allocated according to "
#define READ_AND_LISTED "has {gpus_read} GPU{gpus_read|plural}, of which "
#define FIND_THE_STRAY \
    "List the processes on its node with nvidia-smi or amd-smi, and ask the owner to go through the " \
    "scheduler."
#define MEND_THE_READER \
    "Check its agent, exporter or SSH login, and its driver; `gpusight sources` has the cause. Until then no " \
    "fault there is seen."
#define TEST_THE_GPU \
    "Check its cooling and power limit, and test it beside another when the node is next empty; " \
    "`gpusight repaired` clears its record."
#define LOOKS_HUNG "has looked hung, at full utilization and {power_watts} W a GPU with no memory traffic "
#define RESTART_THE_HUNG "Look in its log for a stuck collective, and restart it from its last checkpoint."
#define ASK_THE_SUSPECT \
    "Read the log of its ranks on {node} first, and restart it from its last checkpoint. Being a suspect " \
    "is no reason to drain a node."
#define HAS_A_QUEUE \
    "has had a queue ({requests_waiting} request{requests_waiting|plural} on {replicas_queueing} " \
    "replica{replicas_queueing|plural})"
#define GIVE_IT_ROOM "Add a replica, or give its KV cache more memory, or limit how long a request may be."
#define SPARE_HOURS \
    "{spare_replica_hours_per_day|share} replica-hour{spare_replica_hours_per_day|plural} a day"
#define ON_SOME_GPUS "on {gpus_affected} of its {gpus} GPU{gpus|plural}"
#define MATCH_ITS_PEERS "Configure it like the other nodes, or exempt it with drift.node."

/* A constant, the name under which it is stored, and members of symptom_info (model/symptom.h).
 * {name} stands for the rule's evidence or detail of that name, and {name|form} spells it in a form from
 * words/symptom_words.c. Stored findings have only the facts of their time, so keep the names that a row uses.
 * An action on waste speaks to the job's owner, who reads it too.
 * Advice to drain or reboot the node goes with TAKES_OUT_NODE. Scripts drain on a remedy, so it asks for no more
 * than the advice does. An Xid's or an SXid's own table overrides its row's. */
#define SYMPTOMS(SYMPTOM) \
    SYMPTOM(SYMPTOM_UNRECORDED, "unrecorded", \
        .remedy = REMEDY_WATCH, \
        .phrase = "had a fault", \
        .action = "Ask an admin.") \
    SYMPTOM(SYMPTOM_XID, "xid", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_BY_SEVERITY, \
        .phrase = "had Xid {xid} ({xid|xid_meaning}; {xid|xid_cause})", \
        .action = "{xid|xid_action}") \
    SYMPTOM(SYMPTOM_ECC_UNCORRECTED, "ecc_uncorrected", \
        .remedy = REMEDY_RESET_GPU, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "has {uncorrected_errors} uncorrected memory error{uncorrected_errors|plural}", \
        .action = RESET_THE_GPU) \
    SYMPTOM(SYMPTOM_ECC_RETIRE_PENDING, "ecc_retire_pending", \
        .remedy = REMEDY_RESET_GPU, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "has bad memory pages that wait to be retired", \
        .action = RESET_IT_LATER) \
    SYMPTOM(SYMPTOM_ECC_FAILING, "ecc_failing", \
        .remedy = REMEDY_REPLACE, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "has failing memory: {corrected_errors} corrected error{corrected_errors|plural} and " \
                  "{retired_pages} retired page{retired_pages|plural}", \
        .action = "Ask the vendor to test or replace it.") \
    SYMPTOM(SYMPTOM_ECC_DEFERRED, "ecc_deferred", \
        .remedy = REMEDY_RESET_GPU, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "has {deferred_errors} deferred memory error{deferred_errors|plural}, which could not " \
                  "be corrected", \
        .action = "Reset the GPU once its jobs end. If more come, ask the vendor to test or replace it.") \
    SYMPTOM(SYMPTOM_REMAP_FAILED, "remap_failed", \
        .remedy = REMEDY_REPLACE, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "failed to remap a bad memory row", \
        .action = "Drain the node and have the vendor replace the GPU.") \
    SYMPTOM(SYMPTOM_REMAP_PENDING, "remap_pending", \
        .remedy = REMEDY_RESET_GPU, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "has a memory row remap that waits for a reset", \
        .action = RESET_IT_LATER) \
    SYMPTOM(SYMPTOM_HOT, "hot", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "is too hot to run at full speed, at {temperature_celsius} °C", \
        .action = CHECK_THE_COOLING) \
    SYMPTOM(SYMPTOM_HOT_UNMEASURED, "hot_unmeasured", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "is too hot to run at full speed", \
        .action = CHECK_THE_COOLING) \
    SYMPTOM(SYMPTOM_POWER_BRAKE, "power_brake", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "is held back by the power brake", \
        .action = "Check the node's power supplies and cables.") \
    SYMPTOM(SYMPTOM_UNNAMED_SLOWDOWN, "unnamed_slowdown", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "is slowed down by its hardware, which gives no reason", \
        .action = "See `nvidia-smi -q -d PERFORMANCE,POWER` and the node's event log.") \
    SYMPTOM(SYMPTOM_PCIE_ERRORS, "pcie_errors", \
        .remedy = REMEDY_DRAIN, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "has {errors} uncorrected PCIe error{errors|plural}", \
        .action = RESEAT_THE_GPU) \
    SYMPTOM(SYMPTOM_PCIE_REPLAYS, "pcie_replays", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "replays {replays_a_minute} PCIe packet{replays_a_minute|plural} a minute", \
        .action = RESEAT_IT_LATER) \
    SYMPTOM(SYMPTOM_PCIE_NARROW, "pcie_narrow", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "has a PCIe link of x{width} in place of x{expected_width}", \
        .action = RESEAT_IT_LATER) \
    SYMPTOM(SYMPTOM_NVLINKS_DOWN, "nvlinks_down", \
        .remedy = REMEDY_RESET_GPU, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "has only {links_up} of its {links_before} NVLink{links_before|plural} up", \
        .action = CHECK_THE_NVLINKS) \
    SYMPTOM(SYMPTOM_NVLINK_UNRECOVERED, "nvlink_unrecovered", \
        .remedy = REMEDY_RESET_GPU, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "has an NVLink that failed to recover", \
        .action = CHECK_THE_NVLINKS) \
    SYMPTOM(SYMPTOM_NVLINK_ERRORS, "nvlink_errors", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "has new NVLink replay or recovery errors", \
        .action = WATCH_THE_NVLINKS) \
    SYMPTOM(SYMPTOM_NVLINK_CRC_ERRORS, "nvlink_crc_errors", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "has {crc_errors_a_second} NVLink CRC error{crc_errors_a_second|plural} a second", \
        .action = WATCH_THE_NVLINKS) \
    SYMPTOM(SYMPTOM_XGMI_ERRORS, "xgmi_errors", \
        .remedy = REMEDY_REBOOT, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "has {errors} uncorrected XGMI error{errors|plural}", \
        .action = "Drain the node, see `amd-smi xgmi` and the kernel log, and reboot it.") \
    SYMPTOM(SYMPTOM_RESET, "reset", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "was reset by its driver, which ends the work on it", \
        .action = "See amdgpu's lines in the kernel log. A program that hangs can cause this; if it " \
                  "repeats with other jobs, contact the vendor.") \
    SYMPTOM(SYMPTOM_CALLED_UNHEALTHY, "called_unhealthy", \
        .remedy = REMEDY_DRAIN, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "is called unhealthy by its exporter", \
        .action = "Drain the node, and see the exporter's log and `amd-smi metric --ecc`.") \
    SYMPTOM(SYMPTOM_PORT_FLAPS, "port_flaps", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "has a port that flaps: {port} went down {drops} time{drops|plural}", \
        .action = "Check its cable and its switch port.") \
    SYMPTOM(SYMPTOM_PORT_DOWN, "port_down", \
        .remedy = REMEDY_DRAIN, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "has a port that is down: {port}", \
        .action = "Drain the node, and check the cable and its switch port.") \
    SYMPTOM(SYMPTOM_NEEDS_RESET, "needs_reset", \
        .remedy = REMEDY_RESET_GPU, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "needs a reset, says its driver", \
        .action = RESET_THE_GPU) \
    SYMPTOM(SYMPTOM_NEEDS_REBOOT, "needs_reboot", \
        .remedy = REMEDY_REBOOT, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "needs its node rebooted, says its driver", \
        .action = "Drain and reboot the node; contact the vendor if it repeats.") \
    SYMPTOM(SYMPTOM_NEEDS_PEERS_DRAINED, "needs_peers_drained", \
        .remedy = REMEDY_RESTART_JOB, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "needs its peer-to-peer traffic stopped, says its driver", \
        .action = "Stop the jobs that use it with other GPUs, then see what `nvidia-smi " \
                  "--query-gpu=gpu_recovery_action` asks for next.") \
    SYMPTOM(SYMPTOM_NEEDS_DRAIN_AND_RESET, "needs_drain_and_reset", \
        .remedy = REMEDY_RESET_GPU, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "should be drained and reset, says its driver", \
        .action = "Let its work end or reach a checkpoint, start no more on it, and reset it.") \
    SYMPTOM(SYMPTOM_NEEDS_IMEX_RECOVERY, "needs_imex_recovery", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "needs its IMEX domain recovered, says its driver", \
        .action = "See nvidia-imex's log on each node of the domain.") \
    SYMPTOM(SYMPTOM_NEEDS_OTHER_RECOVERY, "needs_other_recovery", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "needs a recovery that gpusight does not know, says its driver", \
        .action = "Do what `nvidia-smi --query-gpu=gpu_recovery_action` names.") \
    SYMPTOM(SYMPTOM_SRAM_WORN, "sram_worn", \
        .remedy = REMEDY_REPLACE, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "has had more uncorrected SRAM errors than NVIDIA allows", \
        .action = "Drain the node and ask the vendor to test or replace the GPU.") \
    SYMPTOM(SYMPTOM_MEMORY_UNREPAIRABLE, "memory_unrepairable", \
        .remedy = REMEDY_REPLACE, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "has a memory fault that cannot be repaired", \
        .action = "Drain the node and have the vendor replace the GPU.") \
    SYMPTOM(SYMPTOM_REPAIR_PENDING, "repair_pending", \
        .remedy = REMEDY_RESET_GPU, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "has a spare memory channel or TPC that waits to be put in use", \
        .action = "Reset the GPU or reboot when the node is next empty.") \
    SYMPTOM(SYMPTOM_FABRIC_NOT_UP, "fabric_not_up", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NODE, \
        .is_of_every_gpu = true, \
        .phrase = "has an NVLink fabric that has not come up " ON_SOME_GPUS ", so " \
                  "CUDA cannot start there", \
        .action = "See that nvidia-fabricmanager runs and has the driver's version, and read its log. " \
                  "With FABRIC_MODE=1 this is normal until a partition is activated: run gpusight's " \
                  "agent, which sees the mode, or exempt the node with fabric.node.") \
    SYMPTOM(SYMPTOM_FABRIC_FAILED, "fabric_failed", \
        .remedy = REMEDY_RESET_GPU, \
        .takes_out = TAKES_OUT_NODE, \
        .is_of_every_gpu = true, \
        .phrase = "has an NVLink fabric that failed to come up " ON_SOME_GPUS, \
        .action = "Drain the node, read the status under Fabric in `nvidia-smi -q` and Fabric Manager's" \
                  " log, then reset the GPUs and restart Fabric Manager.") \
    SYMPTOM(SYMPTOM_FABRIC_UNWELL, "fabric_unwell", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "has an NVLink fabric that reports {trouble} " ON_SOME_GPUS, \
        .action = "See Fabric in `nvidia-smi -q`, and the logs of Fabric Manager and of the NVLink " \
                  "switches.") \
    SYMPTOM(SYMPTOM_FATAL_SXID, "fatal_sxid", \
        .remedy = REMEDY_REBOOT, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "had a fatal NVSwitch error, SXid {sxid} ({meaning})", \
        .action = "Drain and reboot the node; contact the vendor if it repeats.") \
    SYMPTOM(SYMPTOM_NONFATAL_SXID, "nonfatal_sxid", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "had an NVSwitch error, SXid {sxid} ({meaning})", \
        .action = "{remedy}") \
    SYMPTOM(SYMPTOM_PORT_ERRORS, "port_errors", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = "has a port with rising errors: {counter} of {port} rose by {errors}", \
        .action = CHECK_THE_CABLE) \
    SYMPTOM(SYMPTOM_PORT_ERRORS_FULL, "port_errors_full", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = "has a port with errors: {counter} of {port} rose by {errors}, and can count no higher", \
        .action = CHECK_THE_CABLE " Then reset the port's counters.") \
    SYMPTOM(SYMPTOM_PORT_LOSES_PACKETS, "port_loses_packets", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = "has a port that loses packets: {counter} of {port} rose by {errors}", \
        .action = "Congestion or another node can cause this too. See whether other nodes have it " \
                  "before you drain this one.") \
    SYMPTOM(SYMPTOM_PORT_SLOWED, "port_slowed", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = SLOW_PORT "down from " USUAL_SPEED, \
        .action = CHECK_THE_CABLE " If the change was meant, say `gpusight repaired`.") \
    SYMPTOM(SYMPTOM_PORT_SLOW, "port_slow", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = SLOW_PORT "and faster on {peers} similar node{peers|plural}, usually at " USUAL_SPEED, \
        .action = CHECK_THE_CABLE) \
    SYMPTOM(SYMPTOM_PORT_SLOW_ON_NODE, "port_slow_on_node", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = SLOW_PORT "and the {peers} like it at " USUAL_SPEED " or more", \
        .action = "It may be a storage or management port, and slower by design. If not, check its " \
                  "cable and its switch port.") \
    SYMPTOM(SYMPTOM_EFA_DEAD, "efa_dead", \
        .remedy = REMEDY_REBOOT, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "has an EFA device that stopped answering its driver: {port}", \
        .action = "Drain and reboot the node; replace the instance if it repeats.") \
    SYMPTOM(SYMPTOM_OFF_THE_BUS, "off_the_bus", \
        .remedy = REMEDY_REBOOT, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "fell off the bus", \
        .action = "Drain and reboot the node; contact the vendor if it repeats.") \
    SYMPTOM(SYMPTOM_GPU_GONE, "gpu_gone", \
        .remedy = REMEDY_REBOOT, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "went missing", \
        .action = "Drain and reboot the node; contact the vendor if it repeats.") \
    SYMPTOM(SYMPTOM_GPU_UNREPORTED, "gpu_unreported", \
        .remedy = REMEDY_DRAIN, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "is no longer reported, though its pod goes on", \
        .action = "Drain the node and look in the kernel log for {has_amd|trace_of_loss}.") \
    SYMPTOM(SYMPTOM_GPUS_NOT_OFFERED, "gpus_not_offered", \
        .remedy = REMEDY_DRAIN, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "offers only {gpus} of its {expected} GPU{expected|plural}", \
        .action = "Drain the node, and see the device plugin's log and the kernel log.") \
    SYMPTOM(SYMPTOM_GPUS_NOT_SEEN, "gpus_not_seen", \
        .remedy = REMEDY_DRAIN, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "shows only {gpus} of its {expected} GPU{expected|plural}{missing|aside}", \
        .action = "Drain the node and look in the kernel log for {has_amd|trace_of_loss}. If the GPU was " \
                  "taken out on purpose, say `gpusight repaired`.") \
    SYMPTOM(SYMPTOM_DOWN_BY_SCHEDULER, "down_by_scheduler", \
        .remedy = REMEDY_DRAIN, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "is down, says its scheduler", \
        .for_admins = " ({reason})", \
        .action = "Check that it is on and reachable, and its scheduler's daemon. Keep it drained until " \
                  "you know why.") \
    SYMPTOM(SYMPTOM_NODE_SILENT, "node_silent", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "does not answer", \
        .action = "Check that it is on and reachable; `gpusight sources` has the cause.") \
    SYMPTOM(SYMPTOM_ALL_UNREAD, "all_unread", \
        .remedy = REMEDY_CHECK_MONITOR, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = "is up, but its GPUs are not read", \
        .action = MEND_THE_READER) \
    SYMPTOM(SYMPTOM_SOME_UNREAD, "some_unread", \
        .remedy = REMEDY_CHECK_MONITOR, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = "is up, but nothing is read of {gpus_unread} of its {gpus} GPU{gpus|plural}", \
        .action = MEND_THE_READER) \
    SYMPTOM(SYMPTOM_NEVER_READ, "never_read", \
        .remedy = REMEDY_CHECK_MONITOR, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = "only the scheduler reports {gpus} GPU{gpus|plural} on {nodes} node{nodes|plural}, so no " \
                  "fault there is seen: {names}", \
        .action = "Run `gpusight agent` or an exporter there, or name the nodes in --hosts. If the " \
                  "scheduler's word is enough, exempt them with unwatched.node.") \
    SYMPTOM(SYMPTOM_HUB_TROUBLE, "hub_trouble", \
        .remedy = REMEDY_CHECK_MONITOR, \
        .phrase = "{trouble}", \
        .action = "{remedy}") \
    SYMPTOM(SYMPTOM_KEEPS_FAILING, "keeps_failing", \
        .remedy = REMEDY_DRAIN, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "keeps failing: it has had {faults} separate fault{faults|plural} in 30 days", \
        .action = TEST_THE_NODE) \
    SYMPTOM(SYMPTOM_KEEPS_KILLING, "keeps_killing", \
        .remedy = REMEDY_DRAIN, \
        .takes_out = TAKES_OUT_NODE, \
        .phrase = "keeps killing jobs: {jobs_failed} of {jobs} failed on it, from {users} " \
                  "user{users|plural} whose jobs fail {share_elsewhere|percent} of the time elsewhere", \
        .action = TEST_THE_NODE) \
    SYMPTOM(SYMPTOM_SLOW_CLOCK, "slow_clock", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "has run at {share_of_peers|percent} of its peers' clock in the jobs of {people|people}", \
        .action = TEST_THE_GPU) \
    SYMPTOM(SYMPTOM_SLOW_WORK, "slow_work", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_GPU, \
        .phrase = "has been the slow one in the jobs of {people|people}, at {share_of_peers|percent} of " \
                  "its peers", \
        .action = TEST_THE_GPU) \
    SYMPTOM(SYMPTOM_OTHER_DRIVER, "other_driver", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = "has driver {own}, " AMONG_ITS_PEERS, \
        .action = MATCH_ITS_PEERS) \
    SYMPTOM(SYMPTOM_OTHER_VBIOS, "other_vbios", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = "has VBIOS {own}, " AMONG_ITS_PEERS, \
        .action = MATCH_ITS_PEERS) \
    SYMPTOM(SYMPTOM_OTHER_POWER_LIMIT, "other_power_limit", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = "has a power limit of {own}, " AMONG_ITS_PEERS, \
        .action = MATCH_ITS_PEERS) \
    SYMPTOM(SYMPTOM_OTHER_ECC_MODE, "other_ecc_mode", \
        .remedy = REMEDY_WATCH, \
        .takes_out = TAKES_OUT_NOTHING, \
        .phrase = "has ECC {own}, " AMONG_ITS_PEERS, \
        .action = MATCH_ITS_PEERS) \
    SYMPTOM(SYMPTOM_SLURM_GAVE_MORE, "slurm_gave_more", \
        .remedy = REMEDY_CHECK_MONITOR, \
        .phrase = GIVEN_OUT "Slurm, but the jobs that we can see hold {gpus_found|share}", \
        .action = "If slurm.conf has PrivateData=jobs, others' jobs are hidden from the hub's user: " \
                  "run the hub as SlurmUser or, where there is a slurmdbd, make its user an operator " \
                  "with `sacctmgr modify user NAME set adminlevel=operator`. Otherwise compare " \
                  "`scontrol -d show node` with `scontrol -d show job`. Meanwhile the rest counts as " \
                  "held, by `unattributed` if nothing names its job.") \
    SYMPTOM(SYMPTOM_KUBERNETES_GAVE_MORE, "kubernetes_gave_more", \
        .remedy = REMEDY_CHECK_MONITOR, \
        .phrase = GIVEN_OUT "Kubernetes, but the workloads that we found hold {gpus_found|share}", \
        .action = "Look for a ResourceClaim that is allocated and has no running pod, or a pod that " \
                  "takes GPUs in a way that gpusight does not know; `kubectl describe node` lists the " \
                  "pods. Meanwhile the rest counts as held, by `unattributed` if nothing names its pod.") \
    SYMPTOM(SYMPTOM_SLURM_GAVE_LESS, "slurm_gave_less", \
        .remedy = REMEDY_CHECK_MONITOR, \
        .phrase = GIVEN_OUT "Slurm, but its jobs hold {gpus_found|share}", \
        .action = "Compare `scontrol -d show node` with `scontrol -d show job`: a job may be stuck " \
                  "completing or suspended, or Gres may have been changed under it. Check its jobs' " \
                  "bills.") \
    SYMPTOM(SYMPTOM_KUBERNETES_GAVE_LESS, "kubernetes_gave_less", \
        .remedy = REMEDY_CHECK_MONITOR, \
        .phrase = GIVEN_OUT "Kubernetes, but its workloads hold {gpus_found|share}", \
        .action = "Compare `kubectl describe node` with `gpusight jobs`: pods may share a GPU in a " \
                  "way that gpusight does not know. Check their bills.") \
    SYMPTOM(SYMPTOM_UNPLACED, "unplaced", \
        .remedy = REMEDY_CHECK_MONITOR, \
        .phrase = "has workloads that were given {gpus_found|share} GPU{gpus_found|plural}, and its " \
                  "{gpus} have no room for {gpus_unplaced|share} of that", \
        .action = "Nobody is billed for that part. Look for GPUs that are oversubscribed or were taken " \
                  "away, for MIG slices that have changed, and for an exporter that names workloads " \
                  "which have gone.") \
    SYMPTOM(SYMPTOM_SLURM_LISTS_FEWER, "slurm_lists_fewer", \
        .remedy = REMEDY_WATCH, \
        .phrase = READ_AND_LISTED "Slurm lists only {gpus_listed}", \
        .action = "Add the others to its Gres in slurm.conf and gres.conf, or exempt it with " \
                  "mismatch.node if they are kept out on purpose.") \
    SYMPTOM(SYMPTOM_KUBERNETES_LISTS_FEWER, "kubernetes_lists_fewer", \
        .remedy = REMEDY_WATCH, \
        .phrase = READ_AND_LISTED "Kubernetes lists only {gpus_listed}", \
        .action = "See the log of its device plugin or DRA driver, or exempt it with mismatch.node if " \
                  "the others are kept out on purpose.") \
    SYMPTOM(SYMPTOM_NOT_UNDERSTOOD, "not_understood", \
        .remedy = REMEDY_CHECK_MONITOR, \
        .phrase = "has something that gpusight does not understand, so none of its GPUs counts as free: " \
                  "{names}", \
        .action = "See what its scheduler means by that, and whether a newer gpusight knows it. Work " \
                  "that uses it may be missing from the ledger.") \
    SYMPTOM(SYMPTOM_IDLE, "idle", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has held {gpus_held} GPU{gpus_held|plural} idle", \
        .action = "Use its GPU{gpus_held|plural}, or release what it holds.") \
    SYMPTOM(SYMPTOM_GPUS_UNUSED, "gpus_unused", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has left {unused_gpus} of its {gpus} GPU{gpus|plural} unused{names|aside}", \
        .action = "Ask for {used_gpus} GPU{used_gpus|plural} next time, or check that its launcher " \
                  "starts a process on each.") \
    SYMPTOM(SYMPTOM_GPUS_ONLY_FILLED, "gpus_only_filled", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has left {unused_gpus} of its {gpus} GPU{gpus|plural} unused{names|aside}", \
        .action = "Its memory would not fit on the others: check that its launcher gives each GPU work.") \
    SYMPTOM(SYMPTOM_GPUS_LEFT_OUT, "gpus_left_out", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has left {unused_gpus} of its {gpus} GPU{gpus|plural} unused{names|aside}", \
        .action = "Check that its launcher started a rank there, and read that rank's log.") \
    SYMPTOM(SYMPTOM_STRAGGLER, "straggler", \
        .remedy = REMEDY_WATCH, \
        .phrase = "has waited on {node} GPU {index}, at {sm_clock_hertz|mhz} MHz beside its peers' " \
                  "{median_sm_clock_hertz|mhz},", \
        .action = "Check that GPU's cooling and power limit, or move the job off its node.") \
    SYMPTOM(SYMPTOM_HUNG, "hung", \
        .remedy = REMEDY_RESTART_JOB, \
        .phrase = LOOKS_HUNG "(there is no suspect)", \
        .action = RESTART_THE_HUNG) \
    SYMPTOM(SYMPTOM_HUNG_ON_SEVERAL, "hung_on_several", \
        .remedy = REMEDY_RESTART_JOB, \
        .phrase = LOOKS_HUNG "(there is no suspect, since several GPUs or nodes stand out)", \
        .action = RESTART_THE_HUNG) \
    SYMPTOM(SYMPTOM_HUNG_ON_IDLE_GPU, "hung_on_idle_gpu", \
        .remedy = REMEDY_RESTART_JOB, \
        .phrase = LOOKS_HUNG "(the suspect is {node}{index|gpu}, which is idle beside {gpus_spinning} " \
                  "spinning)", \
        .action = ASK_THE_SUSPECT) \
    SYMPTOM(SYMPTOM_HUNG_ON_IDLE_NODE, "hung_on_idle_node", \
        .remedy = REMEDY_RESTART_JOB, \
        .phrase = LOOKS_HUNG "(the suspect is {node}, whose GPUs are idle beside {gpus_spinning} spinning)", \
        .action = ASK_THE_SUSPECT) \
    SYMPTOM(SYMPTOM_HUNG_ON_FAULT, "hung_on_fault", \
        .remedy = REMEDY_RESTART_JOB, \
        .phrase = LOOKS_HUNG "(the suspect is {node}{index|gpu}, whose node has an open {fault} finding)", \
        .action = "Restart it from its last checkpoint, away from {node}. Finding {fault_id} says what " \
                  "that node needs.") \
    SYMPTOM(SYMPTOM_OVERSIZED, "oversized", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has needed only {peak_memory_bytes|gib_tenths} of {gpu_memory_bytes|gib} GiB and " \
                  "{utilization|percent} of its GPU", \
        .action = "Ask for a GPU or a MIG slice of {fitting_bytes|gib} GiB next time.") \
    SYMPTOM(SYMPTOM_OVERSIZED_GPUS, "oversized_gpus", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has needed only {peak_memory_bytes|gib_tenths} of {gpu_memory_bytes|gib} GiB and " \
                  "{utilization|percent} of its GPUs", \
        .action = "Ask for GPUs of {fitting_bytes|gib} GiB next time.") \
    SYMPTOM(SYMPTOM_UNDERUSED, "underused", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has shown {utilization|percent} utilization with only {sm_activity|percent} SM " \
                  "activity", \
        .action = "It has too little parallel work, or waits on other ranks: try a larger batch, and " \
                  "profile its collectives.") \
    SYMPTOM(SYMPTOM_STARVED, "starved", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has worked in bursts, pausing {stopped_part|percent} of the time with its CPUs " \
                  "full,", \
        .action = "It waits for input: give it more CPUs and loader workers, or prepare the data " \
                  "beforehand.") \
    SYMPTOM(SYMPTOM_STARVED_BY_STORAGE, "starved_by_storage", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has stalled on I/O, with its GPUs at {utilization|percent},", \
        .action = "It waits for storage, so more CPUs will not help: copy its data to a local disk, " \
                  "pack small files into large ones, or read further ahead.") \
    SYMPTOM(SYMPTOM_STARVED_BY_THREAD, "starved_by_thread", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has had one thread full, with its GPUs at {utilization|percent},", \
        .action = "One thread is its likely limit, so more CPUs alone will not help: load data in " \
                  "worker processes, or give the GPU more work for each call.") \
    SYMPTOM(SYMPTOM_MEMORY_GROWTH, "memory_growth", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "will fill its GPU's memory in about {left_seconds|duration}: it is at " \
                  "{memory_part|percent}, and has risen steadily", \
        .action = "Write a checkpoint now, and look for tensors that are kept from step to step.") \
    SYMPTOM(SYMPTOM_STRAY_PROCESS, "stray_process", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has had a process that its scheduler did not put there", \
        .action = "Stop it, and go through the scheduler.") \
    SYMPTOM(SYMPTOM_STRAY_USE, "stray_use", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has been in use, though its scheduler gave it to nobody", \
        .action = FIND_THE_STRAY) \
    SYMPTOM(SYMPTOM_STRAY_USE_ON_NODE, "stray_use_on_node", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has been in use on a node where more GPUs are in use than its scheduler gave out; " \
                  "nothing says whose each is, so the stray work may be on another of them", \
        .action = FIND_THE_STRAY) \
    SYMPTOM(SYMPTOM_OVER_BUDGET, "over_budget", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "group {group} has spent {spent|money} of its {budget|money} for {month}, and is on " \
                  "course for {forecast|money}", \
        .action = "See in its statement where the money goes; release what is idle, or raise its " \
                  "budget.") \
    SYMPTOM(SYMPTOM_NO_REQUESTS, "no_requests", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has held {gpus_held} GPU{gpus_held|plural} idle, with no request,", \
        .action = "Scale it to zero, or delete it if nobody uses it.") \
    SYMPTOM(SYMPTOM_GPUS_UNSERVED, "gpus_unserved", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has had no model on {unused_gpus} of its {gpus} GPU{gpus|plural}", \
        .action = "Check that each replica has started, and that it asks for no more GPUs than its server " \
                  "uses.") \
    SYMPTOM(SYMPTOM_CACHE_FULL, "cache_full", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = HAS_A_QUEUE ", with its KV cache at {kv_cache_usage|percent},", \
        .action = GIVE_IT_ROOM) \
    SYMPTOM(SYMPTOM_PREEMPTING, "preempting", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = HAS_A_QUEUE " and has preempted requests", \
        .action = GIVE_IT_ROOM) \
    SYMPTOM(SYMPTOM_QUEUE_LASTS, "queue_lasts", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = HAS_A_QUEUE, \
        .action = "Add a replica, or let each run more requests at once. Its server does not say how full " \
                  "its KV cache is, so which will help is not known.") \
    SYMPTOM(SYMPTOM_REPLICA_UNASKED, "replica_unasked", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "has sent no requests to {names}, and " HAS_A_QUEUE, \
        .action = "Before you add a replica, check that its load balancer knows of them all, that they are " \
                  "ready, and that clients do not stick to one.") \
    SYMPTOM(SYMPTOM_SIBLING_UNASKED, "sibling_unasked", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "serves the same model as {names}, which got no requests, and " HAS_A_QUEUE, \
        .action = "If they are replicas of one service, check its load balancer before you add another. " \
                  "With --kube, the hub knows which pods belong together.") \
    SYMPTOM(SYMPTOM_SPARE_REPLICAS, "spare_replicas", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "needs {is_bound|at_most}{replicas_needed} replica{replicas_needed|plural}, and has had " \
                  SPARE_HOURS " to spare", \
        .action = "Scale it down to {replicas_needed}, and keep one more if it must outlast a failure.") \
    SYMPTOM(SYMPTOM_SPARE_AT_TIMES, "spare_at_times", \
        .remedy = REMEDY_ASK_OWNER, \
        .phrase = "needs {is_bound|at_most}{replicas_needed} replica{replicas_needed|plural} in its " \
                  "busiest hour and {fewest_needed} in its quietest, and has had " SPARE_HOURS " to spare", \
        .action = "Scale it by its load or by the hour; `gpusight services` gives what each hour needs.")

/* clang-format on */
