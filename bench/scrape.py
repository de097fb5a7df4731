"""The hub, Prometheus and VictoriaMetrics, each scraping its own copy of one fleet at the same time."""

import json
import os
import signal
import time
from pathlib import Path

from measure import Bench, cpu_seconds, peak_mib, report
from support.hub import Hub, fetch
from support.prometheus import Prometheus, VictoriaMetrics

INTERVAL = 5
WARM_UP_SECONDS = 30
# Ten minutes, in which the hub seals its journal into chunks once.
SECONDS = int(os.environ.get("BENCH_SECONDS", 600))
CLUSTER_PAGE = ["cluster", "heatmap", "findings?limit=5", "nodes?limit=50", "workloads?limit=50"] + [
    f"history?metric={metric}&since=1h" for metric in ("utilization", "power_watts", "gpus_allocated")
]


def served(targets: Path) -> int:
    return int(fetch(f"http://{targets.read_text().split()[0]}/served")[2])


def config_for(targets: Path) -> dict:
    job = {"job_name": "gpus", "static_configs": [{"targets": targets.read_text().split()}]}
    return {"global": {"scrape_interval": f"{INTERVAL}s"}, "scrape_configs": [job]}


def cost_of_a_scrape(pids: list[int], fleets: list[Path], seconds: float) -> list[float]:
    """Each one's CPU milliseconds."""
    time.sleep(WARM_UP_SECONDS)
    before = [(cpu_seconds([pid]), served(targets)) for pid, targets in zip(pids, fleets)]
    time.sleep(seconds)
    return [
        1000 * (cpu_seconds([pid]) - cpu) / (served(targets) - scrapes)
        for pid, targets, (cpu, scrapes) in zip(pids, fleets, before)
    ]


def report_best(measure: str, figures: list[float], must: float | None) -> None:
    ours, prometheus, victoria = figures
    note = f"Prometheus {prometheus:.3f}, VictoriaMetrics {victoria:.3f}"
    report(measure, ours, min(prometheus, victoria), must, note)


def use_dashboard(hub: Hub, targets: Path, nodes: int) -> None:
    """Three people ask for all that the Cluster, Nodes and Jobs pages show, each interval."""
    rounds = 36
    time.sleep(INTERVAL)
    began, before = time.monotonic(), served(targets)
    for turn in range(3 * rounds):
        for route in CLUSTER_PAGE:
            hub.text(f"/api/v1/{route}")
        time.sleep(max(0, began + (turn + 1) * INTERVAL / 3 - time.monotonic()))
    made, due = served(targets) - before, nodes * (time.monotonic() - began) / INTERVAL
    note = (
        f"{'ok' if made >= 0.999 * due else 'MISS'} (of those due); peak {peak_mib(hub.process.pid):.0f} MiB"
    )
    report(f"{nodes} nodes: scrapes made, dashboard in use", made, due, note=note)


def start_all(bench: Bench, nodes: int) -> tuple[list[Path], Hub, list[int]]:
    fleets, folder = [bench.fleet(nodes) for _ in range(3)], bench.subfolder()
    (folder / "vm.yml").write_text(json.dumps(config_for(fleets[2])))
    hub = bench.hub("--scrape-file", fleets[0])
    prometheus = Prometheus(folder, bench.spawn, config=config_for(fleets[1]))
    victoria = VictoriaMetrics(folder, bench.spawn, [f"-promscrape.config={folder}/vm.yml"])
    return fleets, hub, [each.process.pid for each in (hub, prometheus, victoria)]


def run(bench: Bench) -> None:
    for nodes, most_memory in (64, 1 / 3), (2048, 1 / 10):
        fleets, hub, pids = start_all(bench, nodes)
        report_best(f"{nodes} nodes: CPU for a scrape, ms", cost_of_a_scrape(pids, fleets, SECONDS), 1 / 5)
        report_best(f"{nodes} nodes: peak memory, MiB", [peak_mib(pid) for pid in pids], most_memory)
        assert hub.get("cluster")["gpus"]["busy"] == 5 * nodes
        for peer in pids[1:]:
            os.kill(peer, signal.SIGKILL)
        if nodes > 2000:
            use_dashboard(hub, fleets[0], nodes)
        hub.stop()
