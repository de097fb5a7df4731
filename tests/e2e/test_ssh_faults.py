"""Each fault shows in `sources` with its cause and fix, harms no other host, and heals."""

import os
import signal
import time

import pytest
from support.base import MIB, eventually, gpusight, holds, let_time_pass, pick
from support.sshd import make_key


def refuse_key(host):
    host.authorized_keys.write_text("")
    return lambda: host.authorized_keys.write_text(host.site.public_key)


def change_host_key(host):
    host.stop()
    host.public_key = make_key(host.folder / "host_key")
    host.start()
    return host.site.write_config


def forget_host_key(host):
    known = host.site.folder / "known_hosts"
    known.write_text(known.read_text().replace(host.public_key, "\n"))
    return host.site.write_config


def stop_sshd(host):
    host.stop()
    return host.start


def misname(host):
    # A label over 63 bytes fails inside the resolver, so no query leaves this machine.
    host.site.extra_config = f"Host {host.name}\n HostName {'x' * 70}.invalid\n"
    host.site.write_config()
    host.site.extra_config = ""
    return host.site.write_config


def remove_smi(host):
    (host.bin / "nvidia-smi").unlink()
    return host.smi


def smi_fault(fault):
    def cause(host):
        host.smi(fault=fault)
        return lambda: host.smi(fault="")

    return cause


@pytest.mark.parametrize(
    "cause, words",
    [
        (misname, ["unknown host", "spelling"]),
        (refuse_key, ["refused the key", "ssh-copy-id bad"]),
        (change_host_key, ["host key has changed", "ssh-keygen -R"]),
        (forget_host_key, ["unknown host key", "`ssh bad`"]),
        (stop_sshd, ["connection refused", "sshd"]),
        (remove_smi, ["nvidia-smi was not found", "install"]),
        (smi_fault("mismatch"), ["version mismatch", "reboot"]),
        (smi_fault("no-driver"), ["driver is not running", "modprobe"]),
        (smi_fault("hang"), ["nvidia-smi hangs", "reboot"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_fault_is_explained_and_heals(site, start_hub, cause, words):
    site.add("good")
    mend = cause(site.add("bad"))
    hub = start_hub("-H", "good,bad", *site.flags)
    error = hub.source_error("bad")
    mend_at = time.time()
    assert all(word in error for word in words), error
    hub.wait("gpus?node=good&state=busy", 1)
    assert [pick(node, "name", "status") for node in hub.items("nodes")] == [("bad", "down"), ("good", "up")]
    mend()
    hub.wait_until_up("bad")
    assert hub.items("sources?name=bad")[0]["last_seen_at"] > mend_at
    assert len(hub.items("gpus")) == 2


def test_failed_logins_are_tried_less_and_less_often(site, start_hub):
    host = site.add("bad")
    refuse_key(host)
    start_hub("-H", "bad", *site.flags, interval="100ms")
    let_time_pass(6, "the tries are counted over this time")
    assert 2 <= host.log.read_text().count("authenticating user") <= 3


def test_after_a_dropped_link_values_are_unknown_until_it_is_back(site, start_hub):
    host = site.add("box")
    hub = start_hub("-H", "box", *site.flags)
    hub.wait("gpus", 1)
    started = [pick(job, "id", "started_at") for job in hub.items("workloads")]
    sessions = host.connections()
    host.stop()
    for pid in sessions:
        os.kill(pid, signal.SIGKILL)
    assert "dropped" in hub.source_error("box")
    holds(
        hub.wait("gpus?state=unknown", 1)[0],
        utilization=None,
        power_watts=None,
        memory_total_bytes=40536 * MIB,
    )
    assert (hub.items("processes"), hub.metric("DCGM_FI_DEV_GPU_UTIL")) == ([], [])
    assert [pick(job, "state", "stale", "utilization") for job in hub.items("workloads")] == [
        ("running", True, None)
    ] * 2
    host.start()
    hub.wait_until_up("box")
    assert [pick(job, "id", "started_at") for job in hub.items("workloads?stale=false")] == started


@pytest.mark.long
def test_a_link_that_goes_silent_is_not_blamed_on_nvidia_smi(site, start_hub):
    host = site.add("box")
    hub = start_hub("-H", "box", *site.flags)
    hub.wait("gpus", 1)
    [session] = host.connections()
    os.kill(session, signal.SIGSTOP)
    try:
        assert "connection dropped" in hub.source_error("box", seconds=40)
        hub.wait_until_up("box")
    finally:
        os.kill(session, signal.SIGKILL)


@pytest.mark.parametrize("fault", ["lost:3", "lost-fails:3"])
def test_with_one_gpu_off_the_bus_the_other_seven_still_show(site, start_hub, fault):
    host = site.add("box", gpus=8)
    hub = start_hub("-H", "box", *site.flags)
    hub.wait("gpus", 8)
    host.smi(fault=fault)
    assert "0000:3E:00.0 is lost" in hub.source_error("box")
    assert [gpu["index"] for gpu in hub.wait("gpus?utilization=0.87", 7)] == [0, 1, 2, 4, 5, 6, 7]
    holds(hub.items("gpus?index=3")[0], state="unavailable", fault="off the bus", temperature_celsius=None)
    holds(hub.items("nodes")[0], status="up", healthy=False)
    eventually(lambda: len(hub.items("processes")) == 3)
    assert gpusight("gpus", "-H", "box", *site.flags).stdout.count("87%") == 7
    host.smi(fault="")
    hub.wait_until_up("box")
    hub.wait("gpus?utilization=0.87", 8)


@pytest.mark.parametrize("fault", ["", "hang"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_stays_on_the_host_after_the_hub(site, start_hub, ending, fault):
    host = site.add("box", fault=fault)
    hub = start_hub("-H", "box", *site.flags)
    eventually(host.calls)
    assert host.running()
    asked_at = time.monotonic()
    hub.stop(ending)
    assert time.monotonic() - asked_at < 2
    eventually(lambda: not host.running() and not host.connections(), seconds=10)


def test_a_config_for_interactive_logins_does_not_get_in_the_way(site):
    site.extra_config = (
        "Host box\n RequestTTY force\n RemoteCommand tmux attach\n LogLevel QUIET\n"
        f" PermitLocalCommand yes\n LocalCommand touch {site.folder}/ran\n"
    )
    site.add("box")
    assert gpusight("check", "-H", "box", *site.flags).returncode == 0
    assert not (site.folder / "ran").exists()


def test_a_hosts_own_user_beats_the_default(site):
    host = site.add("box")
    assert gpusight("check", "-H", "box", "-l", "first", *site.flags).returncode == 1
    assert gpusight("check", "-H", "second@box", "-l", "first", *site.flags).returncode == 1
    assert [
        line.split()[2] for line in host.log.read_text().splitlines() if line.startswith("Invalid user")
    ] == ["first", "second"]
