"""A real Slurm."""

import os
import re
import signal

import pytest

from support.base import eventually, free_port, gpusight, holds, wait_for_clock
from support.exporter import series
from support.slurm_lab import Slurm


@pytest.fixture
def cluster(cleanup, start_hub):
    def start(*flags, **variables):
        slurm = Slurm(**variables)
        cleanup(slurm.stop)
        hub = start_hub(
            "--slurm",
            "--slurm-interval",
            "500ms",
            "--scrape-port",
            free_port(),
            *flags,
            env=slurm.env | {"SQUEUE_USERS": "nobody"},
        )
        eventually(lambda: hub.get("cluster")["gpus"]["total"] == 8)
        return slurm, hub

    return start


def job(hub, number, **expected):
    return eventually(lambda: holds(found := hub.get(f"workloads/slurm:{number}"), **expected) and found)


def gpus_of(node, used=()):
    return "".join(
        series(index, node, GPU_UTIL=90 * (index in used), FB_USED=900 * (index in used))
        for index in range(4)
    )


def test_jobs_show_the_gpus_states_and_counts_that_slurm_shows(cluster, exporter):
    slurm, hub = cluster("--scrape", exporter(gpus_of("gpu-1.cluster")).address)
    name = "a|b\nJobId=99 JobName=x\n   JOB_GRES=gpu:4\n     Nodes=gpu-1 GRES=gpu:4(IDX:0-3)\n<é>"
    failed, cancelled = slurm.submit("--gpus=1", script="sleep 1; exit 3"), slurm.submit("--gpus=1", "--hold")
    slurm.run("scancel", cancelled)
    job(hub, failed, state="failed", gpus_allocated=0, gpus_requested=1)
    job(hub, cancelled, state="cancelled", started_at=None)
    two = slurm.submit("--gres=gpu:h100:2", "-w", "gpu-1", "-J", name, "-t", "90")
    job(
        hub,
        two,
        state="running",
        name=name,
        nodes=["gpu-1"],
        gpus_allocated=2,
        time_limit_seconds=5400,
        partition="gpu",
    )
    wide = slurm.submit("-N2", "--gpus-per-node=1")
    job(hub, wide, nodes=["gpu-1", "gpu-2"], gpus_requested=2, gpus_allocated=2)
    array = slurm.submit("--array=0-3%1", "-w", "gpu-2", "-n2", "--gpus-per-task=1")
    job(hub, f"{array}_0", state="running", type="array", gpus_allocated=2)
    job(hub, f"{array}_3", state="pending", gpus_requested=2, reason="JobArrayTaskLimit")
    assert "gpu:h100:2(IDX:0-1)" in slurm.run("scontrol", "-d", "show", "job", two)
    assert [(gpu["state"], gpu["workloads"]) for gpu in hub.items("gpus")] == [
        ("idle", [f"slurm:{n}"]) for n in (two, two, wide)
    ] + [("free", [])]
    holds(hub.get("cluster")["gpus"], total=8, allocated=6, free=2, idle=3, unknown=3)
    for state in ("pending", "running", "failed", "cancelled"):
        count = len(slurm.run("squeue", "-hr", "-t", state, "-o", "%i").split())
        assert [hub.get("cluster")["workloads"][state]] == hub.metric(f"slurm_queue_{state}") == [count]
    assert (
        hub.metric("slurm_gpus_alloc") == [6]
        and hub.metric("slurm_cpus_total") == [16]
        and sorted(hub.metric("slurm_partition_cpus_total")) == [8, 16]
        and hub.metric("slurm_scheduler_threads")
    )
    eventually(lambda: job(hub, two)["idle_gpu_seconds"] > 1)
    assert "Idle: it held" in gpusight("job", two, "--hub", hub.url).stdout
    waiting = ["jobs", "--partition", "gpu", "--state", "pending", "--hub", hub.url]
    assert gpusight(*waiting, "--unfold").stdout.count(f"slurm:{array}_") == 3
    assert "pending (3 pending)" in gpusight(*waiting).stdout
    assert "4: 3 pending, 1 running" in gpusight("job", array, "--hub", hub.url).stdout
    slurm.run("scontrol", "update", "NodeName=gpu-1", "State=DRAIN", "Reason=bad fan")
    eventually(
        lambda: holds(
            hub.items("nodes")[0],
            name="gpu-1",
            status="drained",
            reason="bad fan",
            partitions=["gpu", "debug"],
            cpus_total=8,
        )
    )
    assert hub.items("gpus")[3]["state"] == "unavailable"
    slurm.run("scancel", array)
    eventually(lambda: holds(hub.get(f"sweeps/slurm:{array}")["tasks"], cancelled=4, pending=0, running=0))
    mixed = slurm.submit(
        "--array=1-3", "--gpus=1", "-o", "/dev/null", script="exit $((SLURM_ARRAY_TASK_ID % 2))"
    )
    eventually(lambda: holds(hub.get(f"sweeps/slurm:{mixed}"), state="failed", failed=[1, 3], task_count=3))
    job(hub, mixed, alias=f"{mixed}_3", sweep=f"slurm:{mixed}")
    card = gpusight("job", mixed, "--hub", hub.url).stdout
    assert re.search(r"\n2 +application +exit code 1 .* 1,3\n", card)


