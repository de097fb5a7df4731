"""A node that is up and not read, and a hub that was itself not running."""

import signal

import pytest
from support.base import eventually, gpusight, holds, let_time_pass
from support.exporter import series
from support.slurm import NODE

BROKEN = b"HTTP/1.1 500 Broken\r\nContent-Length: 0\r\n\r\n"


@pytest.mark.parametrize("stall_seconds", [2.5, pytest.param(13, marks=pytest.mark.long)])
def test_after_the_hub_stalls_a_node_is_down_only_if_it_stays_silent(exporter, start_hub, stall_seconds):
    well, dead = (exporter(series(host=name, GPU_UTIL=0)) for name in ("well", "dead"))
    hub = start_hub("--scrape", f"{well.address},{dead.address}", "--threshold", "node_down.after=0s")
    hub.wait("gpus?state=free", 2)
    hub.process.send_signal(signal.SIGSTOP)
    try:
        dead.raw = BROKEN
        let_time_pass(stall_seconds, "a stall of over three periods makes every reading stale")
    finally:
        hub.process.send_signal(signal.SIGCONT)

    def only_the_dead_one_is_down():
        statuses = {node["name"]: node["status"] for node in hub.items("nodes")}
        seen.add(statuses["well"])
        return statuses["dead"] == "down"

    seen = set()
    eventually(only_the_dead_one_is_down, 60)
    assert seen == {"up"}
    holds(hub.wait("findings?state=all", 1)[0], kind="node_down", node="dead")
    assert "No GPU is free on dead (down)" in gpusight("nodes", "--hub", hub.url).stdout
    assert "(node: down)" in gpusight("gpus", "--hub", hub.url).stdout
    said = gpusight("repaired", hub.items("findings")[0]["id"], "--hub", hub.url)
    assert "warning: by the last reading, dead does not answer." in said.stderr
    assert "  dead: down" in gpusight("free", "--gpus", "2", "--hub", hub.url).stdout


def test_a_slurm_node_whose_exporter_stops_is_unwatched(exporter, played):
    source = exporter("".join(series(index, "g1", GPU_UTIL=0) for index in range(8)))
    nodes = [NODE, NODE | dict(NodeList="g2", StateLong="idle~")]
    hub = played({"sinfo": nodes}, "--scrape", source.address, "--threshold", "unwatched.after=1s")
    hub.wait("gpus?node=g1&state=free", 8)
    hub.wait("findings", 0)
    source.raw = BROKEN
    holds(hub.wait("findings?node=g1", 1)[0], kind="unwatched", summary="g1 is up, but its GPUs are not read")
    assert {node["name"]: node["healthy"] for node in hub.items("nodes")} == {"g1": False, "g2": True}
    row = gpusight("nodes", "--hub", hub.url).stdout.splitlines()[1].split()
    assert row[:3] == ["g1", "up,", "unwatched"] and row[row.index("8") + 1 :][:2] == ["-", "-"]
    assert gpusight("findings", "--exit-code", "--hub", hub.url).returncode == 1
    source.raw = None
    hub.wait("findings", 0)
    holds(hub.items("nodes?name=g1")[0], healthy=True, unwatched=False)
