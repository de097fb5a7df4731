"""Large fleets, and more than one hub."""

import contextlib
import http.client
import json
import re
import sqlite3
import subprocess

import pytest

from support.alertmanager import Alertmanager
from support.base import eventually, gpusight, let_time_pass, tool
from support.exporter import series
from support.hub import samples
from support.prometheus import Prometheus


def many_nodes(count, first=0):
    return "".join(
        series(
            index,
            f"n{node}",
            {"pod": f"p{node}-{index}", "namespace": "ml"},
            GPU_UTIL=node % 100,
            FB_USED=900,
        )
        for node in range(first, first + count)
        for index in range(8)
    )


def open_metrics(hub):
    link = http.client.HTTPConnection(hub.url.removeprefix("http://"))
    link.request("GET", "/metrics")
    return link.getresponse()


def test_a_page_that_comes_in_pieces_is_whole_while_nodes_come_and_go(exporter, start_hub):
    fleet = exporter(many_nodes(600))
    # A reading is stale after three intervals, and a sanitized hub may take seconds for this one.
    hub = start_hub("--scrape", fleet.address, interval="4s")
    eventually(lambda: hub.get("cluster")["workloads"]["running"] == 4800)
    reply = open_metrics(hub)
    text = reply.read(4_000_000)
    fleet.body = many_nodes(600, 50)
    eventually(lambda: hub.items("nodes?name=n649"))
    text = (text + reply.read()).decode()
    assert reply.headers["Transfer-Encoding"] == "chunked"
    names = re.findall(r"^# TYPE (\S+)", text, re.M)
    lines = [line.rsplit(" ", 1)[0] for line in text.splitlines()]
    assert len(set(names)) == len(names) and len(set(lines)) == len(lines)
    done = subprocess.run([tool("promtool"), "check", "metrics"], input=text, text=True, capture_output=True)
    assert "error while linting" not in done.stderr
    found = list(samples(text))
    lasting = {f"n{node}": node % 100 for node in range(50, 600)}
    for family, scale in ("DCGM_FI_DEV_GPU_UTIL", 1), ("gpusight_gpu_utilization", 100):
        values = [
            (labels["Hostname"], round(value * scale)) for name, labels, value in found if name == family
        ]
        assert sorted(pair for pair in values if pair[0] in lasting) == sorted([*lasting.items()] * 8)
    held = {labels["name"] for name, labels, _ in found if name == "gpusight_workload_gpus"}
    assert held >= {f"p{node}-7" for node in range(50, 600)}
    assert [value for name, _, value in found if name == "gpusight_workloads_unlisted"] == [0]


def test_a_large_remote_write_has_every_gpu_and_ends_those_that_go(exporter, start_hub, spawn, tmp_path):
    fleet, engine = exporter(many_nodes(200)), Prometheus(tmp_path, spawn)
    writing = ["--remote-write", f"{engine.url}/api/v1/write", "--remote-write-interval", "3s"]
    start_hub("--scrape", fleet.address, *writing, interval="1s")

    def sums_to(nodes):
        return engine.query("sum(DCGM_FI_DEV_GPU_UTIL)") == [({}, sum(8 * (node % 100) for node in nodes))]

    eventually(lambda: sums_to(range(200)), 90)
    fleet.body = many_nodes(150, 50)
    eventually(lambda: sums_to(range(50, 200)), 90)


def resident_mib(hub):
    return int(open(f"/proc/{hub.process.pid}/status").read().split("VmRSS:")[1].split()[0]) / 1024


@pytest.mark.long
def test_slow_readers_of_metrics_hold_little_and_stop_no_scrape(lab_fleet, start_hub):
    hub = start_hub("--scrape-file", lab_fleet(1000), interval="5s")
    eventually(lambda: hub.get("cluster")["gpus"]["busy"] == 5000, 60)
    hub.wait_for_ticks(4)  # its memory settles
    before, readers = resident_mib(hub), [open_metrics(hub) for _ in range(10)]
    for _ in range(30):
        assert all(reader.read(200_000) for reader in readers)
        assert hub.get("cluster")["gpus"]["busy"] == 5000
        let_time_pass(1, "the readers are slow")
    assert resident_mib(hub) - before < 32
    assert readers[0].read().count(b"\ngpusight_gpu_state{") == 8000


@pytest.mark.parametrize("flags,most_moved", [(["--stable-shards"], 0.25), ([], 1)])
def test_a_fifth_shard_takes_only_its_share(flags, most_moved):
    def deal(shards):
        hosts = ["--scrape", "127.0.0.1:1/m" + ",127.0.0.1:1/m".join(map(str, range(300))), "--json", *flags]
        listed = [
            gpusight("check", "--shard", f"{own}/{shards}", *hosts).stdout for own in range(1, shards + 1)
        ]
        pairs = [
            (source["name"], own) for own, text in enumerate(listed) for source in json.loads(text)["items"]
        ]
        assert len(pairs) == len(dict(pairs)) == 300
        return dict(pairs)

    four, five = deal(4), deal(5)
    moved = [five[name] for name in four if four[name] != five[name]]
    assert 0.15 * 300 < len(moved) <= most_moved * 300 and (set(moved) == {4}) == bool(flags)


