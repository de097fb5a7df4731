"""A disk that fills, changes its size or goes read-only."""

import gzip
import re
import resource
import shutil
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from support.base import MIB, ROOT, eventually, gpusight, needs_root
from support.disk import Disk
from support.exporter import series
from support.hub import bearer
from test_store import assert_has_its_answers

pytestmark = needs_root
HELD = series(GPU_UTIL=50, labels={"pod": "p", "namespace": "n"})


@pytest.fixture
def disk(tmp_path, cleanup):
    return Disk(tmp_path / "disk", "32m", cleanup)


@pytest.fixture
def fleet(exporter):
    return exporter(HELD)


@pytest.fixture
def hub_on(fleet, start_hub):
    return lambda data, *flags: start_hub(
        "--scrape", fleet.address, "--data", data, *flags, interval="100ms", token="t"
    )


def totals(hub):
    return hub.get("report")["totals"]


def wait_for_ledger(hub):
    eventually(lambda: totals(hub)["gpu_seconds"] > 0.2)
    return hub


def value_in(store, query):
    with closing(sqlite3.connect(store)) as connection:
        return connection.execute(query).fetchone()[0]


def test_the_ledger_outlasts_a_stop_on_a_disk_that_stays_full(disk, fleet, hub_on):
    hub = wait_for_ledger(hub_on(disk.data))
    disk.keep_full()
    # So many that the room which SQLite's log already has cannot hold them.
    fleet.body = "".join(
        series(gpu % 8, f"n{gpu // 8}", {"pod": f"{gpu}{'x' * 200}", "namespace": "late"}, GPU_UTIL=50)
        for gpu in range(200)
    )
    eventually(lambda: "cannot write history" in (hub.get("cluster")["store_error"] or ""))
    hub.wait("workloads?group=late", 200)
    late = "workloads?group=late&limit=200&fields=gpu_seconds"
    eventually(lambda: all((run["gpu_seconds"] or 0) > 1 for run in hub.items(late)))
    # It is full at the stop. A writer that is quicker than the last commit would take any reserve.
    disk.stop_filling()
    disk.fill()
    hub.stop()
    disk.make_room()
    query = "SELECT count(DISTINCT run) FROM ledger WHERE run > 0 AND held - unobserved > 0.5"
    assert value_in(disk.data / "gpusight.db", query) >= 200


def test_a_ledger_that_is_lost_all_the_same_is_measured_and_fails_the_exit(fleet, hub_on, tmp_path):
    hub = hub_on(tmp_path / "data")
    began = wait_for_ledger(hub).items("workloads")[0]["started_at"]
    # No reserve helps against this limit. The log stays under it.
    resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, (8192, 8192))
    eventually(lambda: hub.get("cluster")["store_error"])
    hub.wait_for_booking(2)
    lasted = time.time() - began
    hub.process.terminate()
    status = hub.process.wait(20)
    hub.process.returncode = 0  # the fixture expects that
    assert status == 1
    lost = float(re.search(r"are lost, with ([\d.]+) GPU-seconds", hub.log)[1])
    kept = value_in(tmp_path / "data/gpusight.db", "SELECT sum(held) FROM ledger")
    assert lost >= 1 and lasted - 1.5 <= lost + kept <= time.time() - began + 1.5


@pytest.mark.parametrize(
    "before,has_reserve",
    [
        pytest.param(None, False, id="no store"),
        pytest.param(signal.SIGTERM, True, id="stopped"),
        pytest.param(signal.SIGKILL, True, id="killed"),
        pytest.param(signal.SIGTERM, False, id="stopped with no reserve"),
        pytest.param(signal.SIGKILL, False, id="killed with no reserve"),
    ],
)
def test_a_hub_starts_on_a_full_disk_pages_and_stores_what_waited(
    before, has_reserve, disk, fleet, hub_on, receiver
):
    pager, token = receiver(), "t"
    if before:
        hub = wait_for_ledger(hub_on(disk.data))
        token = hub.send("tokens", {"user": "ana"})[1]["token"]
        hub.stop(before)
        if not has_reserve:
            (disk.data / "gpusight.reserve").unlink(missing_ok=True)
    disk.keep_full()
    fleet.body = series(GPU_UTIL=50, ROW_REMAP_FAILURE=1, labels={"pod": "q", "namespace": "n"})
    hub = hub_on(disk.data, "--webhook", pager.url, "--threshold", "monitor.after=0s")
    assert hub.seen_with(bearer(token)).status("me") == 200
    for news in b"row_remap", b"cannot write history":
        eventually(lambda: any(news in request.body for request in pager.requests))
    fleet.body = series(GPU_UTIL=0)
    hub.wait("workloads?state=running", 0)

    disk.make_room()
    eventually(lambda: hub.get("cluster")["store_error"] is None)
    expected = {"k8s:n:Pod:q"} | ({"k8s:n:Pod:p"} if before else set())
    eventually(lambda: {row["key"] for row in hub.items("report?by=workload")} == expected)
    eventually(lambda: hub.items("history?metric=utilization&node=node-a&step=0.1")[0]["points"][-1][1] == 0)
    eventually(lambda: (disk.data / "address").read_text().startswith(hub.url))
    hub.stop()
    assert value_in(disk.data / "gpusight.db", "SELECT count(*) FROM findings WHERE kind = 'row_remap'") == 1


