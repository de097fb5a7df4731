"""One hub with 16,384 nodes of eight GPUs under Slurm, with people on its dashboard."""

import subprocess
import time
from pathlib import Path
from typing import Callable

from measure import Bench, median_ms, peak_mib, report, served
from support.base import eventually
from support.hub import Hub

NODES, FEWER_NODES, INTERVAL = 16384, 2048, 15
PAGES = ["cluster", "heatmap", "findings?limit=5", "nodes?limit=50", "workloads?limit=50"] + [
    f"history?metric={metric}&since=1h" for metric in ("utilization", "power_watts", "gpus_allocated")
]


def start(bench: Bench, targets: Path, *flags: object) -> Hub:
    nodes = len(targets.read_text().split())
    hub = bench.slurm_hub(targets, *flags, interval=f"{INTERVAL}s")
    eventually(lambda: time.sleep(2) or hub.get("cluster")["gpus"]["busy"] == 5 * nodes, 180)
    time.sleep(2 * INTERVAL)
    return hub


def report_scrapes(measure: str, targets: Path, rounds: int, meanwhile: Callable[[], object]) -> None:
    """Counts over whole intervals, in which every node is due the same number of times."""
    began, before = time.monotonic(), served(targets)
    while time.monotonic() < began + (rounds - 1) * INTERVAL:
        meanwhile()
    rounds = int((time.monotonic() - began) / INTERVAL) + 1
    time.sleep(began + rounds * INTERVAL - time.monotonic())
    report(measure, served(targets) - before, NODES * rounds, 0.999, at_least=True)


def look_at_dashboard(hub: Hub) -> None:
    """Three people each ask, every interval, for all that the Cluster, Nodes and Jobs pages show."""
    began = time.monotonic()
    for route in PAGES:
        hub.text(f"/api/v1/{route}")
    time.sleep(max(0, began + INTERVAL / 3 - time.monotonic()))


def forget_peak(hub: Hub) -> None:
    Path(f"/proc/{hub.process.pid}/clear_refs").write_text("5")


def read_metrics(hub: Hub) -> None:
    subprocess.run(["curl", "-sf", "--noproxy", "*", "-o", "/dev/null", f"{hub.url}/metrics"], check=True)


def run(bench: Bench) -> None:
    targets = bench.fleet(NODES, "--slurm")
    small = bench.slurm_hub(bench.fleet(FEWER_NODES, "--slurm"), interval=f"{INTERVAL}s")
    hub = start(bench, targets)
    report_scrapes("16,384 nodes: scrapes made, dashboard in use", targets, 8, lambda: look_at_dashboard(hub))
    peak = peak_mib(hub.process.pid)
    report("16,384 nodes: peak memory, MiB", peak, 600, 1, "the peer is the limit")
    for route in "nodes", "gpus", "workloads":
        # Each page is another, so that none comes from the cache of replies.
        pages = [f"/api/v1/{route}?limit=50&offset={offset}" for offset in range(0, 1250, 50)]
        times = [median_ms([each.url + page for page in pages]) for each in (hub, small)]
        report(f"a page of {route}, 16,384 nodes to 2,048: ms", *times, 3)
    small.stop()

    forget_peak(hub)
    report_scrapes("16,384 nodes: scrapes made, /metrics being read", targets, 3, lambda: read_metrics(hub))
    report("16,384 nodes: peak raised by /metrics, MiB", peak_mib(hub.process.pid) - peak, 32, 1)
    hub.stop()

    sink = f"http://{targets.read_text().split()[0]}/write"
    hub = start(bench, targets, "--remote-write", sink, "--remote-write-interval", "30s")
    report_scrapes("16,384 nodes: scrapes made, writing remotely", targets, 4, lambda: time.sleep(1))
    report("16,384 nodes: peak raised by remote write, MiB", peak_mib(hub.process.pid) - peak, 32, 1)
