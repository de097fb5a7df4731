"""Faults as NVIDIA's driver and Slurm really tell of them."""

import time

import pytest

from support.base import eventually, gpusight, holds
from support.exporter import series
from support.machine import Machine
from support.nvml import FIELDS, h100, pairs
from support.slurm import NODE, running

NO_WAIT = [f"--threshold={kind}.after=0s" for kind in ("thermal", "power_brake", "nvlink", "stray_process")]
COUNT = "gpusight_gpu_xid_errors_total"

# The immediate action in NVIDIA's Xid catalogue.
RESET = [46, 48, 54, 62, 64, 79, 95, 109, 110, 119, 120, 136, 140, 143, 151, 155, 156, 158]
IGNORE = [37, 38, 43, 44, 63, 66, 67, 92, 93, 106, 107, 121, 137, 141, 152, 153, 157, 160, 161]
RESTART = [8, 11, 13, 25, 31, 32, 39, 40, 41, 60, *range(68, 73), 75, 76, 77, 80, *range(82, 87), 88, 89]
RESTART += [*range(96, 106), *range(126, 136), 139]
LOOK_INTO = [74, 78, 94, 142, *range(144, 151), 159]


def test_each_xid_is_as_grave_as_nvidias_action_and_what_follows_hides_none(exporter, start_hub):
    codes = [*RESET, *IGNORE, *RESTART, *LOOK_INTO, 777]
    node = exporter("".join(series(host=code, XID_ERRORS=0) for code in codes))
    hub = start_hub("--scrape", node.address)
    eventually(lambda: hub.items("report?by=node"))
    for later in (None, 45, 13):
        node.body = "".join(series(host=code, XID_ERRORS=later or code) for code in codes)
        hub.wait_for_readings()
        grave = {
            int(f["node"]): f["severity"] for f in hub.items("findings?severity=critical&severity=warning")
        }
        assert grave == dict.fromkeys(RESET, "critical") | dict.fromkeys([*LOOK_INTO, 777], "warning")
    assert [f["node"] for f in hub.items("findings?q=unlisted")] == ["777"]
    assert {int(node["name"]) for node in hub.items("nodes?healthy=false")} == set(grave)


@pytest.fixture
def kernel(tmp_path):
    machine = Machine(tmp_path)
    machine.write("dev/kmsg", "")

    def log(bus, code, ago=0):
        with open(machine.root / "dev/kmsg", "a") as out:
            at = int((time.monotonic() - ago) * 1e6)
            out.write(f"4,1,{at},-;NVRM: Xid (PCI:0000:{bus}:00): {code}, pid=1, name=x\n SUBSYSTEM=pci\n")

    machine.log = log
    return machine


def test_the_agent_reads_xids_from_the_kernel_log_and_counts_none_twice(driver, start_agent, kernel):
    kernel.log(18, 120, ago=5)
    kernel.log(28, 119, ago=3000)  # longer ago than its energy counter reaches
    gpus = driver([h100(0), h100(1)])
    agent = start_agent(gpus, *kernel.flags)
    eventually(lambda: agent.metric(COUNT) == [1] == agent.metric(COUNT, xid="120", gpu="0"))
    gpus.change(xids=[dict(gpu=1, code=48), dict(gpu=0, code=13)])
    for code in (48, 119):
        kernel.log(28, code)
    eventually(lambda: agent.metric(COUNT, xid="119") == [1])
    eventually(lambda: agent.metric(COUNT, xid="13") == [1])  # so the event before it has been read
    assert agent.metric(COUNT, gpu="1") == [1, 1] and agent.metric("gpusight_agent_kernel_log_readable") == [
        1
    ]


def test_an_agent_that_may_not_read_the_kernel_log_says_so(driver, start_agent, start_hub, tmp_path):
    agent = start_agent(driver([h100(0)]), *Machine(tmp_path).flags)
    hub = start_hub("--scrape", agent.url + "/metrics")
    eventually(lambda: "/dev/kmsg" in str(hub.items("nodes")[0]["unchecked"]))
    assert "Xids 79, 119 and 120 are not seen" in agent.log


def test_an_xid_outlasts_a_restart_of_the_agent_and_the_hub_and_closes_with_a_reset(
    driver, start_agent, start_hub, kernel, tmp_path
):
    gpus = driver([h100(0)])
    agent = start_agent(gpus, *kernel.flags)
    flags = ["--scrape", agent.url + "/metrics", "--data", tmp_path / "data"]
    hub = start_hub(*flags)
    eventually(lambda: hub.items("report?by=node"))
    gpus.change(xids=[dict(gpu=0, code=95)])
    [found] = hub.wait("findings", 1)
    agent.stop()
    start_agent(gpus, *kernel.flags, "-a", agent.url.removeprefix("http://"))
    hub.wait_for_readings(4)
    hub.stop()
    hub = start_hub(*flags)
    hub.wait_for_readings(4)
    assert [finding["id"] for finding in hub.items("findings?kind=xid")] == [found["id"]]
    gpus.change(0, fields=pairs(FIELDS | {83: 1000}))
    hub.wait("findings", 0)
    kernel.log(18, 95)
    assert hub.wait("findings", 1)[0]["times_before"] == 1


