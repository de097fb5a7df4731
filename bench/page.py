"""The Cluster page in Chromium with 16,384 GPUs, beside the same with 512."""

import subprocess
import time

from measure import Bench, report
from support.base import ROOT, eventually


def run(bench: Bench) -> None:
    hubs = [bench.hub("--scrape-file", bench.fleet(nodes)) for nodes in (2048, 64)]
    eventually(lambda: hubs[0].get("cluster")["gpus"]["total"] == 16384)
    time.sleep(15)  # for the charts to have points
    printed = subprocess.check_output(["node", ROOT / "build/bench/page.js", *(hub.url for hub in hubs)])
    report("Cluster page, 16,384 GPUs to 512: ms", *map(float, printed.split()), 3)
