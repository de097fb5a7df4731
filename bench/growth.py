"""The hub at 2,000 nodes beside the hub at 200."""

from measure import Bench, peak_mib, report
from scrape import cost_of_a_scrape

SIZES = (2000, 200)
SECONDS = 60


def run(bench: Bench) -> None:
    fleets = [bench.fleet(nodes) for nodes in SIZES]
    pids = [bench.hub("--scrape-file", targets).process.pid for targets in fleets]
    costs = cost_of_a_scrape(pids, fleets, SECONDS)
    report("2,000 nodes to 200: CPU, ms a round", *(ms * nodes for ms, nodes in zip(costs, SIZES)), 10)
    report("2,000 nodes to 200: peak memory, MiB", *map(peak_mib, pids), 10)
