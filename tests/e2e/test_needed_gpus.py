"""How many GPUs would have kept waits short."""

import json
import sqlite3
import time

import pytest
from support.base import eventually, free_port, gpusight, holds
from support.exporter import series
from support.slurm_lab import Slurm

MODEL = "NVIDIA H100"
BEGAN = int(time.time()) // 3600 * 3600 - 20 * 86400


def add_jobs(store, count, cluster, every=0, seconds=100):
    """Each had one GPU, and started as soon as it came."""
    place = store.execute(
        "INSERT INTO places (node, model, instance_type, is_imported, cluster) VALUES ('n', ?, '', 0, ?)",
        (MODEL, cluster),
    ).lastrowid
    [(last,)] = store.execute("SELECT coalesce(max(id), 0) FROM run_records")
    details = json.dumps({"listed": True, "gpus_requested": 1, "gpu_wait_seconds": 0})
    store.execute(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :count)"
        " INSERT INTO run_records (id, workload, run, started_at, ended_at, details)"
        " SELECT :last + i, 'slurm:' || (:last + i), 0, :began + i * :every, :began + i * :every + :seconds,"
        " :details FROM n",
        {
            "count": count,
            "last": last,
            "began": BEGAN,
            "every": every,
            "seconds": seconds,
            "details": details,
        },
    )
    store.execute(
        "INSERT INTO ledger (hour, run, place, group_id, first_at, last_at, held)"
        " SELECT CAST(started_at / 3600 AS INTEGER), id, ?, 0, started_at, ended_at, ended_at - started_at"
        " FROM run_records WHERE id > ?",
        (place, last),
    )


@pytest.fixture
def hub_with(exporter, start_hub, tmp_path):
    """A hub with four GPUs, whose store the given function has filled."""
    node = exporter("".join(series(i, "n", {"modelName": MODEL}, GPU_UTIL=0, FB_USED=0) for i in range(4)))
    flags = ["--scrape", node.address, "--data", tmp_path / "data", "--cluster", "east"]

    def start(fill):
        start_hub(*flags).stop()
        with sqlite3.connect(tmp_path / "data/gpusight.db") as store:
            fill(store)
        store.close()
        hub = start_hub(*flags)
        hub.wait("gpus", 4)
        return hub

    return start


def test_the_wait_and_the_cluster_can_be_chosen_and_a_gap_is_never_called_enough(hub_with):
    def fill(store):
        add_jobs(store, 14, "east")
        add_jobs(store, 7, "west")
        for source, since in [("slurm", BEGAN + 86400 + 7200), ("prometheus", BEGAN + 86400 + 9000)]:
            store.execute(
                "INSERT INTO gaps VALUES (NULL, 'unwatched', ?1, ?2, ?2 + 3600, ?2)", (source, since)
            )

    hub = hub_with(fill)

    def asked(more="", seconds=86400):
        return hub.get(f"capacity?from={BEGAN}&to={BEGAN + seconds}&{more}")["totals"]

    # Seven rounds of 100 s start within ten minutes, and two within 100 s.
    holds(asked(), needed_gpus=3, wait_limit_seconds=600, jobs_replayed=21, in_service_gpus=4, gap_seconds=0)
    holds(asked("wait_limit=100s"), needed_gpus=10, needed_for_all_gpus=11)
    holds(asked("cluster=east"), needed_gpus=2, in_service_gpus=4)
    holds(asked("cluster=west"), needed_gpus=1, jobs_replayed=7)
    assert "The need of 3 is within the 4 in service now." in asked()["verdicts"]

    brief = asked(seconds=3600)
    holds(brief, needed_gpus=3, too_short=True)
    assert "too short to size a cluster by" in brief["verdicts"][0]
    assert "in service" not in " ".join(brief["verdicts"])

    gapped = asked(seconds=2 * 86400)
    holds(gapped, needed_gpus=3, gap_seconds=5400)
    assert "Can't tell whether the 4 in service now are enough." in gapped["verdicts"]

    quiet = hub.get("capacity?since=1d")["totals"]
    assert quiet["needed_gpus"] is None and quiet["verdicts"][0].startswith("Can't tell how many")

    printed = gpusight("capacity", "--wait-limit", "100s", "--hub", hub.url).stdout
    assert "10 GPUs would have started 95% of them within 100 seconds" in printed and " 10+ " in printed
    assert "The need of 10 is 6 more than the 4 in service now." in printed
    assert gpusight("capacity", "--wait-limit", "soon", "--hub", hub.url).returncode == 2
    assert hub.status("capacity?wait_limit=soon") == 400

    assert hub.send("maintenance", {"nodes": "n", "for": "1h"})[0] < 300
    eventually(lambda: holds(asked(), gpus=4, in_service_gpus=0))


@pytest.mark.long
def test_past_a_million_jobs_it_says_so_and_a_shorter_period_is_answered(hub_with):
    hub = hub_with(lambda store: add_jobs(store, 1_000_001, "east", every=1, seconds=50))
    whole = hub.get("capacity")["totals"]
    holds(whole, needed_gpus=None, jobs_started=None)
    assert "over 1000000 jobs in this period" in whole["verdicts"][0]
    holds(hub.get(f"capacity?from={BEGAN}&to={BEGAN + 100_000}")["totals"], needed_gpus=50)


@pytest.mark.long
def test_two_hundred_short_tasks_pinned_to_one_node_of_a_real_slurm(cleanup, start_hub):
    slurm = Slurm()
    cleanup(slurm.stop)
    hub = start_hub("--slurm", "--slurm-interval", "500ms", "--scrape-port", free_port(), env=slurm.env)
    slurm.submit("--gres=gpu:4", "-w", "gpu-2")
    hub.wait("workloads?state=running", 1)
    slurm.submit("--gres=gpu:1", "-w", "gpu-1", "--array=1-200", "-o", "/dev/null", script="sleep 1")

    def is_answered():
        totals = hub.get("capacity?wait_limit=1h")["totals"]
        holds(totals, waiting_gpus=0, held_gpus=4, needed_gpus=5, in_service_gpus=8)
        return totals["demand_peak_gpus"] > 190 and totals["jobs_replayed"] > 190

    eventually(is_answered, 220)
