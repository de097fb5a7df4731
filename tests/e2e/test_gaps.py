"""A month is closed only once all of its time is accounted for."""

import csv
import io
import os
import pty
import subprocess
import time

import pytest

from support import slurm
from support.accounts import at, job
from support.base import BINARY, eventually, faked_clock, gpusight, holds, let_time_pass
from support.exporter import series
from support.prometheus import Prometheus

HOUR, DAY = 3600, 86400
STOPPED, RESTARTED = at("2026-10-20T00:00Z"), at("2026-11-01T06:00Z")
NOVEMBER = at("2026-11-01T00:00Z")
ONE_GPU = {"tres-alloc": "gres/gpu=1", "UserName": "ana", "Account": "vision"}


@pytest.fixture
def hub_at(start_hub, tmp_path):
    slurm.install(tmp_path)

    def start(moment, *flags):
        env = faked_clock(FAKETIME=f"{moment - time.time():+.0f}") | {"PATH": f"{tmp_path}:/usr/bin:/bin"}
        return start_hub("--data", tmp_path / "data", "--price", "1", "--timezone", "UTC", *flags, env=env)

    return start


SLURM = ["--slurm", "--slurm-interval", "1s", "--scrape-port", "1"]


def run_briefly(hub):
    def held():
        return hub.get("report?from=0")["totals"]["gpu_seconds"]

    before = held()
    eventually(lambda: held() > (before or 0) + 0.5)
    hub.stop()


def complete(hub, month="2026-10"):
    return eventually(lambda: (made := hub.get(f"statements/{month}"))["complete"] and made, 60)


def keep_to_its_window(folder):
    """Like the real one, sacct then gives only the jobs that ran between -S and -E."""
    (folder / "sacct").rename(folder / "sacct.all")
    (folder / "sacct").write_text(
        (folder / "sacct.all")
        .read_text()
        .replace(
            "if isinstance(answer, list):",
            """if isinstance(answer, list):
    ages = re.search(r"-S now-(\\d+) -E now-?(\\d*)", line).groups()
    first, last = (time.time() - int(age or 0) for age in ages)
    answer = [row for row in answer if row["Start"] <= last and row["End"] >= first]""",
        )
    )
    (folder / "sacct").chmod(0o755)


def test_twelve_days_down_are_a_gap_until_sacct_has_filled_them_unasked(hub_at, tmp_path):
    keep_to_its_window(tmp_path)
    watched = slurm.running(1, StartTime=STOPPED - 5, **ONE_GPU)
    slurm.answer(tmp_path, squeue=[watched], sacct=[])
    run_briefly(hub_at(STOPPED, *SLURM))
    still_running = slurm.running(2, StartTime=NOVEMBER - 10 * HOUR, **ONE_GPU)
    slurm.answer(tmp_path, squeue=[still_running])
    hub = hub_at(RESTARTED, *SLURM)
    assert "accounting is on" in hub.source_error("gaps")
    [gap] = hub.get("statements/2026-10")["gaps"]
    holds(gap, cause="unread", source="slurm", to=NOVEMBER)
    assert gap["from"] == pytest.approx(STOPPED, abs=30)
    status, refusal = hub.send("statements/2026-10/close")
    assert status == 409 and "--force" in refusal["error"]
    assert "It is not complete" in gpusight("statement", "--month", "2026-10", "--hub", hub.url).stdout
    assert "It is not complete" in hub.text("/api/v1/statements/2026-10?format=html")
    assert hub.get("statements/2026-09")["complete"]
    hub.stop()

    ended = [job(1, STOPPED - 5, STOPPED + DAY, node="g1")] + [
        job(10 + day, STOPPED + day * DAY, STOPPED + day * DAY + 5 * HOUR, 2, node="g1")
        for day in range(1, 12)
    ]
    slurm.answer(tmp_path, squeue=[still_running], sacct=ended)
    hub = hub_at(RESTARTED + 60, *SLURM)
    assert complete(hub)["total"] == 24 + 11 * 5 * 2 + 10
    holds(hub.get("workloads/1"), ended_at=STOPPED + DAY, state="succeeded", cause="none")
    hub.wait("sources?kind=backfill", 0)
    status, closed = hub.send("statements/2026-10/close")
    assert status == 200 and holds(closed, total=144, complete=True, gaps=[])


def test_a_backfill_holds_the_month_open_and_bills_a_job_that_still_runs(hub_at, tmp_path):
    running = slurm.running(2, StartTime=NOVEMBER - 100 * HOUR, **ONE_GPU)
    slurm.answer(tmp_path, squeue=[running], sacct=[job(1, STOPPED, STOPPED + 7 * HOUR, node="g1")])
    (tmp_path / "sacct.hangs").touch()
    hub = hub_at(RESTARTED, *SLURM, "--backfill", "40d")
    done = gpusight("close", "last", "--hub", hub.url)
    assert done.returncode == 1 and "the backfill from slurm is not done" in done.stderr
    hub.stop()
    (tmp_path / "sacct.hangs").unlink()
    began, hub = time.time(), hub_at(RESTARTED + 30, *SLURM)
    assert complete(hub)["total"] == 107
    assert hub.get("workloads/2")["gpu_seconds"] == pytest.approx(106 * HOUR, abs=120)
    end = RESTARTED + 31 + int(time.time() - began)
    slurm.answer(tmp_path, squeue=[running | {"State": "COMPLETED", "EndTime": end}], sacct=[])
    owed = pytest.approx(end - NOVEMBER + 100 * HOUR, abs=1)
    eventually(lambda: hub.items("report?by=workload&from=0&key=slurm:2")[0]["gpu_seconds"] == owed)
    assert hub.get("workloads/2")["gpu_seconds"] == pytest.approx(owed.expected, abs=60)


