"""Slurm's past, on the first day."""

import re
import time

import pytest

from support import slurm
from support.accounts import job, wait_for_backfill
from support.base import eventually, free_port, holds, let_time_pass
from support.exporter import series
from support.slurm_lab import Slurm


def run_jobs(lab):
    lab.run("sacctmgr", "-i", "add", "account", "vision,speech")
    lab.run("sacctmgr", "-i", "add", "user", lab.run("id", "-un"), "account=vision,speech")
    requeued = lab.submit("-A", "vision", "--gres=gpu:1", script="sleep 6")
    lab.submit("-A", "speech", "--gres=gpu:h100:2", "-w", "gpu-2", script="sleep 3")
    lab.submit("-A", "vision", "--array=1-3", "--gpus=1", script="sleep 2")
    lab.submit("-A", "speech", "-N2", "--gpus=3", script="sleep 2; exit 1")
    lab.submit("-A", "speech", script="sleep 1")
    lab.run("scancel", lab.submit("-A", "vision", "--gpus=1", "--hold"))
    eventually(lambda: lab.run("squeue", "-hj", requeued, "-o%T") == "RUNNING")
    let_time_pass(2, "its first run lasts so long")
    lab.run("scontrol", "requeue", requeued)
    eventually(lambda: lab.run("squeue", "-hj", requeued, "-o%T") == "PENDING")
    lab.run("scontrol", "update", f"JobId={requeued}", "StartTime=now")
    eventually(
        lambda: not lab.run("squeue", "-h") and "Unknown" not in lab.run("sacct", "-aXDn", "-oEnd"), 90
    )
    return requeued


def move_into_the_past(lab, began):
    """Each second becomes hours, from 40 days ago. One node is gone since."""
    start = began - 40 * 86400
    moved = ", ".join(
        f"time_{name} = IF(time_{name}, {start} + (time_{name} - {began}) * 9001, 0)"
        for name in ("submit", "eligible", "start", "end")
    )
    lab.run(
        "mariadb",
        "--no-defaults",
        "-uroot",
        "-S",
        lab.folder / "run/mariadb.socket",
        "slurm_acct_db",
        "-e",
        f"UPDATE lab_job_table SET {moved}, nodelist = IF(nodelist = 'gpu-2', 'gone-2', nodelist);"
        f"UPDATE lab_event_table SET time_start = {start - 86400} WHERE node_name = '' AND time_end = 0",
    )
    days = [time.strftime("%F", time.localtime(at)) for at in (start - 86400, start + 20 * 86400)]
    lab.run("sacctmgr", "-i", "rollup", *days)
    return days


def test_a_real_slurmdbds_jobs_come_to_sreports_hours_however_often_they_are_imported(
    cleanup, start_hub, tmp_path
):
    lab = Slurm(ACCOUNTING="1")
    cleanup(lab.stop)
    began = int(time.time())
    requeued = run_jobs(lab)
    first, last = move_into_the_past(lab, began)
    # The controller would tell of them again, at their first times.
    lab.run("sh", "-c", "echo MinJobAge=2 >> slurm.conf; scontrol reconfigure")
    eventually(lambda: not lab.run("squeue", "-h", "-t", "all"), 120)
    told = lab.run(
        "sreport",
        "-nP",
        "-t",
        "seconds",
        "-T",
        "gres/gpu",
        "cluster",
        "AccountUtilizationByUser",
        f"start={first}",
        f"end={last}",
        "format=Account,Login,Used",
    )
    expected = {
        account: int(used)
        for account, login, used in (line.strip().split("|") for line in told.splitlines())
        if login and int(used)
    }
    assert set(expected) == {"vision", "speech"}
    for _ in range(2):
        hub = start_hub(
            "--slurm",
            "--backfill",
            "365d",
            "--scrape-port",
            free_port(),
            "--data",
            tmp_path / "data",
            "--price",
            "H100=3600",
            env=lab.env,
        )
        wait_for_backfill(hub)
        rows = hub.items("report?by=group&from=0")
        assert {row["key"]: row["gpu_seconds"] for row in rows} == pytest.approx(expected, abs=0.01)
        assert {row["key"]: row["cost"] for row in rows} == pytest.approx(expected, abs=0.01)
        runs = hub.items("workloads?from=0")
        assert (
            len(runs) == 7
            and len([run for run in runs if re.match(f"slurm:{requeued}(@|$)", run["id"])]) == 2
        )
        assert [run["cause"] for run in runs if run["state"] == "failed"] == ["application"]
        [array] = {run["sweep"] for run in runs} - {None}
        sweep = hub.get(f"sweeps/{array}")
        holds(sweep, state="succeeded", task_count=3, failed=[])
        assert sweep["cost"] == pytest.approx(sum(run["cost"] for run in runs if run["sweep"]))
        assert (
            hub.items("report?by=node&from=0&key=gone-2")[0]["gpu_seconds"]
            and hub.get("cluster")["nodes"]["total"] == 2
        )
        hub.stop()