def test_a_disk_with_no_room_for_the_data_folder_is_used_once_it_has(disk, hub_on, receiver):
    disk.remount("nr_inodes=2")
    disk.fill()
    hub = hub_on(disk.data, "--remote-write", receiver(lambda request: (503, "")).url)
    eventually(lambda: hub.get("cluster")["store_error"])
    disk.remount("nr_inodes=1000")
    disk.make_room()
    wait_for_ledger(hub)
    eventually(lambda: list((disk.data / "remote-write").glob("*-*-*")), 10)


@pytest.mark.parametrize("version,spare_kib", [(1, 0), (1, 256), (2, 64)])
def test_an_old_store_with_no_room_to_migrate_gives_its_answers_and_loses_nothing(
    version, spare_kib, start_hub, tmp_path, cleanup
):
    fixture = ROOT / f"tests/stores/{version}.db.gz"
    old = gzip.decompress(fixture.read_bytes())
    disk = Disk(tmp_path / "disk", f"{len(old) // 1024 + spare_kib}k", cleanup)
    (disk.folder / "gpusight.db").write_bytes(old)
    (tmp_path / "none.txt").write_text("# no targets\n")
    flags = ["--scrape-file", tmp_path / "none.txt", "--retention", "100y"]
    hub = start_hub(*flags, "--data", disk.folder)
    eventually(lambda: "make room" in (hub.get("cluster")["store_error"] or ""))
    assert_has_its_answers(hub, fixture)
    hub.stop(signal.SIGKILL)
    shutil.copytree(disk.folder, tmp_path / "after")
    assert_has_its_answers(start_hub(*flags, "--data", tmp_path / "after"), fixture)


def test_a_store_that_began_on_a_small_disk_keeps_history_on_a_large_one(hub_on, tmp_path, cleanup):
    small = Disk(tmp_path / "small", "8m", cleanup)
    hub = wait_for_ledger(hub_on(small.data))
    assert gpusight("backup", "--data", small.data, tmp_path / "copy.db").returncode == 0
    hub.stop(signal.SIGKILL)
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        copy.execute("CREATE TABLE years_of_ledger AS SELECT zeroblob(12000000)")
    assert gpusight("restore", "--data", tmp_path / "large", tmp_path / "copy.db").returncode == 0
    hub, since = hub_on(tmp_path / "large"), time.time()
    route = f"history?metric=utilization&node=node-a&step=0.1&from={since}"
    eventually(lambda: len(hub.items(route)[0]["points"]) >= 10, 10)
    assert hub.get("cluster")["store_error"] is None


def test_the_default_limit_follows_the_size_of_its_disk_and_not_what_others_take(disk, hub_on):
    def limit_mib():
        query = "SELECT sum(value) FROM facts WHERE name = 'max_disk_asked'"
        return (value_in(disk.data / "gpusight.db", query) or 0) / MIB

    hub = wait_for_ledger(hub_on(disk.data))
    assert limit_mib() == pytest.approx(16, abs=2)
    disk.remount("size=128m")
    eventually(lambda: limit_mib() == pytest.approx(64, abs=4))
    (disk.folder / "other").write_bytes(bytes(90 * MIB))
    held = totals(hub)["gpu_seconds"]
    eventually(lambda: totals(hub)["gpu_seconds"] > held + 0.3)
    assert limit_mib() == pytest.approx(64, abs=4)
    (disk.folder / "other").unlink()
    disk.remount("size=24m")
    eventually(lambda: limit_mib() == pytest.approx(12, abs=4))


@pytest.mark.parametrize("trouble", ["read-only", "full"])
@pytest.mark.parametrize("left", ["the store alone", "its log and index", "its log"])
def test_a_backup_of_a_disk_in_trouble_has_all_that_was_committed(trouble, left, disk, hub_on, tmp_path):
    hub = wait_for_ledger(hub_on(disk.data))
    token = hub.send("tokens", {"user": "ana"})[1]["token"]
    held = totals(hub)["gpu_seconds"]
    hub.stop(signal.SIGTERM if left == "the store alone" else signal.SIGKILL)
    assert (disk.data / "gpusight.db-wal").exists() == (left != "the store alone")
    if left == "its log":
        (disk.data / "gpusight.db-shm").unlink()
    disk.remount("ro") if trouble == "read-only" else disk.fill()
    done = gpusight("backup", "--data", disk.data, tmp_path / "copy.db")
    assert done.returncode == 0, done.stderr
    assert value_in(tmp_path / "copy.db", "SELECT sum(held) FROM ledger") >= held - 0.01
    assert gpusight("restore", "--data", tmp_path / "restored", tmp_path / "copy.db").returncode == 0
    assert hub_on(tmp_path / "restored").seen_with(bearer(token)).get("me")["name"] == "ana"
