"""A GPU that is in use before Slurm says by whom is its job's, and nobody else's."""

import time

import pytest

from support import slurm
from support.base import eventually, wait_for_next_second
from support.exporter import series

WATTS = 300
NODES = [slurm.NODE | {"Gres": "gpu:h100:2"}]
ONE_GPU = {"UserName": "ana", "tres-alloc": "gres/gpu=1"}


def gpu(index, is_used, xid=0):
    used = dict(GPU_UTIL=90 * is_used, FB_USED=9000 * is_used)
    return series(index, "g1", POWER_USAGE=WATTS, XID_ERRORS=xid, **used)


@pytest.fixture
def node(exporter):
    return exporter(gpu(0, False) + gpu(1, False))


@pytest.fixture
def start(node, start_hub, tmp_path):
    slurm.install(tmp_path)
    slurm.answer(tmp_path, sinfo=NODES)
    flags = [
        "--slurm",
        "--no-find-exporters",
        "--slurm-interval",
        "1s",
        "--scrape",
        node.address,
        "--data",
        tmp_path / "data",
    ]
    return lambda: start_hub(*flags, env={"PATH": f"{tmp_path}:/usr/bin:/bin"})


def billed(hub):
    return {row["key"]: row for row in hub.items("report?by=workload&from=0&to=4000000000")}


def use_unannounced(hub, node, other_is_used=False):
    """Gives the job's start, once its first seconds are billed to nobody."""
    eventually(lambda: hub.get("report")["totals"]["free_gpu_seconds"] > 2)
    started_at = wait_for_next_second()
    node.body = gpu(0, True) + gpu(1, other_is_used)
    hub.wait_until_stored(started_at + 2)
    eventually(lambda: "unattributed:g1" in billed(hub))
    return started_at


def ended(started_at, state="COMPLETED"):
    return slurm.running(7, StartTime=started_at, EndTime=int(time.time()), State=state, **ONE_GPU)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_job_that_starts_between_polls_takes_its_first_seconds_and_their_energy(
    start, node, tmp_path, restarts
):
    hub = start()
    started_at = use_unannounced(hub, node)
    if restarts:
        hub.stop()
    slurm.answer(tmp_path, sinfo=NODES, squeue=[slurm.running(7, StartTime=started_at, **ONE_GPU)])
    hub = start() if restarts else hub
    eventually(lambda: list(billed(hub)) == ["slurm:7"], 10)
    assert billed(hub)["slurm:7"]["busy_gpu_seconds"] > 1.5

    job = ended(started_at)
    slurm.answer(tmp_path, sinfo=NODES, squeue=[job])
    eventually(lambda: "unattributed:g1" in billed(hub))  # its exporter lags
    node.body = gpu(0, False) + gpu(1, False)
    eventually(lambda: [one["id"] for one in hub.items("workloads")] == ["slurm:7"], 10)
    assert [one["id"] for one in hub.items("workloads?since=1h")] == ["slurm:7"]
    [row] = billed(hub).values()
    seconds = job["EndTime"] - started_at
    assert row["gpu_seconds"] == pytest.approx(seconds, abs=0.01)
    # This GPU has no energy counter, so nothing tells what it drew while the hub was down.
    seen_seconds = seconds - row["unobserved_gpu_seconds"]
    assert seen_seconds > 1.5
    assert row["energy_joules"] == pytest.approx(WATTS * seen_seconds, rel=0.02)
    assert hub.get("workloads/slurm:7")["gpu_seconds"] == pytest.approx(seconds, abs=0.01)


def test_a_fault_under_a_job_that_no_poll_saw_running_has_that_job_as_its_only_victim(start, node, tmp_path):
    hub = start()
    started_at = use_unannounced(hub, node)
    node.body = gpu(0, True, xid=79) + gpu(1, False)
    hub.wait("findings?kind=xid", 1)
    node.body = gpu(0, False, xid=79) + gpu(1, False)
    slurm.answer(tmp_path, sinfo=NODES, squeue=[ended(started_at, "FAILED")])
    eventually(lambda: hub.items("findings?kind=xid")[0]["workloads"] == ["slurm:7"], 10)
    assert "during job 7 (ana)" in hub.items("findings?kind=xid")[0]["summary"]
    eventually(lambda: hub.get("workloads/slurm:7")["outcome"]["cause"] == "hardware")
    eventually(lambda: hub.items("reliability?by=node")[0]["workloads_hit"] == 1)
    assert list(billed(hub)) == ["slurm:7"]


def test_use_that_no_job_explains_stays_unattributed(start, node, tmp_path):
    hub = start()
    eventually(lambda: hub.get("report")["totals"]["free_gpu_seconds"] > 2)
    node.body = gpu(0, False) + gpu(1, True)
    eventually(lambda: billed(hub)["unattributed:g1"]["gpu_seconds"] > 3)
    started_at = use_unannounced(hub, node, other_is_used=True)
    slurm.answer(tmp_path, sinfo=NODES, squeue=[slurm.running(7, StartTime=started_at, **ONE_GPU)])
    eventually(lambda: billed(hub)["slurm:7"]["gpu_seconds"] > 2)
    node.body = gpu(0, True) + gpu(1, False)
    [stranger] = hub.wait("workloads?scheduler=unattributed&state=ended", 1)
    hub.wait_for_ticks(2)
    assert billed(hub)["unattributed:g1"]["gpu_seconds"] == pytest.approx(stranger["duration_seconds"], abs=1)
