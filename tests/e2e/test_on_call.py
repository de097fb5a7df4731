"""Planned work and silences page nobody, no message is lost, and the hub says when it is blind."""

import json
import resource
import shutil
import signal
import sqlite3
import threading
import time
from datetime import datetime

import pytest

from support.alertmanager import Alertmanager
from support.base import eventually, gpusight, holds, wait_for_more
from support.exporter import series
from support.hub import fetch

SOUND, SICK = series(ROW_REMAP_FAILURE=0), series(ROW_REMAP_FAILURE=1)
# Longer than a webhook gathers news.


def told(webhook, kind="row_remap"):
    taken = [json.loads(request.body) for request in webhook.requests if request.status == 200]
    return [finding for message in taken for finding in message["findings"] if finding["kind"] == kind]


def trouble(hub, words):
    return eventually(lambda: [f for f in hub.items("findings?kind=monitor") if words in f["summary"]])[0]


def test_maintenance_tells_nobody_until_it_ends_and_outlasts_a_restart(
    exporter, receiver, start_hub, tmp_path
):
    def nodes(failed):
        return "".join(series(host=f"gpu0{n}", GPU_UTIL=0, ROW_REMAP_FAILURE=failed) for n in (3, 4, 7))

    rack, webhook = exporter(nodes(0)), receiver()
    flags = ["--scrape", rack.address, "--webhook", webhook.url, "--data", tmp_path / "data"]
    hub = start_hub(*flags)
    hub.wait("nodes", 3)
    done = gpusight("maintenance", "gpu[03-05]", "--for", "2h", "--note", "fans", "--hub", hub.url)
    assert done.returncode == 0 and "no node named 'gpu05'" in done.stderr
    hub.stop(signal.SIGKILL)
    hub = start_hub(*flags)
    [window] = hub.items("maintenance")
    holds(window, nodes=["gpu03", "gpu04", "gpu05"], note="fans", until=float(window["from"] + 7200))
    assert "fans" in gpusight("maintenance", "--hub", hub.url).stdout
    eventually(lambda: hub.items("report?by=node&key=gpu03")[0]["unavailable_gpu_seconds"] > 1)
    assert [gpu["state"] for gpu in hub.items("gpus")] == ["unavailable", "unavailable", "free"]
    rack.body = nodes(1)
    hub.wait("findings", 3)
    assert [finding["node"] for finding in eventually(lambda: told(webhook))] == ["gpu07"]
    assert gpusight("maintenance", "gpu04", "--for", "0s", "--hub", hub.url).returncode == 0
    eventually(lambda: [finding["node"] for finding in told(webhook)] == ["gpu07", "gpu04"])
    assert hub.send(f"maintenance/{window['id']}", method="DELETE")[0] == 200
    eventually(lambda: len(told(webhook)) == 3 and hub.items("maintenance") == [])


def test_maintenance_begins_and_ends_at_its_times(exporter, start_hub):
    hub = start_hub("--scrape", exporter(series(GPU_UTIL=0)).address)
    hub.wait("gpus", 1)
    assert (
        gpusight("maintenance", "node-a", "--from", "in 3s", "--for", "3s", "--hub", hub.url).returncode == 0
    )
    for state in ("free", "unavailable", "free"):
        eventually(lambda: hub.items("gpus")[0]["state"] == state)
    assert hub.get("report")["totals"]["unavailable_gpu_seconds"] == pytest.approx(3, abs=1)
    for plan, cause in [
        ({"nodes": "a"}, "no end"),
        ({"for": "1h"}, "`nodes`"),
        ({"nodes": "a", "until": 5}, "over"),
    ]:
        status, reply = hub.send("maintenance", plan)
        assert status == 400 and cause in reply["error"]


