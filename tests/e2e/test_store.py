"""Nothing is lost: kills, a full disk, damage, backups and old stores."""

import gzip
import hashlib
import json
import random
import resource
import signal
import shutil
import sqlite3
import subprocess
import time

import pytest

from support.base import BINARY, ROOT, eventually, gpusight, let_time_pass, needs_root
from support.exporter import series
from support.hub import bearer

INTERVAL = 0.3


@pytest.fixture
def busy_hub(exporter, start_hub, tmp_path):
    address = exporter(series(GPU_UTIL=50, labels={"pod": "p", "namespace": "n"})).address
    return lambda folder="data": start_hub("--scrape", address, "--data", tmp_path / folder)


def held_seconds(hub):
    return hub.get("report")["totals"]["gpu_seconds"]


@pytest.mark.parametrize("kills", [8, pytest.param(100, marks=pytest.mark.long)])
def test_a_kill_loses_at_most_two_intervals(busy_hub, kills):
    chance, hub = random.Random(kills), busy_hub()
    began = eventually(lambda: hub.items("workloads"))[0]["started_at"]
    for _ in range(kills):
        let_time_pass(chance.uniform(2, 4) * INTERVAL, "the kill comes at a random moment")
        killed_at = time.time()
        hub.stop(signal.SIGKILL)
        hub = busy_hub()
        points = hub.items(
            f"history?metric=utilization&node=node-a&step=0.05&from={killed_at - 5}&to={killed_at}"
        )[0]["points"]
        assert killed_at - points[-1][0] <= 2 * INTERVAL
    eventually(lambda: abs(held_seconds(hub) - (time.time() - began)) < 3 * INTERVAL)
    assert [row["key"] for row in hub.items("report?by=workload")] == ["k8s:n:Pod:p"]


@pytest.mark.long
def test_kills_lose_no_closing_token_or_event_that_was_answered_for(exporter, start_hub, tmp_path):
    chance, fleet, tokens, closed = random.Random(1), exporter(series(GPU_UTIL=50)), {}, []
    for turn in range(101):
        fleet.body = series(GPU_UTIL=50, labels={"pod": f"p{turn}", "namespace": "n"})
        hub = start_hub("--scrape", fleet.address, "--data", tmp_path / "data", token="t")
        assert [month["month"] for month in hub.items("statements?closed=true&sort=-month")] == closed
        assert hub.get("audit?action=close_month")["total"] == turn
        for token, is_revoked in list(tokens.items())[-4:] if turn < 100 else tokens.items():
            assert hub.seen_with(bearer(token)).status("me") == (401 if is_revoked else 200)
        eventually(lambda: hub.items(f"events?kind=job_started&workload=k8s:n:Pod:p{turn}"))
        let_time_pass(chance.uniform(0, 2) * INTERVAL, "the kill comes at a random moment")
        closed.append(f"{2025 - turn // 12}-{12 - turn % 12:02}")
        assert hub.send(f"statements/{closed[-1]}/close")[0] == 200
        made = hub.send("tokens", {"user": f"u{turn}"})[1]
        tokens[made["token"]] = turn % 2 and hub.send(f"tokens/{made['id']}", method="DELETE")[0] == 200
        started = hub.get("events?kind=job_started")["total"]
        hub.stop(signal.SIGKILL)
        assert started == turn + 1


def test_a_full_disk_keeps_the_live_view_says_so_and_resumes(busy_hub):
    hub = busy_hub()
    began = eventually(lambda: hub.items("workloads"))[0]["started_at"]
    resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, (8192, resource.RLIM_INFINITY))
    eventually(lambda: "make room" in (hub.get("cluster")["store_error"] or ""))
    hub.wait_for_booking(10 * INTERVAL)
    assert (
        hub.items("gpus")[0]["state"] == "busy"
        and hub.metric("gpusight_store_up") == [0]
        and "cannot write history" in hub.log
    )
    resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    eventually(
        lambda: hub.get("cluster")["store_error"] is None
        and abs(held_seconds(hub) - (time.time() - began)) < 3 * INTERVAL
    )


def make_newer(path):
    with sqlite3.connect(path) as store:
        store.execute("PRAGMA user_version = 99")
    store.close()


@pytest.mark.parametrize(
    "spoil,cause",
    [
        (make_newer, "newer"),
        (lambda path: path.write_bytes(b"x" * 5000), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:100000]), "damaged"),
        (
            lambda path: path.write_bytes(
                path.read_bytes()[:65536] + b"\xff" * (path.stat().st_size - 65536)
            ),
            "damaged",
        ),
    ],
)
def test_a_store_that_is_in_use_newer_or_damaged_is_refused_untouched(busy_hub, tmp_path, spoil, cause):
    hub, flags = busy_hub(), ["hub", "--listen", "127.0.0.1:0", "--data", tmp_path / "data"]
    assert "in use by another hub" in gpusight(*flags).stderr
    hub.stop()
    spoil(tmp_path / "data/gpusight.db")
    before = {path: path.read_bytes() for path in (tmp_path / "data").iterdir()}
    done = gpusight(*flags)
    assert done.returncode == 1 and cause in done.stderr
    assert {path: path.read_bytes() for path in (tmp_path / "data").iterdir()} == before


def test_a_backup_of_a_live_store_is_restored_as_the_manual_says(busy_hub, tmp_path):
    hub = busy_hub()
    eventually(lambda: held_seconds(hub) > 1)
    (tmp_path / "restored").mkdir()
    backup = ["backup", "--data", tmp_path / "data", tmp_path / "restored/gpusight.db"]
    assert gpusight(*backup).returncode == 0 and "exists already" in gpusight(*backup).stderr
    assert held_seconds(busy_hub("restored")) > 1


@pytest.mark.parametrize(
    "fixture", sorted((ROOT / "tests/stores").glob("*.db.gz")), ids=lambda path: path.name
)
def test_a_store_of_each_released_format_opens_whole(fixture, start_hub, tmp_path):
    (tmp_path / "gpusight.db").write_bytes(gzip.decompress(fixture.read_bytes()))
    (tmp_path / "none.txt").write_text("# no targets\n")
    hub = start_hub("--scrape-file", tmp_path / "none.txt", "--data", tmp_path, "--retention", "100y")
    assert_has_its_answers(hub, fixture)


def assert_has_its_answers(hub, fixture):
    for route, items in json.loads(fixture.with_suffix("").with_suffix(".json").read_text()).items():
        assert [
            {key: got[key] for key in item} for got, item in zip(hub.items(route), items, strict=True)
        ] == items
    closed = fixture.with_suffix("").with_suffix(".closed.json")
    for route, digest in json.loads(closed.read_text()).items() if closed.exists() else []:
        assert hashlib.sha256(hub.text(f"/api/v1/{route}").encode()).hexdigest() == digest, route


@needs_root
def test_it_starts_where_only_its_data_folder_can_be_written(spawn, tmp_path):
    (tmp_path / "none.txt").write_text("# no targets\n")
    shutil.copy(BINARY, tmp_path / "gpusight")  # the checkout may be in a folder that is covered
    script = f"mount --bind {tmp_path} /mnt; for d in /tmp /var/tmp; do mount -t tmpfs -o ro none $d; done; "
    script += "exec /mnt/gpusight hub --listen 127.0.0.1:0 --scrape-file /mnt/none.txt --data /mnt/data"
    hub = spawn("unshare", "-m", "sh", "-ec", script, cwd="/proc", stdout=subprocess.PIPE)
    assert hub.stdout.readline().startswith(b"Watching")
