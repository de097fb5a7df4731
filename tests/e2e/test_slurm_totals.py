"""Slurm's own totals against its jobs, on a real Slurm whose nodes have two models and private jobs."""

import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from support.base import BINARY, eventually, gpusight, holds
from support.slurm_lab import Slurm

PRICES = ["--price", "a100=3600", "--price", "t4=360"]


@pytest.fixture(scope="module")
def lab():
    with tempfile.NamedTemporaryFile("w", suffix=".sh", delete=False) as epilog:
        epilog.write('#!/bin/sh\n[ ! -e "$0.slow" ] || sleep 3\n')
    os.chmod(epilog.name, 0o755)
    slurm = Slurm(f"PrivateData=jobs\nEpilog={epilog.name}\n", MIXED="1")
    slurm.slow_epilog = Path(epilog.name + ".slow")
    yield slurm
    slurm.stop()
    os.unlink(epilog.name)


@pytest.fixture
def slurm(lab):
    yield lab
    lab.slow_epilog.unlink(missing_ok=True)
    lab.run("scancel", "--me")
    eventually(lambda: not lab.run("squeue", "-h"))


@pytest.fixture
def watch(start_hub):
    def start(slurm, *flags, **options):
        usual = [
            "--slurm",
            "--slurm-interval",
            "300ms",
            "--scrape-port",
            1,
            "--threshold",
            "mismatch.after=1s",
        ]
        hub = start_hub(*usual, *PRICES, *flags, env=slurm.env, **options)
        eventually(lambda: hub.get("cluster")["gpus"]["total"] == 8)
        return hub

    return start


def job(hub, number, **expected):
    return eventually(lambda: holds(found := hub.get(f"workloads/{number}"), **expected) and found, 10)


def node(hub, name, **expected):
    eventually(lambda: holds(hub.items(f"nodes?name={name}")[0], **expected), 10)


def assert_all_explained(hub):
    assert hub.items("findings?state=all&kind=mismatch") == []
    assert [run["id"] for run in hub.items("workloads") if run["id"].startswith("unattributed")] == []


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs a second user")
def test_jobs_that_are_hidden_from_the_hub_are_unattributed_and_a_mismatch(slurm, watch, cleanup):
    home = Path(tempfile.mkdtemp())
    cleanup(lambda: shutil.rmtree(home))
    shutil.chown(home, "nobody")
    slurm.folder.chmod(0o755)
    become = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", shutil.copy(BINARY, home)]
    slurm.submit("--gres=gpu:a100:3", "-w", "gpu-1")
    hub = watch(slurm, "--data", home / "data", program=become)
    (finding,) = hub.wait("findings?kind=mismatch", 1)
    holds(finding["evidence"], gpus_given=3, gpus_found=0)
    assert finding["node"] == "gpu-1" and "PrivateData" in str(finding)
    node(hub, "gpu-1", gpus_allocated=3, gpus_free=1)
    assert [run["id"].split(":")[0] for run in hub.items("workloads")] == ["unattributed"]
    assert [(offer["node"], offer["model"]) for offer in hub.items("free?node=gpu-1")] == [("gpu-1", "t4")]


def test_an_exclusive_job_has_and_pays_for_every_gpu_of_its_node(slurm, watch):
    hub = watch(slurm)
    hub.wait_for_billed_second()
    number = slurm.submit("--exclusive", "-w", "gpu-1", script="sleep 3")
    job(hub, number, state="running", gpus_allocated=4)
    assert {offer["node"] for offer in hub.items("free")} == {"gpu-2"}
    seconds = job(hub, number, state="succeeded")["duration_seconds"]
    job(
        hub,
        number,
        gpu_seconds=pytest.approx(4 * seconds, abs=0.01),
        cost=pytest.approx(3.1 * seconds, abs=0.01),
    )
    assert_all_explained(hub)


def test_each_model_of_a_node_has_its_own_price_count_and_request(slurm, watch):
    hub = watch(slurm)
    offers = {offer["model"]: offer["ask_for"].split()[-1] for offer in hub.items("free?node=gpu-1")}
    assert offers == {"a100": "--gres=gpu:a100:1", "t4": "--gres=gpu:t4:1"}
    hub.wait_for_billed_second()
    numbers = {model: slurm.submit(ask, "-w", "gpu-1", script="sleep 2") for model, ask in offers.items()}
    for model, price in (("a100", 1), ("t4", 0.1)):
        seconds = job(hub, numbers[model], state="succeeded")["duration_seconds"]
        job(hub, numbers[model], cost=pytest.approx(price * seconds, abs=0.01))
    assert {row["model"]: row["gpus"] for row in hub.items("capacity")} == {"a100": 6, "t4": 2}
    assert_all_explained(hub)