def test_a_label_and_sacct_tell_of_one_job(played, exporter, start_hub, tmp_path):
    def labelled(**labels):
        return series(0, "g1", labels, GPU_UTIL=80 * len(labels)) + series(1, "g1", GPU_UTIL=0)

    node = exporter(labelled(hpc_job=7))
    flags = ["--scrape", node.address, "--data", tmp_path / "data"]
    hub = start_hub(*flags)
    eventually(lambda: hub.get("report")["totals"]["gpu_seconds"] > 3)
    node.body, end = labelled(), int(time.time()) - 1
    eventually(
        lambda: hub.get("workloads/7")["ended_at"] and hub.get("report")["totals"]["free_gpu_seconds"] > 8
    )
    hub.stop()
    period = f"report?from={end - 60}&to={time.time() + 7200}"
    answers = {"sinfo": [slurm.NODE | {"Gres": "gpu:2"}], "sacct": [job(7, end - 7200, end, node="g1")]}
    for _ in range(2):
        hub = played(answers, *flags, "--backfill", "1d")
        wait_for_backfill(hub)
        eventually(
            lambda: [
                holds(row, id="slurm:7", user="ana", gpu_seconds=7200.0)
                for row in hub.items("workloads?from=0")
            ]
            == [True]
        )
        [row] = hub.items("report?by=group&from=0")
        assert (
            holds(row, key="vision", gpu_seconds=7200.0)
            and row["busy_gpu_seconds"] > 0.5
            and row["utilization"] == pytest.approx(0.8)
        )
        assert hub.get(period)["totals"]["free_gpu_seconds"] > 8
        hub.stop()


def test_a_job_that_was_running_at_the_first_start_is_billed_whole_when_it_ends(played, tmp_path):
    start, one = int(time.time()) - 7200, {"tres-alloc": "gres/gpu=2"}
    hub = played(
        {"squeue": [slurm.running(1, StartTime=start, **one)], "sacct": []},
        "--backfill",
        "30d",
        "--price",
        "3600",
    )
    wait_for_backfill(hub)
    end = int(time.time())
    slurm.answer(
        tmp_path, squeue=[slurm.running(1, State="COMPLETED", StartTime=start, EndTime=end, **one)], sacct=[]
    )
    owed = pytest.approx(2 * (end - start), abs=0.01)
    eventually(lambda: [hub.items(route)[0]["cost"] for route in ("workloads", "report")] == [owed, owed])
    windows = re.findall(r"-S now-(\d+) -E now-(\d+)", (tmp_path / "calls").read_text())
    assert len(windows) >= 5 and max(int(first) - int(last) for first, last in windows) < 7.1 * 86400


def test_accounts_that_fail_or_have_no_gpus_say_so(played, tmp_path):
    hub = played({}, "--backfill", "2d")
    assert "accounting is on" in hub.source_error("2d")
    slurm.answer(
        tmp_path, sacct=[job(1, int(time.time()) - 9000, int(time.time()) - 8000, AllocTRES="cpu=4")]
    )
    eventually(lambda: "AccountingStorageTRES" in hub.source_error("2d"))