def test_a_silence_holds_when_the_fault_is_back_under_a_new_id(exporter, receiver, start_hub):
    node, webhook = exporter(SICK), receiver()
    hub = start_hub("--scrape", node.address, "--webhook", webhook.url)
    first = eventually(lambda: told(webhook))[0]
    assert hub.send(f"findings/{first['id']}/silence", {"seconds": 3600})[0] == 200
    for node.body, count in ((SOUND, 0), (SICK, 1)):
        again = hub.wait("findings", count)
    hub.wait_until_told()
    assert again[0]["silenced"] and again[0]["id"] != first["id"]
    assert {finding["id"] for finding in told(webhook)} == {first["id"]}


def test_alertmanager_is_not_told_resolved_by_a_silence_or_a_dead_hub(exporter, start_hub, spawn, tmp_path):
    manager = Alertmanager(tmp_path, spawn).start()
    node = exporter(series(ROW_REMAP_FAILURE=1, labels={"pod": "p", "namespace": "vision"}))
    hub = start_hub(
        "--scrape", node.address, "--alertmanager", manager.address, "--public-url", "https://g.test/x/"
    )
    [alert], [finding] = eventually(lambda: manager.alerts("row_remap")), hub.items("findings")
    holds(alert["labels"], finding=finding["id"], group="vision")
    assert alert["generatorURL"] == f"https://g.test/x/#/findings/{finding['id']}"
    for seconds, state in ((3600, "suppressed"), (0, "active")):
        hub.send(f"findings/{finding['id']}/silence", {"seconds": seconds})
        eventually(lambda: manager.alerts("row_remap")[0]["status"]["state"] == state)
    hub.stop()

    def life(name):
        return datetime.fromisoformat(manager.alerts(name)[0]["endsAt"]).timestamp() - time.time()

    assert life("GpusightWatchdog") < 200 and life("row_remap") > 86400


def test_the_heartbeat_stops_while_the_store_cannot_be_written(exporter, receiver, start_hub):
    switch, far = receiver(), receiver()
    hub = start_hub(
        "--scrape", exporter(SOUND).address, "--heartbeat", switch.url + "/ping", "--remote-write", far.url
    )
    eventually(lambda: len(switch.requests) > 1 and switch.requests[0].path == "/ping")
    resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    assert trouble(hub, "cannot write")["severity"] == "critical" and hub.metric("gpusight_hub_well") == [0]
    wait_for_more(far.requests, 3)  # a beat may be under way
    beats = len(switch.requests)
    wait_for_more(far.requests, 9)  # one each interval, and a beat is due after four
    assert len(switch.requests) == beats
    resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    eventually(lambda: len(switch.requests) > beats and hub.items("findings") == [])


def test_a_deleted_store_is_a_finding(exporter, start_hub, tmp_path):
    hub = start_hub("--scrape", exporter(SOUND).address, "--data", tmp_path / "data")
    hub.wait("gpus", 1)
    shutil.rmtree(tmp_path / "data")
    assert trouble(hub, "deleted")["severity"] == "critical" and hub.metric("gpusight_store_up") == [0]


def test_history_dropped_for_a_slow_disk_is_a_finding(exporter, start_hub, tmp_path):
    hub = start_hub("--scrape", exporter(SOUND).address, "--data", tmp_path / "data", interval="100ms")
    hub.wait("gpus", 1)
    blocker = sqlite3.connect(tmp_path / "data/gpusight.db", isolation_level=None)
    blocker.execute("BEGIN IMMEDIATE")
    eventually(lambda: hub.metric("gpusight_store_dropped_intervals_total")[0] > 0)
    blocker.close()
    trouble(hub, "history was dropped")


def test_silent_sources_and_refusing_receivers_are_findings(played, receiver, tmp_path):
    refuser = receiver(lambda request: (500, ""))
    flags = [part for flag in ("--webhook", "--remote-write", "--prometheus") for part in (flag, refuser.url)]
    hub = played({}, *flags, "--threshold=monitor.after=1s")
    (tmp_path / "answers").write_text("{}")
    for words in ("the prometheus source", "the slurm source", "the webhook at", "remote write to"):
        trouble(hub, words)
    assert hub.metric("gpusight_receiver_up") == hub.metric("gpusight_remote_write_up") == [0]


