"""Exporters whose labels, names and lists of GPUs cannot be taken at their word."""

import json
import time

import pytest

from support.base import eventually, gpusight, holds
from support.exporter import series


def pod(name, **more):
    return {"pod": name, "namespace": "ml"} | more


@pytest.mark.parametrize("labels", [pod("train"), {"hpc_job": 7}], ids=["pod", "job"])
def test_a_label_that_comes_and_goes_is_one_run_with_all_of_the_time(exporter, start_hub, labels):
    node = exporter(
        lambda path: series(0, "a", labels if len(node.paths) % 6 < 4 else {}, GPU_UTIL=90, FB_USED=9000)
    )
    hub = start_hub("--scrape", node.address)
    eventually(lambda: len(node.paths) > 20)
    node.body = series(0, "a", labels, GPU_UTIL=90, FB_USED=9000)
    hub.wait_for_readings()
    [run], totals = hub.items("workloads?since=1h"), hub.get("report")["totals"]
    assert run["gpu_seconds"] == pytest.approx(time.time() - run["started_at"], abs=1)
    holds(totals, unknown_gpu_seconds=0, unobserved_gpu_seconds=0, utilization=0.9)

    node.body, gone_at = series(0, "a", GPU_UTIL=90, FB_USED=9000), time.time()
    assert hub.wait("workloads?state=ended", 1)[0]["ended_at"] == pytest.approx(gone_at, abs=1)
    eventually(
        lambda: (hub.get("workloads/unattributed:a")["gpu_seconds"] or 0) > time.time() - gone_at - 1.5
    )


def allocated(*pods):
    return "".join(series(n, "a", pod(name, dra_claim_name="c"), GPU_UTIL=90) for n, name in enumerate(pods))


def test_under_dra_a_gpu_that_is_not_listed_is_free_unless_its_pod_goes_on(exporter, start_hub, tmp_path):
    node = exporter(allocated("p", "p", "q", "r"))
    flags = ["--scrape", node.address, "--data", tmp_path / "data"]
    hub = start_hub(*flags)
    hub.wait("gpus?state=busy", 4)
    for pods, restarts in ((["p", "p"], False), (["p", "p"], True), ([], False), ([], True)):
        hub.wait_for_ticks(2)
        node.body = allocated(*pods)
        if restarts:
            hub.stop()
            hub = start_hub(*flags)
        hub.wait("gpus?state=free", 4 - len(pods))
        hub.wait_for_ticks(6)
        assert hub.items("findings?state=all") == [] and holds(hub.items("nodes")[0], name="a", gpus=4)
    node.body = allocated("s", "s")
    hub.wait("gpus?state=busy", 2)
    hub.wait_for_ticks(2)
    node.body = allocated("s")
    holds(hub.wait("findings", 1)[0], kind="gpu_missing", gpu="GPU-a-1")


def twin(host, **values):
    return "".join(series(n, host, {"UUID": f"GPU-{n}"}, GPU_UTIL=50, **values) for n in range(2))


@pytest.mark.parametrize("names", [("vm-1", "vm-2", "vm-3"), ("oak", "elm", "birch")])
def test_clones_are_nodes_of_their_own_and_two_exporters_of_one_are_one(exporter, start_hub, names):
    clones = [exporter(twin(name, XID_ERRORS=0)) for name in names]
    others = [exporter(twin(f"{names[1]}.lab")), exporter(twin("gpu-metrics-x7k2p"))]
    hub = start_hub("--scrape", ",".join(each.address for each in clones + others))
    hub.wait("sources?up=true", 5)
    assert {node["name"] for node in hub.items("nodes")} == set(names) and len(hub.items("gpus")) == 6
    hub.wait_for_readings(4)
    clones[2].body = twin(names[2], XID_ERRORS=79)
    assert {finding["node"] for finding in hub.wait("findings", 2)} == {names[2]}
    seconds = [row["gpu_seconds"] for row in hub.items("report?by=node")]
    assert len(seconds) == 3 and min(seconds) > 1
    clones[2].stop()
    holds(hub.wait("nodes?status=down", 1)[0], name=names[2], gpus=2)


def test_a_machine_whose_name_changes_is_one_node_with_one_history(exporter, start_hub):
    node = exporter(twin("metrics-aaaaa"))
    hub = start_hub("--scrape", node.address)
    eventually(lambda: hub.items("report?by=node"))
    renamed_at, node.body = time.time(), twin("metrics-eeeee")
    eventually(lambda: [row["key"] for row in hub.items("report?by=node")] == ["metrics-eeeee"])
    history = hub.items("history?metric=utilization&node=metrics-eeeee&since=1m&step=0.3")
    assert len(history) == 2 and history[0]["points"][0][0] < renamed_at


