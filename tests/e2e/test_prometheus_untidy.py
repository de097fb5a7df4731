"""Other people's Prometheus: its labels, its clock, its refusals, and the hub's own series in it."""

import json
import re
import time
import urllib.parse

import pytest
import yaml

from support.base import ROOT, eventually, faked_clock, free_port, gpusight, holds, let_time_pass
from support.exporter import series
from support.hub import fetch
from support.prometheus import Prometheus, VictoriaMetrics

BUSY = series(0, "a", {"pod": "train", "namespace": "ml"}, GPU_UTIL=90, POWER_USAGE=300)


def job(name, *addresses, labels=None, **more):
    return {"job_name": name, "static_configs": [{"targets": addresses, "labels": labels or {}}]} | more


@pytest.fixture(params=[Prometheus, VictoriaMetrics])
def scraping(request, spawn, tmp_path):
    def start(*jobs):
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}
        engine = request.param(tmp_path, spawn, config=config)
        eventually(lambda: len(engine.ask("DCGM_FI_DEV_GPU_UTIL[1m]")[0]["values"]) > 2, 60)
        return engine

    return start


@pytest.fixture
def proxy(receiver):
    """Stands before a real server. `change` may alter or refuse each answer."""

    def start(engine, change):
        def answer(request):
            form = {"Content-Type": "application/x-www-form-urlencoded"}
            status, _, body = fetch(
                engine.url + request.path, form, request.method, body=request.body or None
            )
            return change(urllib.parse.unquote(request.body.decode()), status, body)

        return receiver(answer)

    return start


@pytest.mark.parametrize("honours", [False, True])
def test_a_targets_own_pod_holds_nothing(scraping, exporter, start_hub, honours):
    named_alike = series(2, "a", {"pod": "dcgm-exporter-test", "namespace": "monitoring"}, GPU_UTIL=9)
    node = exporter(BUSY + series(1, "a", GPU_UTIL=0) + named_alike)
    own = {"pod": "gpu-metrics-x7k2p", "namespace": "monitoring", "container": "c"}
    engine = scraping(job("gpus", node.address, labels=own, honor_labels=honours))
    hub = start_hub("--prometheus", engine.url)
    held = ["k8s:ml:Pod:train", "k8s:monitoring:Pod:dcgm-exporter-test"]
    assert [gpu["workloads"] for gpu in hub.wait("gpus", 3)] == [held[:1], [], held[1:]]
    past = gpusight("report", "--prometheus", engine.url, "--by=workload", "--since=10m", "--json")
    assert sorted(row["key"] for row in json.loads(past.stdout)["items"]) == held


def test_a_restart_remembers_a_target_that_is_down(spawn, exporter, start_hub, tmp_path):
    node = exporter(BUSY)
    engine, flags = Prometheus(tmp_path, spawn, node.address), ["--data", tmp_path / "data"]
    hub = start_hub("--prometheus", engine.url, *flags)
    eventually(lambda: hub.items("report"))
    node.stop()
    hub.stop()
    fetch(
        f"{engine.url}/api/v1/admin/tsdb/delete_series?match[]=" + urllib.parse.quote('{UUID!=""}'),
        method="POST",
    )
    assert engine.ask("DCGM_FI_DEV_GPU_UTIL[5m]") == []
    hub = start_hub("--prometheus", engine.url, *flags)
    holds(hub.wait("gpus", 1)[0], node="a", state="unknown")
    assert hub.wait("findings", 1)[0]["kind"] == "node_down"


def test_the_hub_does_not_read_itself_back(scraping, exporter, start_hub):
    node, address = exporter(BUSY), f"127.0.0.1:{free_port()}"
    engine = scraping(job("gpus", node.address), job("anything", address, honor_labels=True))
    hub = start_hub("--prometheus", engine.url, "--listen", address)
    eventually(lambda: engine.ask('DCGM_FI_DEV_GPU_UTIL{job="anything"}[1m]'))
    node.stop()
    assert hub.wait("findings", 1)[0]["kind"] == "node_down" and hub.items("gpus")[0]["state"] == "unknown"


@pytest.mark.parametrize("teller", ["manual", "provision"])
def test_being_scraped_leaves_the_sums_on_existing_boards_right(spawn, exporter, start_hub, tmp_path, teller):
    node, address = exporter(BUSY), f"127.0.0.1:{free_port()}"
    gpusight("provision", tmp_path / "stack", "--prometheus", "127.0.0.1:1")
    manual = re.search(
        r"## Being scraped.*?```yaml(.*?)```", (ROOT / "docs/prometheus.md").read_text(), re.S
    )[1]
    text = manual if teller == "manual" else (tmp_path / "stack/prometheus.yml").read_text()
    jobs = yaml.safe_load(text.replace("127.0.0.1:9480", address))["scrape_configs"] + [
        job("gpus", node.address)
    ]
    engine = Prometheus(tmp_path, spawn, config={"global": {"scrape_interval": "1s"}, "scrape_configs": jobs})
    start_hub("--prometheus", engine.url, "--listen", address)
    eventually(lambda: engine.query("gpusight_gpu_held_ratio"))
    assert engine.query("sum(DCGM_FI_DEV_POWER_USAGE)") == [({}, 300)]