def test_a_named_clusters_past_is_imported_under_its_name(hub_at, tmp_path):
    slurm.answer(tmp_path, sacct=[job(1, STOPPED, STOPPED + 7 * HOUR, node="g1")])
    (tmp_path / "ssh").write_text("#!/bin/sh\nexec sh\n")
    (tmp_path / "ssh").chmod(0o755)
    hub = hub_at(RESTARTED, "--slurm-host", "east=login", "--scrape-port", "1", "--backfill", "20d")
    [group] = complete(hub)["items"]
    assert [(one["id"], one["amount"]) for one in group["users"][0]["jobs"]] == [("slurm:east/1", 7)]


def test_time_that_no_source_remembers_stays_a_gap_and_closes_only_by_force(hub_at, exporter):
    flags = ["--scrape", exporter(series(labels={"pod": "p", "namespace": "ml"}, GPU_UTIL=50)).address]
    run_briefly(hub_at(STOPPED - 300, *flags))
    run_briefly(hub_at(STOPPED, *flags))
    hub = hub_at(RESTARTED, *flags)
    eventually(lambda: hub.get("statements/2026-11")["total"])
    [gap] = hub.get("statements/2026-10")["gaps"]
    assert gap["cause"] == "unwatched" and gap["from"] == pytest.approx(STOPPED, abs=30)
    assert gpusight("close", "2026-10", "--hub", hub.url).returncode == 1
    done = gpusight("close", "2026-10", "--force", "--hub", hub.url)
    assert done.returncode == 0 and "none of them remembers that time" in done.stderr
    holds(hub.get("statements/2026-10"), closed=True, complete=False, gaps=[gap])
    [row] = csv.DictReader(io.StringIO(hub.text("/api/v1/statements/2026-10?format=csv")))
    holds(row, closed="true", complete="false")


def test_a_prometheus_fills_the_hubs_downtime_unasked(exporter, spawn, start_hub, tmp_path):
    node = exporter(series(GPU_UTIL=0))
    flags = ["--prometheus", Prometheus(tmp_path, spawn, node.address).url, "--data", tmp_path / "data"]
    hub = start_hub(*flags)
    eventually(lambda: hub.get("report")["totals"]["free_gpu_seconds"])
    hub.stop()
    let_time_pass(2, "the hub is down before the pod starts")
    node.body = series(labels={"pod": "p", "namespace": "ml"}, GPU_UTIL=100)
    let_time_pass(6, "the pod runs for so long")
    node.body = series(GPU_UTIL=0)
    let_time_pass(4, "the hub is down after the pod ends")
    hub = start_hub(*flags)
    [row] = eventually(lambda: "backfill is done" in hub.log and hub.items("report?by=group"))
    assert row["key"] == "ml" and row["busy_gpu_seconds"] == pytest.approx(6, abs=2)
    assert hub.get("statements/this")["complete"]


def test_downtime_that_prometheus_has_no_samples_for_is_a_gap(exporter, spawn, start_hub, tmp_path):
    node = exporter(series(GPU_UTIL=0))
    data = ["--data", tmp_path / "data"]
    earlier = start_hub("--scrape", node.address, *data, env=faked_clock(FAKETIME="-2h"))
    eventually(lambda: earlier.get("report")["totals"]["free_gpu_seconds"])
    earlier.stop()
    hub = start_hub("--prometheus", Prometheus(tmp_path, spawn, node.address).url, *data)
    eventually(lambda: "backfill is done" in hub.log, 60)
    gaps = hub.get("statements/last")["gaps"] + hub.get("statements/this")["gaps"]
    assert {gap["cause"] for gap in gaps} == {"no_samples"}
    assert sum(gap["to"] - gap["from"] for gap in gaps) == pytest.approx(2 * HOUR, abs=120)


@pytest.mark.parametrize("typed,is_closed", [("y", True), ("", False)])
def test_closing_says_first_what_it_will_freeze_and_on_a_terminal_asks(books, typed, is_closed):
    jobs = [job(1, NOVEMBER, NOVEMBER + 3 * HOUR), job(2, NOVEMBER, NOVEMBER + 2 * HOUR, node="a1")]
    hub = books.open(jobs, "--price", "H100=2", "--timezone", "UTC", backfill="45d")
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [BINARY, "close", "last", "--hub", hub.url], stdin=theirs, stderr=theirs
    ) as command:
        os.close(theirs)
        said = b""
        while b"[y/N]" not in said:
            said += os.read(ours, 4096)
        assert not hub.get("statements/2026-11")["closed"]
        os.write(ours, f"{typed}\n".encode())
    os.close(ours)
    assert b"Closing 2026-11 freezes its statement at $6.00, for 5.0 GPU-hours" in said
    assert b"2.0 of those GPU-hours have no price" in said
    assert (command.returncode == 0) == is_closed == hub.get("statements/2026-11")["closed"]
