"""The agent's DCGM series, dcgm-exporter's flags, and faults of the driver."""

import json
import re
import signal
import subprocess

import pytest

from support.base import (
    DATA,
    MIB,
    eventually,
    gpusight_agent,
    holds,
    let_time_pass,
    needs_data,
    processes_with,
    tool,
)
from support.hub import samples
from support.nvml import h100, mig_slice
from support.prometheus import Prometheus

DEV = "DCGM_FI_DEV_"


def once(driver, *flags, env=None):
    done = gpusight_agent("--once", "--no-host", "--node-name", "n1", *flags, env=driver.env | (env or {}))
    assert done.returncode == 0, done.stderr
    done.rows = list(samples(done.stdout))
    done.values = {name.removeprefix("DCGM_FI_"): value for name, _, value in done.rows}
    return done


def faults(agent):
    return [
        labels["cause"]
        for name, labels, _ in samples(agent.text("/metrics"))
        if name == "gpusight_agent_fault"
    ]


def test_values_have_dcgm_exporters_names_units_and_labels(driver):
    done = once(driver([h100(0, memory_mib=dict(total=81559, used=1000, reserved=479))]))
    holds(
        done.values,
        DEV_SM_CLOCK=1980,
        DEV_MEM_CLOCK=2619,
        DEV_GPU_TEMP=51,
        DEV_MEMORY_TEMP=58,
        DEV_POWER_USAGE=412.345,
        DEV_TOTAL_ENERGY_CONSUMPTION=123456789,
    )
    holds(
        done.values,
        DEV_GPU_UTIL=90,
        DEV_MEM_COPY_UTIL=45,
        DEV_ENC_UTIL=3,
        DEV_DEC_UTIL=4,
        DEV_FB_USED=1000,
        DEV_FB_FREE=80080,
        DEV_FB_RESERVED=479,
        DEV_XID_ERRORS=0,
    )
    holds(
        done.values,
        PROF_GR_ENGINE_ACTIVE=0.915,
        PROF_PIPE_TENSOR_ACTIVE=0.45,
        PROF_DRAM_ACTIVE=0.35,
        PROF_PCIE_TX_BYTES=100 * MIB,
        PROF_NVLINK_RX_BYTES=4 * MIB,
    )
    holds(
        done.values,
        DEV_ECC_SBE_VOL_TOTAL=2,
        DEV_POWER_VIOLATION=5e9,
        DEV_CLOCKS_EVENT_REASONS=4,
        DEV_POWER_MGMT_LIMIT=700,
        DEV_PCIE_LINK_WIDTH=16,
        gpusight_gpu_nvlinks_inactive=1,
    )
    assert "DEV_FAN_SPEED" not in done.values and "PROF_PIPE_FP64_ACTIVE" not in done.values
    assert done.rows[0][1] == dict(
        gpu="0",
        UUID=h100(0)["uuid"],
        pci_bus_id="00000000:18:00.0",
        device="nvidia0",
        modelName="NVIDIA H100 80GB HBM3",
        Hostname="n1",
        hostname="n1",
        DCGM_FI_DRIVER_VERSION="550.90.07",
    )
    linted = subprocess.run(
        [tool("promtool"), "check", "metrics"], input=done.stdout, capture_output=True, text=True
    )
    assert [line for line in linted.stderr.splitlines() if not line.startswith("DCGM_")] == []


def test_an_old_driver_is_read_through_its_unversioned_calls(driver):
    values = once(
        driver(
            [h100(0, compute=[dict(pid=4194000, mib=5), dict(pid=4194001, mib=7)], pcie_tx_kb=2)], old=True
        )
    ).values
    holds(
        values,
        DEV_FB_USED=479,
        DEV_GPU_UTIL=90,
        DEV_PCIE_TX_THROUGHPUT=2,
        gpusight_process_memory_used_bytes=7 * MIB,
    )
    assert not [name for name in values if name.startswith("PROF") or name == "DEV_FB_RESERVED"]


def test_a_long_list_of_processes_is_read_through_whichever_call_works(driver):
    gpus = driver([h100(0, compute=[dict(pid=4194000 + n) for n in range(100)])])
    gpus.change(only_v3=1)
    assert once(gpus).stdout.count("\ngpusight_process_info") == 100


@needs_data
@pytest.mark.parametrize("name", ["default-counters.csv", "1.x-compatibility-metrics.csv"])
def test_nvidias_counters_files_give_each_of_their_fields_with_its_type(driver, name):
    path = DATA / "nvidia/dcgm-exporter" / name
    wanted = {row for row in re.findall(r"^(\w+) *, *(gauge|counter)", path.read_text(), re.M)}
    gpus = driver([h100(0)])
    done = once(gpus, "-f", path)
    assert set(re.findall(r"# TYPE (dcgm\w+) (\w+)", done.stdout, re.I)) == wanted and done.stderr == ""
    if name.startswith("default"):
        assert wanted <= set(re.findall(r"# TYPE (\w+) (\w+)", once(gpus).stdout))


