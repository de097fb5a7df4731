"""Searches and typed filters, in the past and for a member; and why `free` finds nothing."""

import gzip
import json
import sqlite3
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote

import pytest

from support.base import ROOT, gpusight
from support.hub import Hub

PROXY = ["--auth-header", "X-User", "--auth-groups-header", "X-Groups", "--auth-proxy", "127.0.0.1"]
NAMED = [("zoë", "Straße"), ("ana", "lab"), ("ana", "lab2"), ("ben", "lab"), ("ben", "ΟΔΌΣ-e\u0301")]
# More than are searched wholly, so that the first of each name is found by the index of names.
RUNS = NAMED + [("zed", "other")] * 5000 + NAMED


def series(index, labels="", **figures):
    own = f'gpu="{index}",UUID="GPU-n1-{index}",Hostname="n1",modelName="NVIDIA T4"{labels}'
    return "".join(f"DCGM_FI_DEV_{name}{{{own}}} {value}\n" for name, value in figures.items())


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    folder, start = tmp_path_factory.mktemp("search"), int(time.time()) - 86400
    (folder / "gpusight.db").write_bytes(gzip.decompress((ROOT / "tests/stores/3.db.gz").read_bytes()))
    details = json.dumps({"scheduler": "slurm", "state": "succeeded"})
    with sqlite3.connect(folder / "gpusight.db") as store:
        store.executemany(
            "INSERT INTO runs VALUES (?, ?, ?, NULL, ?, ?, 'ml', ?, ?, ?, NULL)",
            [
                (n, f"slurm:{n}", start + n, name, user, start + n, start + n + 1, details)
                for n, (user, name) in enumerate(RUNS, 1000)
            ],
        )
    store.close()
    text = (
        series(0, FB_TOTAL=16384, FB_USED=0, FB_RESERVED=1024, GPU_UTIL=0)
        + series(1, FB_TOTAL=16384, FB_USED=0, FB_FREE=14336, GPU_UTIL=0)
        + series(2, ',pod="train-0",namespace="vision"', FB_TOTAL=16384, FB_USED=9000, GPU_UTIL=90)
    ).encode()

    class Exporter(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(text)

    with HTTPServer(("127.0.0.1", 0), Exporter) as exporter:
        threading.Thread(target=exporter.serve_forever, daemon=True).start()
        target = f"127.0.0.1:{exporter.server_port}"
        made = Hub(folder, "--scrape", target, "--data", folder, *PROXY, "--admins", "root")
        admin = made.seen_with({"X-User": "root"})
        admin.wait("gpus?state=free", 2)
        yield admin
        made.stop()
        exporter.shutdown()


@pytest.mark.parametrize(
    "parameter, text, expected",
    [
        ("search", "STRASSE", [0]),
        ("search", "οδός-É", [4]),
        ("search", "ZOE\u0308/straß", [0]),
        ("search", "lab", [1, 2, 3]),
        ("search", '"LAB"', [1, 3]),
        ("search", "ana/lab", [1, 2]),
        ("search", '"ana/lab"', [1]),
        ("user.has", "OË", [0]),
        ("user.like", "ZOË", [0]),
        ("user", "ZOË", []),
        ("name.has", '"lab"', [1, 3]),
        ("q", "ZOË", [0]),
        ("q", '"lab2"', [2]),
    ],
)
def test_text_is_found_in_old_runs_and_late_ones(hub, parameter, text, expected):
    route = f"workloads?since=2d&{parameter}={quote(text)}"
    found = sorted((job["user"], job["name"]) for job in hub.items(route))
    assert found == sorted(2 * [NAMED[at] for at in expected])
    assert hub.get(f"{route}&limit=1")["total"] == len(found)


def test_a_member_finds_only_their_own(hub):
    ana, seer = (hub.seen_with({"X-User": "ana", "X-Groups": group}) for group in ("", "vision"))
    routes = [f"workloads?{query}" for query in ("pod=TRAIN-0", "pod=vision/train-0", "search=vision/train")]
    assert [seer.get(route)["total"] for route in routes] == [1, 1, 1]
    assert [ana.get(route)["total"] for route in routes] == [0, 0, 0]
    assert [ana.get(f"workloads?since=2d&search={user}/lab")["total"] for user in ("ana", "ben")] == [4, 0]
    assert hub.status("workloads?pod=train&since=1d") == 400


def test_reserved_memory_is_not_unused(hub):
    assert hub.items("free")[0]["memory_unused_bytes"] == 15 << 30
    assert hub.items("free?gpus=2")[0]["memory_unused_bytes"] == 14 << 30


@pytest.mark.parametrize(
    "need, reason",
    [
        ("gpus=2", None),
        ("model=H100", 'No GPU is known to be of the kind "H100".'),
        ("memory_bytes=17G", "No such GPU has that much memory: the largest can give 16 GiB."),
        ("gpus=4", "No node has 4 such GPUs: the most on one is 3."),
        ("gpus=3", "No node has 3 free of one model: the most on one is 2."),
        ("memory_bytes=16G", "Enough are free, but the most memory unused on one is 15 GiB."),
        (
            "gpus=2&memory_bytes=15G",
            "Enough are free, but no node has more than 1 with that much memory unused.",
        ),
    ],
)
def test_free_says_why_nothing_fits(hub, need, reason):
    assert hub.get(f"free?{need}")["reason"] == reason


def test_the_command_says_why_too():
    said = gpusight("free", "--demo", "--gpus", 9)
    assert said.returncode == 1
    assert "Nothing fits. No node has 9 such GPUs: the most on one is 8.\n" in said.stdout
