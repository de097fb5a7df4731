"""What the hub reads over SSH."""

import json
import os
import re

import pytest
from support.base import DATA, MIB, eventually, gpusight, holds, needs_data, pick, throughout
from support.sshd import RECORDING

RECORDINGS = sorted((DATA / "nvidia/nvidia-smi").glob("*.txt")) or [None]
COLUMNS = {
    "utilization.gpu": ("utilization", 0.01),
    "utilization.encoder": ("encoder_utilization", 0.01),
    "memory.used": ("memory_used_bytes", MIB),
    "memory.total": ("memory_total_bytes", MIB),
    "temperature.gpu": ("temperature_celsius", 1),
    "temperature.memory": ("memory_temperature_celsius", 1),
    "power.draw": ("power_watts", 1),
    "power.limit": ("power_limit_watts", 1),
    "fan.speed": ("fan_speed", 0.01),
    "clocks.current.sm": ("sm_clock_hertz", 1e6),
    "clocks.current.memory": ("memory_clock_hertz", 1e6),
    "ecc.errors.uncorrected.volatile.total": ("ecc_uncorrected_errors", 1),
    "remapped_rows.correctable": ("remapped_rows_correctable", 1),
    "pcie.link.gen.current": ("pcie_generation", 1),
    "pcie.link.width.current": ("pcie_width", 1),
}


def section(text, state, command):
    return re.search(rf"# {state} :: .*\n# \$ nvidia-smi {command}.*\n(?:#.*\n)+((?:.*\n)*?)#{{80}}", text)[1]


@needs_data
@pytest.mark.parametrize("state", ["load", "idle"])
@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path and path.stem)
def test_a_recording_gives_the_values_that_its_own_text_shows(site, start_hub, recording, state):
    text = recording.read_text()
    headings, cells = (line.split(", ") for line in section(text, state, "--query-gpu=").splitlines()[:2])
    row = dict(zip((heading.split(" [")[0] for heading in headings), cells))
    report = section(text, state, "-q")
    slices = re.findall(r"GPU Instance ID +: (\d+)(?s:.*?)Total +: (\d+)(?s:.*?)Used +: (\d+)", report)
    site.add("box", recording=recording, state=state, salt="")
    hub = start_hub("-H", "box", *site.flags)

    gpus = hub.wait("gpus", len(slices) or 1)
    expected = {
        field: None if "N/A" in row[column] else float(row[column].split()[0]) * scale
        for column, (field, scale) in COLUMNS.items()
    }
    holds(
        hub.items("nodes")[0],
        gpus=1,
        memory_total_bytes=expected["memory_total_bytes"],
        memory_used_bytes=expected["memory_used_bytes"],
        power_watts=expected["power_watts"],
        healthy=True,
    )
    profiles = re.findall(r"MIG (\S+) +Device", section(text, "capabilities", "-L"))
    for position, gpu in enumerate(gpus):
        if slices:
            instance, total, used = map(int, slices[position])
            expected |= {
                "gpu_instance_id": instance,
                "memory_total_bytes": total * MIB,
                "memory_used_bytes": used * MIB,
                "mig_profile": profiles[position],
            }
        holds(
            gpu,
            uuid=row["uuid"],
            model=row["name"],
            pci_bus_id=row["pci.bus_id"],
            node="box",
            driver_version=row["driver_version"],
            throttle_reasons=int(row["clocks_event_reasons.active"], 16),
            pcie_replays=int(re.search(r"Replays Since Reset +: (\d+)", report)[1]),
            **expected,
        )
    assert (gpus[0]["nvlinks_active"] or 0) == section(text, "capabilities", "nvlink -s").count("GB/s")

    listed = re.findall(r"Process ID +: (\d+)\n.*\n +Name +: (.*)\n.*Memory +: (\d*)", report)
    assert [pick(p, "pid", "name", "memory_used_bytes") for p in hub.items("processes")] == [
        (int(pid), name, int(memory) * MIB if memory else None) for pid, name, memory in listed
    ]
    if "linux" in recording.name:
        in_use = "unknown" if slices else "busy"
        assert [gpu["state"] for gpu in gpus] == [in_use if state == "load" else "free"] + ["free"] * (
            len(gpus) - 1
        )


def test_a_470_driver_is_asked_only_for_what_it_has(site, start_hub):
    host = site.add("old")
    hub = start_hub("-H", "old", *site.flags)
    hub.wait("gpus", 1)
    eventually(lambda: sum("PIDS" in call for call in host.calls()) >= 4)
    holds(
        hub.items("gpus")[0],
        utilization=0.87,
        memory_used_bytes=12400 * MIB,
        throttle_reasons=0x44,
        pcie_width=8,
        ecc_corrected_errors=3,
        remapped_rows_correctable=2,
        remapped_rows_uncorrectable=1,
        row_remap_pending=1,
        row_remap_failed=0,
        pcie_replays=7,
        nvlinks_active=3,
        nvlinks_inactive=1,
        power_watts=231.25,
        state="busy",
        fan_speed=None,
        memory_temperature_celsius=None,
        retired_pages_pending=None,
        encoder_utilization=None,
        xid=None,
    )
    assert len({call[2] for call in host.calls() if call[2].startswith("--query-gpu")}) == 1
    assert [p["workload"] for p in hub.items("processes")] == [
        "process:old:4190001",
        "process:old:4190002",
        None,
    ]