@pytest.mark.parametrize("encoding,separator", [("utf-8", ","), ("utf-8-sig", ";"), ("utf-16", "\t")])
def test_a_counters_file_works_as_people_edit_it(driver, tmp_path, encoding, separator):
    text = f'  # mine\n\n{DEV}GPU_UTIL , Gauge, Busy, in %\n"{DEV}FB_USED_BYTES",gauge\n'
    text += f"{DEV}GPU_UTIL,gauge,again\n{DEV}SERIAL,label,x\n"
    text += f"{DEV}GPU_TMP,gauge,x\nDCGM_EXP_XID_ERRORS_COUNT,gauge,x\nDCGM_EXP_XID_ERRORS_COUNT,gauge,x"
    (tmp_path / "c.csv").write_bytes(text.replace(",", separator).replace("\n", "\r\n").encode(encoding))
    done = once(
        driver([h100(0, memory_mib=dict(total=100, used=2))]),
        env={"DCGM_EXPORTER_COLLECTORS": str(tmp_path / "c.csv")},
    )
    assert [
        (name, labels[DEV + "SERIAL"], value) for name, labels, value in done.rows if name.startswith("DCGM")
    ] == [(DEV + "GPU_UTIL", "1650", 90), (DEV + "FB_USED_BYTES", "1650", 2 * MIB)]
    assert (
        done.stderr.count("warning") == 2
        and f"line 7: warning: {DEV}GPU_TMP" in done.stderr
        and f"mean {DEV}GPU_TEMP?" in done.stderr
    )


@pytest.mark.parametrize(
    "flags,message",
    [
        (["-c", "0"], "out of range"),
        (["-d", "x"], "write f, g"),
        (["-f", "/nowhere.csv"], "nowhere.csv"),
        (["--web-config-file", "w"], "--tls-cert"),
        (["--procfs", "/nowhere"], "not a folder"),
    ],
)
def test_a_wrong_flag_names_its_fix(flags, message):
    done = gpusight_agent("--once", *flags)
    assert done.returncode == 2 and message in done.stderr


def test_dcgm_exporters_choices_of_labels_devices_and_jobs_are_followed(driver, tmp_path):
    (tmp_path / "1").write_text("41\r\n42\n41\n")
    done = once(
        driver([h100(0), h100(1), h100(2)]),
        "-o",
        "-n",
        "-d",
        "g:1-2",
        "-r",
        "localhost:5555",
        env={"DCGM_HPC_JOB_MAPPING_DIR": str(tmp_path)},
    )
    rows = [labels for name, labels, _ in done.rows if name == DEV + "GPU_TEMP"]
    assert [(row["gpu"], row.get("hpc_job")) for row in rows] == [("1", "41"), ("1", "42"), ("2", None)]
    assert (
        "uuid" in rows[0]
        and "Hostname" not in rows[0]
        and "remote-hostengine-info does nothing" in done.stderr
    )


def test_mig_is_followed_as_it_changes(driver, start_agent, start_hub):
    gpus = driver([h100(0)])
    agent = start_agent(gpus)
    hub = start_hub("--scrape", agent.url)
    gpus.change(0, slices=[mig_slice(1, "3g.40gb", 60, 9000), mig_slice(9, "1g.10gb")])
    eventually(lambda: agent.metric("DCGM_FI_PROF_GR_ENGINE_ACTIVE") == [0.6, 0])
    assert agent.metric(DEV + "FB_USED", GPU_I_ID="1", GPU_I_PROFILE="3g.40gb", UUID=h100(0)["uuid"]) == [
        9000
    ]
    assert (
        agent.metric(DEV + "GPU_TEMP") == [51, 51]
        and not agent.metric(DEV + "GPU_UTIL")
        and not agent.metric(DEV + "ROW_REMAP_FAILURE")
    )
    eventually(
        lambda: holds(
            hub.wait("gpus", 2)[0],
            mig_profile="3g.40gb",
            mig_uuid="MIG-1",
            state="busy",
            remapped_rows_correctable=1,
            serial="1650",
        )
    )
    holds(hub.get("cluster"), power_watts=412.345, memory_total_bytes=81559 * MIB)
    gpus.change(gpus=[h100(0)])
    eventually(lambda: agent.metric(DEV + "GPU_UTIL") == [90] and agent.metric(DEV + "GPU_TEMP") == [51])