def test_a_restart_remembers_a_silent_node_until_it_is_no_target(exporter, start_hub, tmp_path):
    silent, other, targets = exporter(twin("a")), exporter(series(host="b", GPU_UTIL=0)), tmp_path / "targets"
    targets.write_text(f"{silent.address}\n{other.address}")
    flags = ["--scrape-file", targets, "--data", tmp_path / "data"]
    hub = start_hub(*flags)
    hub.wait("report?by=node", 2)
    silent.stop()
    for _ in range(2):
        hub.source_error(silent.address)
        hub.wait_for_ticks(2)
        hub.stop()
        hub = start_hub(*flags)
        holds(hub.wait("nodes", 2)[0], name="a", gpus=2, status="down")
        holds(hub.get("cluster")["gpus"], total=3, unknown=2)
    hub.wait("findings", 1)
    targets.write_text(other.address)
    assert hub.wait("nodes", 1)[0]["name"] == "b" and hub.wait("findings", 0) == []


def test_another_fault_is_news_whatever_was_said_of_the_last(exporter, receiver, start_hub):
    node, chat = exporter(series(0, "a", pod("first"), XID_ERRORS=0, RETIRED_PENDING=0)), receiver()
    hub = start_hub("--scrape", node.address, "--webhook", chat.url)
    eventually(lambda: hub.items("report"))
    node.body = series(0, "a", pod("first"), XID_ERRORS=94, RETIRED_PENDING=1)
    lesser = hub.wait("findings?sort=kind", 2)
    for finding in lesser:
        for verb in ("ack", "silence"):
            assert gpusight(verb, finding["id"], "--hub", hub.url).returncode == 0
    node.body = series(0, "a", pod("second"), XID_ERRORS=79, ECC_DBE_VOL_TOTAL=1)
    for finding in hub.wait("findings?severity=critical", 2):
        holds(finding, acknowledged_at=None, silenced=False, workload="k8s:ml:Pod:second")
    eventually(lambda: "Xid 79" in json.loads(chat.requests[-1].body)["text"])
    [first] = hub.items(f"findings?id={lesser[1]['id']}")
    holds(first, summary=lesser[1]["summary"], since=lesser[1]["since"], workload="k8s:ml:Pod:first")
    assert first["acknowledged_at"] and gpusight("unack", first["id"], "--hub", hub.url).returncode == 0
    assert hub.items(f"findings?id={first['id']}")[0]["acknowledged_at"] is None


def test_the_ledgers_counters_go_on_after_a_restart(exporter, start_hub, tmp_path):
    node = exporter(series(0, "a", pod("p"), GPU_UTIL=50))
    flags = ["--scrape", node.address, "--data", tmp_path / "data", "--price"]
    hub = start_hub(*flags, "*=3600")
    eventually(lambda: hub.metric("gpusight_ledger_cost_total")[0] > 2)
    node.body = series(0, "a", GPU_UTIL=0)
    hub.wait("workloads?state=ended", 1)
    hub.wait_for_ticks(2)
    names = [f"gpusight_ledger_{name}_total" for name in ("gpu_seconds", "busy_gpu_seconds", "cost")]
    before = [hub.metric(name, group="ml") for name in names]
    hub.stop()
    hub = start_hub(*flags, "*=1")
    assert [hub.metric(name, group="ml") for name in names] == before


@pytest.mark.parametrize(
    "text,words",
    [
        ("hosts:\n\t- a\n", "line 2: it is indented with a tab"),
        ("interval:5s\nhosts: a\n", "line 1: a space is missing after the colon; write `interval: 5s`"),
        ("hosts: a\ninterval:5s\nlisten: b\n", "line 2: a space is missing"),
        ('price: "H100=3”\nhosts: a\n', "line 1: it has a curly quote"),
        ("hosts: [a, b\nlisten: c\n", "line 1: a [ is not closed"),
        ("price: *=1\n", "line 1: a value that starts with *"),
        ("hosts: a\n  listen: b\n", "line 2: it is indented more"),
        ("hosts: a\ninterval = 5s\n", "line 2: it has = where"),
    ],
)
def test_a_mistake_in_yaml_is_told_as_what_to_change(tmp_path, text, words):
    (tmp_path / "hub.yml").write_text(text)
    done = gpusight("check", "--config", tmp_path / "hub.yml")
    assert done.returncode == 2 and words in done.stderr


def test_a_value_in_curly_quotes_means_what_it_would_in_straight_ones(start_hub, tmp_path):
    (tmp_path / "hub.yml").write_text("currency: “EUR”\nprice: ‘*=2’\ndemo: true\n")
    assert start_hub("--config", tmp_path / "hub.yml").get("report")["currency"] == "EUR"