def test_a_server_that_takes_only_exact_names_is_asked_by_them(scraping, exporter, proxy, start_hub):
    refusal = (400, '{"status":"error","error":"=~ is an unsupported matchtype for the __name__ label"}')
    engine = scraping(job("gpus", exporter(BUSY).address))
    strict = proxy(engine, lambda form, *answer: refusal if "__name__=~" in form else answer)
    holds(start_hub("--prometheus", strict.url).wait("gpus", 1)[0], utilization=0.9, power_watts=300)
    assert json.loads(gpusight("report", "--prometheus", strict.url, "--since=5m", "--json").stdout)["items"]


def test_a_partial_answer_is_shown_and_never_stored_as_whole(scraping, exporter, proxy, start_hub, tmp_path):
    def lose_a_store(form, status, body):
        assert "partial_response=false" in form
        return status, json.dumps(json.loads(body) | {"warnings": ["store east is down"]})

    engine, flags = scraping(job("gpus", exporter(BUSY).address)), [
        "--backfill=1h",
        "--data",
        tmp_path / "data",
    ]
    thanos, began = proxy(engine, lose_a_store), time.time()
    done = gpusight("report", "--prometheus", thanos.url, "--since=5m")
    assert done.returncode == 1 and "store east is down" in done.stderr and not done.stdout
    hub = start_hub("--prometheus", thanos.url, *flags)
    assert "store east is down" in hub.source_error(thanos.url)
    eventually(lambda: "has stopped" in (hub.items("sources?kind=backfill")[0]["error"] or ""))
    assert hub.items(f"report?from=0&to={began - 1}") == [] and hub.items("gpus")[0]["state"] == "busy"
    hub.stop()
    hub = start_hub("--prometheus", engine.url, *flags)
    hub.wait("sources?progress=1", 1)
    assert hub.items(f"report?from=0&to={began - 1}")


def test_a_backfill_runs_beside_the_present_and_joins_it(scraping, exporter, proxy, start_hub, tmp_path):
    def hold_back_the_past(form, *answer):
        asked = re.search(r"&time=([\d.]+)", form)
        eventually(lambda: not (asked and float(asked[1]) < began - 60 and holding))
        return answer

    node, holding = exporter(BUSY), True
    engine, began = scraping(job("gpus", node.address)), time.time()
    flags = [
        "--prometheus",
        proxy(engine, hold_back_the_past).url,
        "--backfill=1h",
        "--data",
        tmp_path / "data",
    ]
    hub = start_hub(*flags)
    node.body = BUSY + series(0, "a", ROW_REMAP_FAILURE=1)
    assert hub.wait("findings", 1)[0]["kind"] == "row_remap" and hub.items("report")
    holds(hub.items("sources?kind=backfill")[0], up=True, progress=0)
    holding = False
    for pause in (4, 0):
        hub.wait("sources?progress=1", 1)
        hub.wait_for_ticks(3)
        [run], [row] = hub.items("workloads?since=1d"), hub.items("report?by=workload")
        first, *_, last = engine.ask("DCGM_FI_DEV_GPU_UTIL[1h]")[0]["values"]
        assert run["started_at"] < began and row["gpu_seconds"] == pytest.approx(run["gpu_seconds"], abs=1.5)
        assert row["gpu_seconds"] - row["unobserved_gpu_seconds"] == pytest.approx(
            last[0] - first[0], abs=3.5
        )
        hub.stop()
        let_time_pass(pause, "the hub is down")
        hub = start_hub(*flags)


@pytest.mark.parametrize("offset", ["+20", "-400"])
def test_the_servers_clock_is_used_and_a_skew_is_named(scraping, exporter, start_hub, offset):
    engine = scraping(job("gpus", exporter(BUSY).address))
    hub = start_hub("--prometheus", engine.url, env=faked_clock(FAKETIME=offset))
    eventually(lambda: hub.items("report")[0]["busy_gpu_seconds"] > 4)
    assert hub.items("gpus")[0]["state"] == "busy" and hub.items("findings?state=all") == []
    said = gpusight("check", "--prometheus", engine.url, "--json", env=faked_clock(FAKETIME=offset)).stdout
    assert re.search("(19|20|21) s behind" if offset == "+20" else "7 minutes ahead", said), said