def test_every_xid_is_counted_by_its_code(driver, start_agent):
    gpus = driver([h100(0), h100(1)])
    agent = start_agent(gpus)
    gpus.change(xids=[dict(gpu=1, code=code) for code in (13, 48, 13)])
    eventually(lambda: agent.metric("gpusight_gpu_xid_errors_total", gpu="1") == [2, 1])
    assert agent.metric("gpusight_gpu_xid_errors_total", xid="48") == [1] and agent.metric(
        DEV + "XID_ERRORS"
    ) == [0, 13]


@pytest.mark.parametrize(
    "fault,cause",
    [({"error": 9}, "no_driver"), ({"error": 18}, "driver_mismatch"), ({"crash": 1}, "driver_error")],
)
def test_a_driver_that_is_missing_then_loaded_then_reloaded_is_followed(driver, start_agent, fault, cause):
    gpus = driver([h100(0)])
    gpus.change(**fault)
    agent = start_agent(gpus, host=True)
    for _ in range(2):
        eventually(lambda: faults(agent) == [cause])
        assert agent.metric("node_load1") and not agent.metric(DEV + "GPU_UTIL")
        gpus.change(error=0, crash=0)
        eventually(lambda: agent.metric(DEV + "GPU_UTIL") == [90] and not faults(agent))
        gpus.change(**fault)


@pytest.mark.parametrize(
    "fault,cause,states",
    [("lost", "gpu_lost", ["unavailable"] * 3), ("hangs", "gpu_stuck", ["free", "unknown", "free"])],
)
def test_one_bad_gpu_leaves_the_others_read_and_heals(driver, start_agent, start_hub, fault, cause, states):
    gpus = driver([h100(index, utilization=0) for index in range(3)])
    agent = start_agent(gpus)
    hub = start_hub("--scrape", agent.url)
    gpus.change(1, **{fault: 1})
    eventually(lambda: faults(agent) == [cause])
    gpus.change(2, celsius=70)
    eventually(
        lambda: agent.metric(DEV + "GPU_TEMP") == [51, 70] and agent.metric("gpusight_gpu_up") == [1, 0, 1]
    )
    eventually(
        lambda: [gpu["state"] for gpu in hub.items("gpus")] == states
        and "GPU" in hub.items("sources")[0]["error"]
    )
    gpus.change(1, **{fault: 0})
    eventually(lambda: agent.metric(DEV + "GPU_TEMP") == [51, 51, 70] and not faults(agent))


def test_a_driver_that_hangs_at_start_delays_no_scrape(driver, start_agent):
    gpus = driver([h100(0)])
    gpus.change(hangs=1)
    agent = start_agent(gpus, host=True)
    eventually(lambda: faults(agent) == ["driver_stuck"] and agent.metric("node_load1"))
    gpus.change(hangs=0)
    eventually(lambda: agent.metric(DEV + "GPU_UTIL") == [90])


def test_it_lets_go_of_the_driver_when_told(driver, start_agent):
    gpus = driver([h100(0)])
    agent = start_agent(gpus)
    marker = f"STANDIN_NVML={gpus.path}"
    assert len(processes_with(marker)) == 2
    agent.process.send_signal(signal.SIGUSR1)
    eventually(lambda: faults(agent) == ["released"] and len(processes_with(marker)) == 1)
    let_time_pass(2.5, "it stays released for two rounds of its watchdog")
    assert faults(agent) == ["released"]
    assert len(processes_with(marker)) == 1 and not agent.metric(DEV + "GPU_UTIL")
    agent.process.send_signal(signal.SIGUSR2)
    eventually(lambda: agent.metric(DEV + "GPU_UTIL") == [90])
    agent.stop(signal.SIGKILL)
    eventually(lambda: not processes_with(marker))


def test_a_signal_neither_ends_it_nor_makes_it_claim_a_driver(driver, start_agent):
    gpus = driver([h100(0)])
    agent = start_agent(gpus)
    agent.process.send_signal(signal.SIGHUP)
    eventually(lambda: "restart it to change its settings" in agent.log)
    agent.process.send_signal(signal.SIGUSR1)
    eventually(lambda: faults(agent) == ["released"])
    gpus.change(hangs=1)
    agent.process.send_signal(signal.SIGUSR2)
    eventually(lambda: "taking up the driver again" in agent.log)
    assert "answers again" not in agent.log


@needs_data
def test_every_query_of_nvidias_dashboard_returns_data(driver, start_agent, spawn, tmp_path):
    agent = start_agent(driver([h100(index) for index in range(8)]), host=True)
    prometheus = Prometheus(tmp_path, spawn, agent.url)
    dashboard = json.loads((DATA / "nvidia/dcgm-exporter/dcgm-exporter-dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(queries) == 8
    for query in queries:
        rows = eventually(
            lambda: prometheus.query(
                query.replace("$instance", agent.url.removeprefix("http://")).replace("$gpu", ".*")
            )
        )
        assert len(rows) == (1 if query.startswith(("avg", "sum")) else 8)