def test_a_requeued_run_says_so_and_keeps_its_gpus_while_it_completes(slurm, watch):
    hub = watch(slurm)
    number = slurm.submit("--gres=gpu:a100:2", "-w", "gpu-1")
    started_at = job(hub, number, state="running")["started_at"]
    hub.wait_until_stored(started_at + 1)
    slurm.slow_epilog.touch()
    slurm.run("scontrol", "requeue", number)
    job(hub, number, scheduler_state="COMPLETING", started_at=started_at, gpus_allocated=2)
    node(hub, "gpu-1", gpus_free=2)
    job(hub, number, state="pending")
    first, latest = f"slurm:{number}@{started_at:.0f}", f"slurm:{number}"
    assert "requeued" in job(hub, first, cause="preempted")["outcome"]["summary"]
    assert re.search("Cause +requeued", gpusight("job", first, "--hub", hub.url).stdout)
    listed = gpusight("jobs", "--state", "all", "--hub", hub.url).stdout
    assert re.search(f"{first} .* requeued ", listed) and "preempted" not in listed
    for own, other in ((first, latest), (latest, first)):
        assert [run["id"] for run in hub.get(f"workloads/{own}")["runs"]] == [first, latest]
        assert f"{other} (" in gpusight("job", own, "--hub", hub.url).stdout
    assert_all_explained(hub)


def test_heterogeneous_and_suspended_jobs_and_a_reservation_are_all_accounted_for(slurm, watch, cleanup):
    hub = watch(slurm)
    number = slurm.submit("--gres=gpu:t4:1", "-w", "gpu-1", ":", "--gres=gpu:a100:2", "-w", "gpu-2")
    job(hub, f"{number}+0", type="heterogeneous", gpus_allocated=1, nodes=["gpu-1"])
    job(hub, f"{number}+1", type="heterogeneous", gpus_allocated=2, nodes=["gpu-2"])
    single = slurm.submit("--gres=gpu:a100:1", "-w", "gpu-1")
    job(hub, single, state="running")
    slurm.run("scontrol", "suspend", single)
    terms = "Reservation=r Nodes=gpu-2 StartTime=now Duration=10 Users=root Flags=ignore_jobs"
    slurm.run("scontrol", "create", *terms.split())
    cleanup(lambda: slurm.run("scontrol", "delete", "Reservation=r"))
    node(hub, "gpu-2", status="up", healthy=True, gpus_allocated=2, gpus_unavailable=2)
    hub.wait_for_readings(7)  # three polls, and then mismatch.after
    node(hub, "gpu-1", gpus_allocated=2, gpus_free=2)
    assert_all_explained(hub)


def test_free_says_that_slurm_is_silent_while_it_hangs(slurm, watch):
    hub = watch(slurm)
    assert hub.get("free")["silent_schedulers"] == []
    controller = int((slurm.folder / "pid/slurmctld").read_text())
    os.kill(controller, signal.SIGSTOP)
    try:
        (silent,) = eventually(lambda: hub.get("free")["silent_schedulers"], 10)
        said = gpusight("free", "--hub", hub.url)
    finally:
        os.kill(controller, signal.SIGCONT)
    holds(silent, scheduler="slurm", nodes=2)
    assert said.returncode == 1 and "Slurm is silent" in said.stdout and "Nothing fits" not in said.stdout


@pytest.mark.parametrize("share,asked", [("shard:16", "shard:%d"), ("mps:400", "mps:%d")])
def test_shares_add_up_to_the_nodes_total(watch, cleanup, share, asked):
    slurm = Slurm(SHARE=share)
    cleanup(slurm.stop)
    hub = watch(slurm)
    quarter = int(share.split(":")[1]) // 16
    requests = {0.25: asked % quarter, 0.5: asked % (2 * quarter), 2: "gpu:2"}
    numbers = {part: slurm.submit(f"--gres={request}", "-w", "gpu-1") for part, request in requests.items()}
    for number in numbers.values():
        job(hub, number, state="running")
    node(hub, "gpu-1", gpus_given=2.75, gpus_found=2.75, gpus_allocated=3, gpus_free=1)
    slurm.run("scancel", numbers[0.25], numbers[0.5])
    node(hub, "gpu-1", gpus_given=2, gpus_found=2, gpus_free=2)
    assert_all_explained(hub)