def test_of_a_pair_each_finding_is_told_once_and_outlasts_either(
    exporter, start_hub, spawn, receiver, tmp_path
):
    pager = receiver()
    manager = Alertmanager(tmp_path, spawn).start(pager.url)
    sick = exporter(series(0, GPU_UTIL=0, ROW_REMAP_FAILURE=1) + series(1, GPU_UTIL=0))
    hubs = [
        start_hub("--scrape", sick.address, "--alertmanager", manager.address, "--paired") for _ in range(2)
    ]
    first, second = (hub.wait("findings", 1)[0]["id"] for hub in hubs)
    eventually(lambda: manager.alerts("row_remap"))
    for hub in hubs:
        eventually(lambda: hub.metric("gpusight_receiver_waiting_notices") == [0])
    assert first != second and len(manager.alerts("row_remap")) == 1
    hubs[0].stop()
    sick.body = series(0, GPU_UTIL=0, ROW_REMAP_FAILURE=1) + series(1, GPU_UTIL=0, ROW_REMAP_FAILURE=1)

    def pages():
        alerts = [alert for request in pager.requests for alert in json.loads(request.body)["alerts"]]
        return sorted(
            alert["labels"]["gpu"] for alert in alerts if alert["labels"]["alertname"] == "row_remap"
        )

    eventually(lambda: len(pages()) > 1)
    assert pages() == ["GPU-node-a-0", "GPU-node-a-1"]
    assert hubs[1].send(f"findings/{second}/silence")[0] == 200
    eventually(
        lambda: sorted(alert["status"]["state"] for alert in manager.alerts("row_remap"))
        == ["active", "suppressed"]
    )


def test_the_limit_counts_machines_and_not_their_exporters(start_hub, tmp_path):
    hosts = [f"127.2.{node // 250}.{node % 250 + 1}" for node in range(16385)]
    (tmp_path / "two.txt").write_text("".join(f"{host}:1\n{host}:2\n" for host in hosts[:-1]))
    (tmp_path / "over.txt").write_text("".join(f"{host}:1\n" for host in hosts))
    refused = gpusight("hub", "--scrape-file", tmp_path / "over.txt")
    assert refused.returncode == 2 and "limit of 16384 nodes" in refused.stderr
    done = gpusight("hub", "--scrape-file", tmp_path / "two.txt", "--tls-cert", "x")
    assert "needs both --tls-cert and --tls-key" in done.stderr


def test_a_short_page_of_many_open_and_ended_jobs_is_part_of_the_whole_list(exporter, start_hub):
    fleet = exporter(many_nodes(200))
    hub = start_hub("--scrape", fleet.address)
    eventually(lambda: hub.get("cluster")["workloads"]["running"] == 1600)
    hub.wait_for_ticks(2)
    fleet.body = many_nodes(200).replace('pod="p', 'pod="q')
    eventually(lambda: hub.get("workloads?state=ended&limit=0")["total"] == 1600)
    hub.wait_for_ticks(3)  # until the store has them all, and the picture only the latest
    for query, total in {
        "": 3200,
        "since=1h": 3200,
        "sort=-name": 3200,
        "since=1h&sort=name&group=ml": 3200,
        "search=q1": 888,
        "state=running&state=pending": 1600,
    }.items():
        whole = [w["id"] for w in hub.items(f"workloads?{query}&limit=5000&fields=id")]
        assert len(set(whole)) == len(whole) == total, query
        for offset in 0, 700, 1590:
            page = hub.get(f"workloads?{query}&limit=20&offset={offset}&fields=id")
            assert page["total"] == total, query
            assert [w["id"] for w in page["items"]] == whole[offset : offset + 20], query
    assert hub.items("workloads?values=group&limit=5") == [{"value": "ml", "count": 3200}]


def test_many_ended_jobs_are_all_listed_while_the_store_is_behind(exporter, start_hub, tmp_path):
    fleet = exporter(many_nodes(200))
    hub = start_hub("--scrape", fleet.address, "--data", tmp_path / "data", interval="1s")
    eventually(lambda: hub.get("cluster")["workloads"]["running"] == 1600)
    with contextlib.closing(sqlite3.connect(tmp_path / "data/gpusight.db", timeout=60)) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        fleet.body = many_nodes(200).replace('pod="p', 'pod="q')
        eventually(lambda: hub.get("workloads?state=ended&limit=0")["total"] == 1600)
        for _ in range(3):
            hub.wait_for_booking(0.5)
            assert hub.get("workloads?limit=20&fields=id")["total"] == 3200