def test_what_opens_and_closes_while_a_webhook_is_down_is_told_after_a_restart(
    exporter, receiver, start_hub, tmp_path
):
    node, down, working = exporter(SICK), receiver(lambda request: (503, "")), receiver()
    flags = [
        "--scrape",
        node.address,
        "--webhook",
        down.url,
        "--webhook",
        working.url,
        "--data",
        tmp_path / "d",
    ]
    hub = start_hub(*flags)
    hub.wait("findings", 1)
    node.body = SOUND
    eventually(lambda: len(told(working)) == 2)
    eventually(lambda: hub.metric("gpusight_receiver_waiting_notices", number="2") == [0])
    hub.wait_for_ticks()
    hub.stop(signal.SIGKILL)
    down.answer = working.answer
    start_hub(*flags)
    assert [finding["state"] for finding in eventually(lambda: told(down))] == ["open", "closed"]
    assert told(down) == told(working)


def test_a_finding_that_gets_graver_in_flight_is_told_again(exporter, receiver, start_hub):
    arrived, answer = threading.Event(), threading.Event()
    node = exporter(series(ROW_REMAP_PENDING=1, ROW_REMAP_FAILURE=0))
    webhook = receiver(lambda request: (arrived.set(), answer.wait(9), (200, ""))[2])
    hub = start_hub("--scrape", node.address, "--webhook", webhook.url)
    assert arrived.wait(30)
    node.body = series(ROW_REMAP_PENDING=1, ROW_REMAP_FAILURE=1)
    hub.wait("findings?severity=critical", 1)
    answer.set()
    eventually(lambda: [finding["severity"] for finding in told(webhook)] == ["warning", "critical"])


def test_thousands_at_once_are_all_told_after_retry_after(exporter, receiver, start_hub):
    times = []
    webhook = receiver(lambda request: (times.append(time.time()), (200 if len(times) > 1 else 429, ""))[1])
    webhook.headers["Retry-After"] = "4"
    rack = exporter("".join(series(n % 10, f"n{n // 10}", ROW_REMAP_FAILURE=1) for n in range(2500)))
    hub = start_hub("--scrape", rack.address, "--webhook", webhook.url, interval="1s")
    eventually(lambda: len({finding["id"] for finding in told(webhook)}) == 2500, 60)
    first = told(webhook)[0]
    assert times[1] - times[0] >= 4 and first["url"] == f"{hub.url}/#/findings/{first['id']}"
    assert first["url"] in json.loads(webhook.requests[1].body)["text"]


def test_a_choice_ignores_case_and_an_unknown_one_is_refused(exporter, start_hub):
    hub = start_hub("--scrape", exporter(series(ECC_DBE_VOL_TOTAL=2)).address)
    hub.wait("findings", 1)
    hub.wait("report?by=node", 1)
    check = ["findings", "--exit-code", "--hub", hub.url, "--severity"]
    assert gpusight(*check, "Critical").returncode == 1
    typo = gpusight(*check, "crit")
    assert typo.returncode == 2 and "warning" in typo.stderr and "critical" in typo.stderr
    for route, value in {
        "findings?kind": "ecc",
        "findings?state": "open",
        "gpus?state": hub.items("gpus")[0]["state"],
        "nodes?status": "up",
        "sources?kind": "scrape",
        "report?by": "node",
    }.items():
        status, _, body = fetch(f"{hub.url}/api/v1/{route}={value[:-1]}")
        assert len(hub.items(f"{route}={value.upper()}")) == 1 and status == 400 and value in body, route
    assert fetch(f"{hub.url}/api/v1/workloads?state=runing")[0] == 400
    assert "uncorrected_errors" in gpusight("findings", "--csv", "--hub", hub.url).stdout