def test_a_jobs_own_processes_settle_which_gpus_are_its(cluster, exporter):
    node = exporter(gpus_of("gpu-1"))
    slurm, hub = cluster("--scrape", node.address)
    first, second = (slurm.submit("--gpus=1", "-w", "gpu-1") for _ in range(2))
    node.body = (
        gpus_of("gpu-1", used=[1])
        + 'gpusight_process_info{gpu="1",UUID="GPU-gpu-1-1",Hostname="gpu-1",pid="5",'
        + f'scheduler="slurm",workload="w",workload_key="{first}"}} 1\n'
    )
    eventually(
        lambda: [gpu["workloads"] for gpu in hub.items("gpus")]
        == [[f"slurm:{second}"], [f"slurm:{first}"], [], []]
    )


def test_short_requeued_suspended_and_heterogeneous_jobs_get_their_time(cluster):
    slurm, hub = cluster("--slurm-interval", "4s")
    hub.wait_for_billed_second()
    short = slurm.submit("--gpus=3", script="sleep 2")
    ended = job(hub, short, state="succeeded")
    eventually(
        lambda: job(hub, short)["gpu_seconds"]
        == pytest.approx(3 * (ended["ended_at"] - ended["started_at"]), abs=0.01)
    )
    again, mixed = slurm.submit("--gpus=1"), slurm.submit("--gpus=1", ":", "--gpus=2")
    first_start = job(hub, again, state="running")["started_at"]
    job(hub, f"{mixed}+1", type="heterogeneous", gpus_allocated=2)
    slurm.run("scontrol", "suspend", again)
    job(hub, again, state="suspended", scheduler_state="SUSPENDED", gpus_allocated=1)
    slurm.run("scontrol", "resume", again)
    slurm.run("scontrol", "requeue", again)
    job(hub, again, state="pending")
    assert job(hub, f"{again}@{first_start}", state="ended")["gpu_seconds"] > 0


@pytest.mark.parametrize("share,asked", [("shard:16", "shard:%d"), ("mps:400", "mps:%d0")])
def test_jobs_split_a_shared_gpu_by_what_they_were_given(cluster, share, asked):
    slurm, hub = cluster(SHARE=share)
    small, large = (slurm.submit(f"--gres={asked % size}", "-w", "gpu-1") for size in (1, 3))
    job(hub, large, gpu_share=0.75)
    job(hub, small, gpu_share=0.25)
    holds(hub.items("nodes")[0], gpus=4, gpus_allocated=1, gpu_mode="shared")


def test_a_controller_that_hangs_makes_its_data_stale_and_ends_no_job(cluster):
    slurm, hub = cluster()
    number = slurm.submit("--gpus=1")
    started_at = job(hub, number, state="running")["started_at"]
    controller = int((slurm.folder / "pid/slurmctld").read_text())
    os.kill(controller, signal.SIGSTOP)
    job(hub, number, state="running", stale=True)
    assert "scontrol ping" in hub.source_error("slurm")
    os.kill(controller, signal.SIGCONT)
    job(hub, number, state="running", stale=False, started_at=started_at)


def test_slurm_is_read_over_ssh(cluster, site):
    slurm, _ = cluster()
    site.add("login", login=f"echo Welcome; export SLURM_CONF={slurm.env['SLURM_CONF']}")
    slurm.submit("--gpus=1", "-J", "remote")
    eventually(lambda: slurm.run("squeue", "-h", "-o%T") == "RUNNING")
    assert (
        "remote"
        in gpusight("jobs", "--slurm-host", "login", "--scrape-port", free_port(), *site.flags).stdout
    )


