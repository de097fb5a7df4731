"""A Slurm that hangs, lags, or disagrees with the exporters."""

import time

import pytest

from support.base import eventually, gpusight, holds, wait_for_clock
from support.exporter import series
from support.slurm import NODE, answer, running

EIGHT = {"tres-alloc": "gres/gpu=8"}


def granted(**indexes):
    return "".join(
        f"JobId={job[1:]} JobName=N/A\n   JOB_GRES=x\n"
        f"     Nodes=g1 GRES=gpu:{len(gpus.split(','))}(IDX:{gpus})\n"
        for job, gpus in indexes.items()
    )


@pytest.mark.parametrize("grants", [granted(j1="0", j2="2,3"), ""], ids=["indexes", "counts"])
def test_an_allocation_beats_a_label(played, exporter, grants):
    node = exporter("".join(series(n, "g1", {"hpc_job": 1}, GPU_UTIL=90 * (n == 0)) for n in range(4)))
    jobs = [running(number, **{"tres-alloc": f"gres/gpu={number}"}) for number in (1, 2)]
    four = [NODE | {"Gres": "gpu:4"}]
    hub = played({"sinfo": four, "squeue": jobs, "scontrol": grants}, "--scrape", node.address)
    holders = [gpu["workloads"] for gpu in hub.wait("gpus", 4)]
    assert holders[0] == ["slurm:1"] and sorted(holders[1:]) == [[], ["slurm:2"], ["slurm:2"]]
    assert (not grants or holders[1] == []) and hub.get("workloads/1")["gpu_share"] == 1


@pytest.mark.parametrize("program", ["sacct", "sacctmgr"])
def test_the_queue_is_live_while_accounting_hangs_and_no_job_is_skipped(played, tmp_path, program):
    (tmp_path / f"{program}.hangs").touch()
    answers = {"squeue": [running(1)], "sacct": []}
    hub = played(answers, "--data", tmp_path / "data")
    assert "accounting is behind" in hub.source_error("slurm") and program in hub.source_error("slurm")
    start = int(time.time()) + 1
    answer(tmp_path, squeue=[running(2)], sacct=[])
    eventually(lambda: holds(hub.get("workloads/2"), state="running", stale=False), 5)
    hub.wait_until_stored(start + 3)
    hub.stop()
    (tmp_path / f"{program}.hangs").unlink()
    (tmp_path / "calls").unlink()
    row = dict(JobIDRaw=7, JobID=7, State="COMPLETED", Start=start, End=start + 2, NodeList="g1")
    hub = played({"sacct": [row | {"AllocTRES": "gres/gpu=4"}]}, "--data", tmp_path / "data")
    eventually(lambda: holds(hub.get("workloads/7"), gpu_seconds=8.0))
    hub.wait_until_up("slurm")
    asked_seconds = int((tmp_path / "calls").read_text().split("-S now-")[1].split()[0]) - 60
    assert program != "sacct" or asked_seconds >= 6


def test_a_job_has_one_cost_in_its_row_its_card_and_the_report(played, tmp_path):
    start = int(time.time()) + 2
    hub = played({}, "--slurm-interval", "3s", "--price", "*=3600")
    wait_for_clock(start)
    answer(tmp_path, squeue=[running(1, StartTime=start, **EIGHT)])
    eventually(lambda: hub.get("workloads/1")["gpu_seconds"])
    end = int(time.time())
    hub.wait_until_stored(end + 1)
    times = {1: (start, end), 2: (end, end + 1)}
    answer(
        tmp_path,
        squeue=[
            running(n, State="COMPLETED", StartTime=a, EndTime=b, **EIGHT) for n, (a, b) in times.items()
        ],
    )
    expected = pytest.approx([8 * (end - start), 8], abs=0.01)
    eventually(lambda: [row["cost"] for row in hub.items("report?by=workload&sort=key")] == expected)
    for route in ("workloads?sort=id", "workloads?sort=id&since=1h"):
        assert [row["cost"] for row in hub.items(route)] == expected
    assert [hub.get(f"workloads/{number}")["cost"] for number in times] == expected


def test_a_job_that_goes_quiet_while_its_scheduler_hangs_is_stale_and_not_idle(played, exporter, tmp_path):
    node = exporter(series(host="g1", GPU_UTIL=90))
    one = {"sinfo": [NODE | {"Gres": "gpu:1"}], "squeue": [running(1, **{"tres-alloc": "gres/gpu=1"})]}
    hub = played(one, "--scrape", node.address, "--idle-after", "1s")
    eventually(lambda: hub.get("workloads/1")["busy_gpu_seconds"])
    calls = tmp_path / "calls"
    answered = calls.read_text().count("squeue ")
    (tmp_path / "squeue.hangs").touch()
    eventually(lambda: calls.read_text().count("squeue ") > answered)
    node.body = series(host="g1", GPU_UTIL=0)
    eventually(lambda: hub.get("workloads/1")["stale"])
    hub.wait_for_readings(6, kinds=["scrape"])  # longer than --idle-after
    assert hub.items("findings?state=all") == [] and "Stale" in gpusight("job", 1, "--hub", hub.url).stdout
    (tmp_path / "squeue.hangs").unlink()
    assert hub.wait("findings", 1)[0]["kind"] == "idle"


def test_an_a30s_slices_are_quarters(played):
    slices = running(1, **{"tres-per-node": "gres/gpu:a30_1g.6gb:1"})
    hub = played({"sinfo": [NODE | {"Gres": "gpu:a30_1g.6gb:8"}], "squeue": [slices]})
    assert (hub.items("nodes")[0]["gpus"], hub.get("workloads/1")["gpu_share"]) == (2, 0.25)


@pytest.mark.parametrize("never", ["0", "0002-01-15T07:01:00", "2200-01-01T00:00:00"])
def test_a_time_that_slurm_cannot_mean_is_unknown_in_either_spelling(played, never):
    hub = played({"squeue": [running(1, SubmitTime=never, **EIGHT)]})
    assert eventually(lambda: hub.get("workloads/1"))["submitted_at"] is None