def test_a_field_that_the_help_promises_and_the_driver_rejects_is_dropped(site):
    site.add("box").edit_recording(('"pstate"\n', '"pstate"\n"memory.reserved"\n"power.draw.average"\n'))
    gpu = json.loads(gpusight("gpus", "-H", "box", *site.flags, "--json").stdout)["items"][0]
    holds(gpu, memory_reserved_bytes=None, power_watts=231.25, temperature_celsius=66)


def test_unified_memory_is_unknown_and_its_processes_still_show(site, start_hub):
    site.add("spark").edit_recording(("40536 MiB, 12400 MiB, 28136 MiB", "[N/A], [N/A], [N/A]"))
    hub = start_hub("-H", "spark", *site.flags)
    holds(hub.wait("gpus", 1)[0], memory_total_bytes=None, memory_used_bytes=None, state="busy")
    assert hub.items("nodes")[0]["memory_total_bytes"] is None
    assert hub.items("workloads")[0]["memory_used_bytes"] == 9000 * MIB


def test_the_hosts_cpu_and_memory_are_read(site, start_hub):
    site.add("box")
    hub = start_hub("-H", "box", *site.flags)
    eventually(lambda: 0 <= (hub.items("nodes")[0]["cpu_utilization"] or -1) <= 1)
    node = hub.items("nodes")[0]
    holds(
        node,
        cpus=os.cpu_count(),
        host_memory_total_bytes=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
    )
    assert 0 < node["host_memory_used_bytes"] < node["host_memory_total_bytes"]


def test_xids_come_from_the_kernel_log_where_it_is_readable(site, start_hub):
    site.add("box", gpus=3).command(
        "dmesg",
        """
        echo '[1.0] NVRM: Xid (PCI:0000:3b:00): 13, pid=77, name=python, Graphics Exception'
        echo '[2.0] NVRM: Xid (PCI:0000:3c:00 GPU-I:02 GPU-CI:00): 94, pid=78, Contained'
        echo '[3.0] NVRM: Xid (PCI:0000:3b:00): 48, pid=77, An uncorrectable double bit error'""",
    )
    gpus = start_hub("-H", "box", *site.flags).wait("gpus", 3)
    assert [pick(gpu, "xid", "xid_events") for gpu in gpus] == [(48, 2), (94, 1), (0, 0)]


def test_one_login_serves_every_sample_and_nothing_is_written(site, start_hub):
    host = site.add("box")
    hub = start_hub("-H", "box", *site.flags)
    hub.wait("gpus?state=busy", 1)
    host.smi(state="idle")
    # The recorded GPU has a remap that waits, so it is sick, and not free once it is let go.
    hub.wait("gpus?state=unavailable&healthy=false", 1)
    assert {workload["state"] for workload in hub.wait("workloads", 2)} == {"ended"}
    assert host.logins() == 1
    assert not list((host.folder / "home").iterdir())


@pytest.mark.parametrize("shell", ["bash", "tcsh", "zsh", "fish"])
def test_any_login_shell_works_whatever_it_prints(site, shell):
    noise = r"printf 'Welcome!\n0, GPU-fake, 99\n\033[1m\377no line end'; echo 'Permission denied (x)' >&2"
    site.add("box", shell=shell, login=noise)
    listed = gpusight("processes", "-H", "box", *site.flags, "--json")
    assert [p["pid"] for p in json.loads(listed.stdout)["items"]] == [
        4190001,
        4190002,
        4190003,
    ], listed.stderr


@pytest.mark.parametrize("sh", ["busybox ash", "bash --posix", "zsh --emulate sh"])
def test_any_posix_sh_runs_the_script(site, spawn, sh):
    worker = spawn("sleep", 60, env={"SLURM_JOB_ID": "77", "PATH": os.environ["PATH"]})
    site.add("box", pids=worker.pid).command("sh", f"exec {sh}")
    listed = json.loads(gpusight("processes", "-H", "box", *site.flags, "--json").stdout)["items"]
    assert [pick(p, "name", "workload") for p in listed][0] == ("python", "slurm:77")


def test_a_slow_nvidia_smi_sets_the_pace_one_call_at_a_time(site, start_hub):
    host = site.add("slow", delay=1)
    hub = start_hub("-H", "slow", *site.flags, interval="100ms")
    hub.wait("gpus", 1)
    calls = len(host.calls())

    def is_well():
        assert pick(hub.items("sources")[0], "up", "error") == (True, None)
        assert hub.items("gpus")[0]["state"] == "busy"

    throughout(is_well, until=lambda: len(host.calls()) >= calls + 10)  # five starts and five ends
    assert re.fullmatch("(startend)+(start)?", "".join(call[0] for call in host.calls()))


def test_hosts_behind_one_address_stay_apart(site, start_hub):
    ports = [site.add(name).port for name in ("a", "b")]
    hub = start_hub("-H", ",".join(f"127.0.0.1:{port}" for port in ports), *site.flags)
    assert [gpu["node"] for gpu in hub.wait("gpus", 2)] == [f"127.0.0.1:{port}" for port in sorted(ports)]


def test_local_runs_the_same_script_and_is_the_default(site, start_hub):
    host = site.add("unused", recording=RECORDING, gpus=2)
    hub = start_hub(env={"PATH": f"{host.bin}:/usr/bin:/bin"})
    assert {gpu["node"] for gpu in hub.wait("gpus", 2)} == {os.uname().nodename}
    assert (hub.items("sources")[0]["kind"], host.logins()) == ("local", 0)