@pytest.mark.parametrize("repair", ["reset", "reboot", "word"])
def test_an_xid_closes_on_evidence_or_an_admins_word_and_not_on_a_stumble(
    exporter, start_hub, tmp_path, repair
):
    def page(xid, energy=9e9, booted=1.7e9):
        return series(XID_ERRORS=xid, TOTAL_ENERGY_CONSUMPTION=energy) + f"node_boot_time_seconds {booted}\n"

    node = exporter(page(0))
    flags = ["--scrape", node.address, "--data", tmp_path / "data"]
    hub = start_hub(*flags)
    eventually(lambda: hub.items("report?by=node"))
    for node.body in (page(79), page(0, energy=0), page(0, energy=9e15), page(79, booted=1.7e9 + 2)):
        hub.wait_for_readings()
    [found] = hub.items("findings?state=all")
    assert found["state"] == "open"
    node.body = {"reset": page(79, energy=5000), "reboot": page(79, booted=time.time()), "word": node.body}[
        repair
    ]
    if repair == "word":
        assert gpusight("repaired", found["id"], "--note", "reseated", "--hub", hub.url).returncode == 0
    hub.wait("nodes?healthy=true", 1)
    hub.stop()
    hub = start_hub(*flags)
    hub.wait_for_readings(3)
    assert [finding["state"] for finding in hub.items("findings?state=all")] == ["closed"]


def test_over_ssh_an_xid_from_before_the_driver_loaded_is_over_and_an_aftermath_hides_none(site, start_hub):
    lines = ["Xid (PCI:0000:3b:00): 79, a", "loading NVIDIA UNIX x86_64 Kernel Module"]
    lines += [f"Xid (PCI:0000:3c:00): {code}, a" for code in (110, 45)]
    site.add("box", gpus=2).command("dmesg", "".join(f"echo '[1.0] NVRM: {line}'\n" for line in lines))
    assert (
        "GPU 1 had Xid 110" in start_hub("-H", "box", *site.flags).wait("findings?kind=xid", 1)[0]["summary"]
    )


def test_a_gpu_without_the_links_of_its_neighbours_is_found(exporter, start_hub):
    def links(host, model, counts):
        return "".join(
            series(n, host, {"modelName": model}, GPU_UTIL=0)
            + f'gpusight_gpu_nvlinks_active{{UUID="GPU-{host}-{n}",Hostname="{host}"}} {count}\n'
            for n, count in enumerate(counts)
        )

    sliced = series(0, "mig", {"GPU_I_ID": 1, "modelName": "A100-SXM4"}, FB_USED=0)
    nodes = links("sxm", "NVIDIA H100 80GB HBM3", [18] * 7 + [0]) + links("mig", "A100-SXM4", [0, 12, 12, 12])
    nodes += links("cards", "NVIDIA A100 80GB PCIe", [12] * 6 + [0] * 2) + links("vm", "H100", [0] * 4)
    hub = start_hub("--scrape", exporter(nodes + sliced).address, *NO_WAIT)
    assert hub.wait("findings", 1)[0]["summary"] == "sxm GPU 7 has only 0 of its 18 NVLinks up"


def test_blackwells_link_errors_are_read_on_all_36_links(driver, start_agent, start_hub):
    blackwell = dict(name="NVIDIA B200", nvlinks=[True] * 36)
    gpus = driver([h100(0, **blackwell)])
    hub = start_hub("--scrape", start_agent(gpus).url + "/metrics")
    assert hub.wait("gpus", 1)[0]["nvlinks_active"] == 36
    eventually(lambda: "on Blackwell" in str(hub.items("nodes")[0]["unchecked"]))
    gpus.change(0, fields=pairs(FIELDS | {213: 0, 214: 0, 215: 0}))
    eventually(lambda: "nvlink" not in str(hub.items("nodes")[0]["unchecked"]))
    gpus.change(0, fields=pairs(FIELDS | {213: 0, 214: 1, 215: 1}))
    holds(hub.wait("findings", 1)[0], kind="nvlink", severity="critical", evidence={"failed_recoveries": 36})


def test_a_slowdown_with_no_reason_is_called_heat_only_on_a_hot_gpu(exporter, start_hub):
    slowed = (
        series(n, CLOCKS_EVENT_REASONS=8, GPU_TEMP=celsius, GPU_UTIL=90) for n, celsius in enumerate((40, 91))
    )
    cool, hot = start_hub("--scrape", exporter("".join(slowed)).address, *NO_WAIT).wait(
        "findings?sort=gpu", 2
    )
    assert (
        "gives no reason" in cool["summary"] and cool["severity"] == "warning" and "fan" not in cool["action"]
    )
    holds(hot, kind="thermal", severity="critical")


def test_dcgm_exporters_newer_flags_are_accepted(driver):
    flags = (
        "--dump-enabled --dump-directory /tmp/d --dump-retention=24 --dump-compression=false --enable-pprof"
    )
    flags += " --gpu-bind-unbind-poll-interval 1s" + " --kubernetes-pod-label-allowlist-regex ^app$" * 2
    done = gpusight("agent", "--once", "--no-host", *flags.split(), env=driver([h100(0)]).env)
    assert done.returncode == 0 and done.stderr.count("does nothing here") == 7


def test_a_daemon_in_a_cgroup_that_is_named_by_sluid_is_its_jobs(driver, start_agent, played, tmp_path):
    machine = Machine(tmp_path)
    machine.process(70, cgroup="0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_batch/user/task_0")
    machine.process(71)
    gpus = driver([h100(n, compute=[dict(pid=70 + n, mib=900)]) for n in range(2)])
    agent = start_agent(gpus, *machine.flags, "--node-name", "g1")
    answers = {"sinfo": [NODE | {"Gres": "gpu:2"}], "squeue": [running(5, **{"tres-alloc": "gres/gpu=1"})]}
    hub = played(answers, "--scrape", agent.url + "/metrics", *NO_WAIT)
    assert hub.wait("findings?kind=stray_process", 1)[0]["workload"] == "process:g1:71"
    assert [process["workload"] for process in hub.items("processes")] == ["slurm:5", "process:g1:71"]
