"""Looking after a hub: reloads, clients that share its config, restoring, forgetting, and a crowd."""

import json
import os
import resource
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import slurm
from support.base import BINARY, MIB, eventually, free_port, gpusight
from support.exporter import series
from support.hub import Server, fetch

HELD = series(GPU_UTIL=50, labels={"pod": "p", "namespace": "n"})


def test_sighup_reloads_with_no_gap_and_a_mistake_keeps_the_last_config(exporter, start_hub, tmp_path):
    config, first, second = tmp_path / "hub.yml", exporter(HELD), exporter(series(host="b", GPU_UTIL=0))

    def reload(text):
        config.write_text(text)
        hub.process.send_signal(signal.SIGHUP)

    config.write_text(f"scrape: [{first.address}]")
    hub = start_hub("--config", config)
    began = hub.wait("workloads", 1)[0]["started_at"]
    reload(f"scrape: [{first.address}, {second.address}]\ncurrency: EUR\nbackfill: 3d")
    hub.wait("nodes", 2)
    assert (
        hub.get("cluster")["currency"] == "EUR" and "`backfill` has changed, and needs a restart" in hub.log
    )
    reload("scrap: [x]")
    assert "scrap" in hub.wait("findings?kind=monitor", 1)[0]["summary"] and len(hub.items("sources")) == 2
    reload(f"scrape: [{first.address}]")
    hub.wait("findings", 0)
    hub.wait("sources", 1)
    totals, [run] = hub.get("report")["totals"], hub.items("workloads?since=1h")
    assert run["started_at"] == began and totals["unobserved_gpu_seconds"] == 0
    assert totals["gpu_seconds"] == pytest.approx(time.time() - began, abs=1.5)


def test_a_token_file_is_read_again_when_it_changes(exporter, start_hub, tmp_path):
    def status(token):
        return fetch(f"{hub.url}/api/v1/cluster", {"Authorization": f"Bearer {token * 8}"})[0]

    (tmp_path / "token").write_text("old" * 8)
    hub = start_hub("--scrape", exporter(HELD).address, "--token-file", tmp_path / "token")
    assert status("old") == 200
    (tmp_path / "token").write_text("newer" * 8)
    assert (status("old"), status("newer")) == (401, 200)


def test_a_client_with_the_hubs_config_asks_it_or_says_that_it_read_once(exporter, tmp_path, cleanup):
    config, node = tmp_path / "hub.yml", exporter(series(ROW_REMAP_FAILURE=1))
    config.write_text(f"scrape: [{node.address}]\nlisten: 127.0.0.1:{free_port()}\ninterval: 300ms")
    alone = gpusight("findings", "--config", config)
    assert "row_remap" in alone.stdout and "once" in alone.stderr
    hub = Server(tmp_path, ["hub", "--config", config])
    cleanup(hub.stop)
    [finding] = eventually(lambda: json.loads(hub.text("/api/v1/findings"))["items"])
    assert gpusight("ack", finding["id"], "--note", "mine", "--config", config).returncode == 0
    asked = gpusight("findings", "--config", config)
    assert finding["id"] in asked.stdout and "mine" in asked.stdout and asked.stderr == ""


def test_restore_replaces_a_store_that_still_has_its_log(exporter, start_hub, tmp_path):
    data, backup = tmp_path / "data", tmp_path / "monday.db"
    hub = start_hub("--scrape", exporter(HELD).address, "--data", data)
    eventually(lambda: (hub.get("report")["totals"]["gpu_seconds"] or 0) > 2)
    assert gpusight("backup", "--data", data, backup).returncode == 0
    kept = hub.get("report")["totals"]["gpu_seconds"]
    eventually(lambda: hub.get("report")["totals"]["gpu_seconds"] > kept + 3)
    assert "in use" in gpusight("restore", "--data", data, backup).stderr
    hub.stop(signal.SIGKILL)
    (tmp_path / "junk").write_text("x" * 5000)
    assert gpusight("restore", "--data", data, tmp_path / "junk").returncode == 1
    assert (data / "gpusight.db-wal").exists() and gpusight("restore", "--data", data, backup).returncode == 0
    hub = start_hub("--scrape", "127.0.0.1:1", "--data", data)
    assert hub.get("report")["totals"]["busy_gpu_seconds"] == pytest.approx(kept, abs=1.5)


def test_a_read_only_store_is_named_and_blocks_no_later_start(tmp_path, spawn):
    # Root may write to anything, unless it gives that up.
    plain = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    command = [
        *plain,
        BINARY,
        "hub",
        "--scrape",
        "127.0.0.1:1",
        "--listen",
        "127.0.0.1:0",
        "--data",
        tmp_path,
    ]

    def start_and_kill():
        hub = spawn(*command, stdout=subprocess.PIPE)
        assert any(b"http://" in line for line in hub.stdout)
        hub.kill()
        hub.wait()

    start_and_kill()
    for name in ("gpusight.db", "gpusight.db-shm"):
        (tmp_path / name).chmod(0o400)
    refused = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert refused.returncode == 1 and "gpusight.db" in refused.stderr
    (tmp_path / "gpusight.db").chmod(0o600)
    start_and_kill()


@pytest.mark.parametrize("hub_runs", [True, False])
def test_forget_leaves_no_trace_of_a_name_and_keeps_the_totals(played, tmp_path, hub_runs):
    def seconds_by_user():
        return {line["key"]: line["gpu_seconds"] for line in hub.items("report?by=user")}

    data = tmp_path / "data"
    job = slurm.running(7, UserName="zebedee", Name="zebedee-run", **{"tres-alloc": "gres/gpu=2"})
    hub = played({"squeue": [job]}, "--data", data)
    eventually(lambda: seconds_by_user()["zebedee"] > 2)
    assert "has not ended" in gpusight("forget", "zebedee", "--hub", hub.url).stderr
    slurm.answer(tmp_path)
    hub.wait("workloads?state=running", 0)
    hub.wait_for_readings(1)
    before = seconds_by_user()
    if not hub_runs:
        hub.stop()
    where = ["--hub", hub.url] if hub_runs else ["--data", data]
    assert gpusight("forget", "zebede", *where).returncode == 1
    done = gpusight("forget", "zebedee", *where)
    assert done.returncode == 0, done.stderr
    hub = hub if hub_runs else played({}, "--data", data)
    hub.wait_for_ticks(2)
    [alias] = seconds_by_user().keys() - before.keys()
    assert alias in done.stdout and seconds_by_user()[alias] == before["zebedee"]
    assert "zebedee" not in hub.text("/metrics") + hub.text("/api/v1/workloads?since=1h")
    assert [file.name for file in data.iterdir() if file.is_file() and b"zebedee" in file.read_bytes()] == []


def test_each_of_a_crowd_gets_a_whole_answer_or_is_told_when_to_retry(lab_fleet, start_hub):
    def ask(number):
        status, headers, body = fetch(f"{hub.url}/api/v1/gpus?limit={5000 + number}")
        return body.count('"pci_bus_id"') if status == 200 else (status, headers["Retry-After"])

    hub = start_hub("--scrape-file", lab_fleet(512), interval="15s")
    eventually(lambda: hub.get("cluster")["gpus"]["total"] == 4096, 90)
    if b"__asan_init" not in open(BINARY, "rb").read():
        resource.prlimit(hub.process.pid, resource.RLIMIT_AS, (1500 * MIB,) * 2)
    with ThreadPoolExecutor(150) as crowd:
        answers = list(crowd.map(ask, range(150)))
    assert set(answers) <= {4096, (503, "5")} and 4096 in answers and ask(0) == 4096
