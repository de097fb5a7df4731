"""The hub and its peers, each scraping its own copy of one fleet at the same time."""

import json
import os
import signal
import time
from pathlib import Path

from measure import Bench, cpu_seconds, peak_mib, report, report_best, served
from support.base import eventually, free_port, tool
from support.exporter import make_certificate
from support.hub import Hub
from support.prometheus import Prometheus, VictoriaMetrics

INTERVAL = 5
SIZES = {64: 1 / 3, 2048: 1 / 25}  # with the most of the better peer's memory that the hub may take
WARM_UP_SECONDS = 30
# Ten minutes, in which the hub seals its journal into chunks once.
SECONDS = int(os.environ.get("BENCH_SECONDS", 600))
VMAGENT_SECONDS = 40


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


def start_all(bench: Bench, nodes: int) -> tuple[list[Path], list[Hub], list[int]]:
    """Three hubs, which scrape plainly, with a token and with TLS, and then the two peers."""
    folder = bench.subfolder()
    (folder / "token").write_text("t0k")
    guards = [[], ["--token", "t0k"], ["--tls", *make_certificate(folder)], [], []]
    fleets = [bench.fleet(nodes, "--slurm", *flags) for flags in guards]
    keys = [[], ["--scrape-token-file", folder / "token"], ["--scrape-insecure"]]
    hubs = [bench.slurm_hub(targets, *flags) for targets, flags in zip(fleets, keys)]
    prometheus = Prometheus(folder, bench.spawn, config=config_for(fleets[3]))
    victoria = VictoriaMetrics(folder, bench.spawn, config=config_for(fleets[4]))
    return fleets, hubs, [each.process.pid for each in (*hubs, prometheus, victoria)]


def start_vmagent(bench: Bench, targets: Path) -> int:
    """It forwards to a node of its fleet, which throws the samples away."""
    folder = bench.subfolder()
    (folder / "vm.yml").write_text(json.dumps(config_for(targets)))
    return bench.spawn(
        tool("vmagent"),
        f"-promscrape.config={folder}/vm.yml",
        f"-remoteWrite.url=http://{targets.read_text().split()[0]}/write",
        f"-remoteWrite.tmpDataPath={folder}/queue",
        f"-httpListenAddr=127.0.0.1:{free_port()}",
    ).pid


def run(bench: Bench) -> None:
    fleets, hubs, pids = zip(*(start_all(bench, nodes) for nodes in SIZES))
    for nodes, own_hubs in zip(SIZES, hubs):
        # Handshakes take turns, so the hub with TLS is the last to have read every node.
        eventually(lambda: time.sleep(1) or own_hubs[-1].get("cluster")["gpus_read"] == 8 * nodes, 180)
    costs = iter(cost_of_a_scrape(sum(pids, []), sum(fleets, []), SECONDS))
    for (nodes, most_memory), own_hubs, own_pids in zip(SIZES.items(), hubs, pids):
        plain, token, tls, *peers = (next(costs) for _ in own_pids)
        report_best(f"{nodes} nodes: CPU for a scrape, ms", [plain, *peers], 1 / 10)
        report_best(f"{nodes} nodes: the same with a token", [token, *peers], 1 / 7)
        report_best(f"{nodes} nodes: the same with TLS", [tls, *peers], 1 / 7)
        peaks = [peak_mib(pid) for pid in own_pids]
        report_best(f"{nodes} nodes: peak memory, MiB", [peaks[0], *peaks[3:]], most_memory)
        for hub in own_hubs:
            assert hub.get("cluster")["gpus"]["busy"] == 5 * nodes
            assert hub.get("workloads?user=user7&state=running")["total"] >= 2
        for hub in own_hubs[1:]:
            hub.stop()
        for peer in own_pids[3:]:
            os.kill(peer, signal.SIGKILL)
    pair = [pids[-1][0], start_vmagent(bench, fleets[-1][3])]
    costs = cost_of_a_scrape(pair, [fleets[-1][0], fleets[-1][3]], VMAGENT_SECONDS)
    report(f"{max(SIZES)} nodes: CPU for a scrape beside vmagent, ms", *costs)