def test_a_suspended_job_is_billed_until_it_is_cancelled(cluster):
    slurm, hub = cluster()
    number = slurm.submit("--gpus=2")
    job(hub, number, state="running")
    slurm.run("scontrol", "suspend", number)
    assert "Suspended" in job(hub, number, state="suspended")["verdict"]
    at_first = job(hub, number)["gpu_seconds"] or 0
    eventually(lambda: job(hub, number)["gpu_seconds"] > at_first + 10)
    before = job(hub, number)["gpu_seconds"]
    slurm.run("scancel", number)
    job(hub, number, state="cancelled")
    hub.wait_for_readings(3)
    assert job(hub, number)["gpu_seconds"] > before - 3


def test_a_job_that_is_cancelled_while_it_waits_is_kept_with_its_wait(cluster, start_hub, tmp_path):
    slurm, hub = cluster("--data", tmp_path / "data")
    number = slurm.submit("--gpus=1", "--hold")
    submitted_at = job(hub, number, state="pending")["submitted_at"]
    wait_for_clock(submitted_at + 2)
    slurm.run("scancel", number)
    ended = job(hub, number, state="cancelled", started_at=None)
    hub.stop()
    [kept] = start_hub("--scrape", "127.0.0.1:1", "--data", tmp_path / "data").items("workloads?since=1h")
    holds(kept, id=f"slurm:{number}", state="cancelled", started_at=None, gpu_seconds=0)
    assert kept["wait_seconds"] == ended["ended_at"] - ended["submitted_at"] >= 2


def test_jobs_that_end_in_each_way_get_their_cause(cluster, exporter):
    """With no cgroups Slurm cannot say OUT_OF_MEMORY; tests/e2e/test_diagnosis.py plays that."""
    extra = "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\nReturnToService=0\n"
    extra += "PartitionName=urgent Nodes=gpu-1 PriorityTier=9\n"
    node = exporter(series(0, "gpu-1", GPU_UTIL=90, XID_ERRORS=0))
    slurm, hub = cluster("--scrape", node.address, extra=extra)

    def outcome(number, cause):
        return job(hub, number, cause=cause)["outcome"]

    def start(*flags):
        number = slurm.submit("--no-requeue", *flags)
        job(hub, number, state="running")
        return number

    late = start("--gpus=1", "-w", "gpu-2", "-t", "1")
    slurm.run("scontrol", "update", f"JobId={late}", "EndTime=now+2")
    assert outcome(slurm.submit("--gpus=1", script="true"), "none")["lost_gpu_seconds"] == 0
    assert "exit code 3" in outcome(slurm.submit("--gpus=1", script="exit 3"), "application")["summary"]
    assert "signal 11" in outcome(slurm.submit("--gpus=1", script="kill -SEGV $$"), "application")["summary"]
    slurm.run("scancel", cancelled := start("--gpus=1"))
    outcome(cancelled, "cancelled")
    preempted = start("--gres=gpu:4", "-w", "gpu-1", "-c", "8")
    outcome(slurm.submit("-p", "urgent", "--gres=gpu:4", "-c", "8", script="true"), "none")
    outcome(preempted, "preempted")

    struck = slurm.submit(
        "--gres=gpu:4", "-w", "gpu-1", script="until [ -e dead ]; do sleep 0.1; done; exit 1"
    )
    job(hub, struck, state="running")
    node.body = series(0, "gpu-1", GPU_UTIL=0, XID_ERRORS=79)
    [xid] = hub.wait("findings?kind=xid", 1)
    (slurm.folder / "dead").touch()
    assert outcome(struck, "hardware")["findings"] == [xid["id"]]
    card = gpusight("job", struck, "--hub", hub.url).stdout
    assert "Xid 79" in card and xid["id"] in card

    eventually(lambda: hub.get(f"workloads/{late}")["cause"] == "time_limit", 120)
    wide = start("-N", "2", "--gres=gpu:1")
    slurm.run("scontrol", "update", "NodeName=gpu-2", "State=DOWN", "Reason=smoke")
    eventually(lambda: "gpu-2 failed first" in outcome(wide, "hardware")["summary"])
    slurm.run("scontrol", "update", "NodeName=gpu-1", "State=DRAIN", "Reason=new fans")
    eventually(
        lambda: "It was drained: new fans" in gpusight("events", "--node", "gpu-1", "--hub", hub.url).stdout
    )
