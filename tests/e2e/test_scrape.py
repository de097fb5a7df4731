"""What the hub reads from exporters, and how it reaches them."""

import base64
import itertools
import json
import socket
import time
from collections import Counter
from unittest import mock

import pytest
from support.base import DATA, MIB, eventually, free_port, gpusight, holds, let_time_pass, needs_data, pick
from support.exporter import make_certificate, series
from support.hub import samples

ONE_GPU = series(GPU_UTIL=50, FB_USED=1000, FB_FREE=3000)


def read(*flags, command="gpus"):
    return json.loads(gpusight(command, *flags, "--json").stdout)["items"]


@needs_data
@pytest.mark.parametrize(
    "name, devices, states, memory_mib, watts, jobs",
    [
        ("a100-mig-2.x", 1, {"busy": 1}, (4845, 40535), 409.692, 1),
        ("a100-mig-pods", 8, None, None, 805, 29),
        ("a100-vgpu", 1, {"free": 1}, (0, 10239), None, 0),
        ("blank-value-2.x", 1, {"free": 1}, (None, None), None, 0),
        ("gb200", 4, {"free": 4}, None, 688, 0),
        ("h100-pod", 8, {"idle": 1, "free": 7}, (None, None), 584, 1),
        ("l4-prof", 1, {"free": 1}, (0, 23033), 16.365, 0),
        ("t4-driver-460", 1, {"free": 1}, (0, 15109), 8.969, 0),
    ],
)
def test_a_real_scrape_gives_its_gpus_memory_and_workloads(
    exporter, start_hub, name, devices, states, memory_mib, watts, jobs
):
    text = (DATA / f"nvidia/scrapes/{name}.prom").read_text()
    rows = list(samples("\n".join(filter(None, text.splitlines()))))
    hub = start_hub("--scrape", exporter(text).address)
    hub.wait("nodes?status=up", 1)
    cluster, gpus = hub.get("cluster"), hub.items("gpus")

    def total(*names):
        return sum(value for own, _, value in rows if own in [f"DCGM_FI_DEV_FB_{name}" for name in names])

    used, whole = memory_mib or (total("USED"), total("USED", "FREE", "RESERVED"))
    holds(
        cluster,
        memory_used_bytes=used and used * MIB,
        memory_total_bytes=whole and whole * MIB,
        power_watts=watts and pytest.approx(watts, rel=0.005),
    )
    assert (cluster["gpus"]["total"], cluster["workloads"]["running"]) == (devices, jobs)
    assert Counter(gpu["state"] for gpu in gpus) == states if states else len(gpus) == 48
    by_key = {(gpu["uuid"], str(gpu["gpu_instance_id"])): gpu for gpu in gpus}
    for family, labels, value in rows:
        gpu = by_key.get((labels["UUID"], labels.get("GPU_I_ID", "None")))
        if gpu and family == "DCGM_FI_DEV_FB_USED":
            assert gpu["memory_used_bytes"] == value * MIB
        if labels.get("pod"):
            assert gpu["workloads"] == [f"k8s:{labels['namespace']}:Pod:{labels['pod']}"]
    assert not [
        gpu
        for gpu in gpus
        if gpu["memory_temperature_celsius"] == 0 or (gpu["memory_temperature_celsius"] or 0) > 150
    ]


def test_the_lab_fleet_has_its_known_truth(lab_fleet, start_hub):
    hub = start_hub("--scrape-file", lab_fleet(64), interval="2s")
    hub.wait("nodes?status=up", 64)
    cluster = hub.get("cluster")
    assert cluster["gpus"] == {
        "total": 512,
        "allocated": 384,
        "busy": 320,
        "idle": 64,
        "free": 128,
        "unavailable": 0,
        "unknown": 0,
        "sick": 0,
    }
    assert cluster["nodes"] == {"total": 64, "up": 64, "allocated": 64, "unhealthy": 0}
    holds(
        cluster,
        memory_total_bytes=512 * 81559 * MIB,
        memory_allocated_bytes=384 * 81559 * MIB,
        memory_used_bytes=64 * 390000 * MIB,
        demo=False,
    )
    job = hub.get("workloads/k8s:team-3:Pod:train-7")
    holds(job, group="team-3", nodes=["gpu-0007"], gpus_allocated=5, memory_used_bytes=350000 * MIB)
    assert [len(instance["gpus"]) for instance in job["instances"]] == [5]


def test_gzip_and_ipv6_work(exporter):
    target = exporter(ONE_GPU, host="::1", gzip=True)
    holds(read("--scrape", target.address)[0], utilization=0.5, memory_total_bytes=4000 * MIB)


def test_https_needs_a_trusted_certificate(exporter, tmp_path):
    certificate = make_certificate(tmp_path)
    url = f"https://{exporter(ONE_GPU, certificate=certificate).address}"
    assert "--scrape-ca-file" in read("--scrape", url, command="sources")[0]["error"]
    assert len(read("--scrape", url, "--scrape-ca-file", certificate[0])) == 1
    assert len(read("--scrape", url, "--scrape-insecure")) == 1


def test_basic_auth_works_and_no_secret_is_shown(exporter, start_hub):
    target = exporter(ONE_GPU, authorization="Basic " + base64.b64encode(b"watcher:s3/cr@t").decode())
    hub = start_hub(
        "--scrape",
        f"http://watcher:s3%2Fcr%40t@{target.address}/metrics?token=s3x",
        "--scrape",
        f"http://watcher:s3wrong@{target.address}/other",
    )
    hub.wait("gpus", 1)
    assert "401" in hub.source_error(f"{target.address}/other")
    assert "/metrics?token=s3x" in target.paths
    assert "s3" not in hub.log + hub.text("/metrics") + hub.text("/api/v1/sources") + hub.text(
        "/api/v1/nodes"
    )


def test_a_bearer_token_is_read_again_when_it_rotates(exporter, start_hub, tmp_path):
    target, token = exporter(ONE_GPU, authorization="Bearer second"), tmp_path / "token"
    token.write_text("first\n")
    hub = start_hub("--scrape", target.address, "--scrape-token-file", token)
    assert "401" in hub.source_error(target.address)
    token.write_text("second\r\n")
    hub.wait("gpus", 1)
    asked = len(target.paths)
    eventually(lambda: len(target.paths) > asked + 3)
    token.write_text("withdrawn\n")
    assert "401" in hub.source_error(target.address)


def test_a_token_rotates_on_the_connection_that_is_kept(exporter, start_hub, tmp_path):
    target = exporter(ONE_GPU, certificate=make_certificate(tmp_path), authorization=mock.ANY)
    token = tmp_path / "token"
    token.write_text("first\n")
    start_hub("--scrape", f"https://{target.address}", "--scrape-insecure", "--scrape-token-file", token)
    eventually(lambda: len(target.paths) > 2)
    connections = target.connections
    (tmp_path / "next").write_text("second\n")
    (tmp_path / "next").replace(token)
    eventually(lambda: target.last_authorization == "Bearer second")
    assert target.connections == connections


def test_a_fleets_handshakes_take_turns_and_a_silent_host_keeps_nobody_waiting(
    exporter, start_hub, cleanup, tmp_path
):
    asked = set()

    def answer(path):
        asked.add(path)
        return series(host=path[1:], GPU_UTIL=50)

    fleet = exporter(answer, certificate=make_certificate(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        urls = [f"https://127.0.0.1:{silent.getsockname()[1]}/s{node}" for node in range(100)]
        urls += [f"https://{fleet.address}/n{node}" for node in range(100)]
        (tmp_path / "targets").write_text("\n".join(urls))
        began = time.monotonic()
        hub = start_hub("--scrape-file", tmp_path / "targets", "--scrape-insecure", interval="5s")
        eventually(lambda: len(asked))
        assert not any(source["error"] for source in hub.items("sources?limit=500"))
        # A busy hub queues them in any order, so only the last one's time is certain.
        for _ in range(100):
            cleanup(silent.accept()[0].close)
        eventually(lambda: len(asked) == 100)
        assert time.monotonic() - began > 200 * 0.007
        hub.wait("gpus", 100)


def test_a_prometheus_config_brings_its_auth_paths_and_file_sd(exporter, start_hub, tmp_path):
    certificate = make_certificate(tmp_path)
    secured = exporter(ONE_GPU, certificate=certificate, authorization="Bearer t0k")
    found, other = exporter(series(host="node-b", GPU_UTIL=0)), exporter("go_goroutines 7\n")
    (tmp_path / "sd").mkdir()
    (tmp_path / "prometheus.yml").write_text(
        f"""
global: {{scrape_interval: 15s}}
scrape_configs:
  - job_name: dcgm
    scheme: https
    metrics_path: /gpu
    params: {{module: [a b]}}
    authorization: {{credentials: t0k}}
    tls_config: {{ca_file: cert.pem}}
    static_configs: [{{targets: ["{secured.address}"]}}]
  - job_name: everything-else
    scrape_timeout: 5s
    static_configs: [{{targets: ["{other.address}"]}}]
    file_sd_configs: [{{files: [sd/*.json]}}]
"""
    )
    hub = start_hub("--scrape-file", tmp_path / "prometheus.yml")
    hub.wait("sources?up=true", 2)
    assert ([node["name"] for node in hub.items("nodes")], secured.paths[0]) == (
        ["node-a"],
        "/gpu?module=a%20b",
    )
    (tmp_path / "sd/new.json").write_text(json.dumps([{"targets": [found.address], "labels": {"rack": "1"}}]))
    hub.wait("gpus", 2)


def test_every_connection_to_a_secured_exporter_checks_its_certificate(exporter, start_hub, tmp_path):
    (tmp_path / "other").mkdir()
    certificate, stranger = make_certificate(tmp_path), make_certificate(tmp_path / "other")
    uses = itertools.count()
    body = lambda _: "# padding\n" * 9000 + series(GPU_UTIL=next(uses) % 100)  # noqa: E731
    secured = exporter(body, certificate=certificate)
    address = f"https://{secured.address}"
    hub = start_hub("--scrape", address, "--scrape-ca-file", certificate[0])
    eventually(lambda: hub.items("gpus")[0]["utilization"] > 0.08)
    assert secured.connections == 2  # libcurl's, and the one that is kept
    secured.stop()
    impostor = exporter(body, port=int(secured.address.split(":")[1]), certificate=stranger)
    eventually(lambda: "not trusted" in hub.source_error(hub.items("sources")[0]["name"]))
    assert not impostor.paths


def test_a_comment_with_slashes_is_named_as_the_mistake(tmp_path):
    (tmp_path / "sd.json").write_text('// exported\n[{"targets": ["127.0.0.1:1"]}]')
    done = gpusight("check", "--scrape-file", tmp_path / "sd.json")
    assert done.returncode == 2 and "line 1: an entry starts with a /" in done.stderr


def test_a_targets_file_is_followed_and_a_mistake_keeps_the_last_list(exporter, start_hub, tmp_path):
    first, second = exporter(ONE_GPU), exporter(series(host="node-b", GPU_UTIL=0))
    targets = tmp_path / "targets"
    targets.write_text(first.address)
    hub = start_hub("--scrape-file", targets)
    hub.wait("gpus", 1)
    targets.write_text(f"{second.address}\ngpu9:port\n")
    assert "line 2" in eventually(lambda: hub.items("sources?kind=file"))[0]["error"]
    assert [gpu["node"] for gpu in hub.items("gpus")] == ["node-a"]
    targets.write_text(second.address)
    eventually(lambda: [gpu["node"] for gpu in hub.items("gpus")] == ["node-b"])
    assert [source["name"] for source in hub.items("sources")] == [second.address]


def test_a_machine_seen_by_ssh_and_by_its_exporter_is_one_node(site, exporter, start_hub):
    site.add("box", salt="")
    labels = {"UUID": "GPU-5a1e0000-1111-4222-8333-444455556666", "pod": "train", "namespace": "vision"}
    target = exporter(
        series(host="dcgm-exporter-x7k2p", labels=labels, GPU_UTIL=87, PROF_PIPE_TENSOR_ACTIVE=0.4)
    )
    hub = start_hub("-H", "box", *site.flags, "--scrape", target.address)
    hub.wait("sources?up=true", 2)
    [gpu] = hub.items("gpus")
    holds(gpu, node="box", tensor_activity=0.4, pcie_replays=7, workloads=["k8s:vision:Pod:train"])
    assert len(hub.items("nodes")) == 1


def sends(*pieces):
    return {"raw": lambda out: [out.write(piece) for piece in pieces]}


@pytest.mark.parametrize(
    "answer, words",
    [
        ({"body": "<html>\n<h1>It works!</h1>\n</html>\n"}, "not Prometheus metrics"),
        ({"body": "go_goroutines 7\n"}, "no GPU metrics"),
        ({"body": ""}, "no GPU metrics"),
        ({"body": "#\n" * (17 * MIB), "gzip": True}, "limit of 32 MiB"),
        ({"body": series(labels={"pod": "x" * 4097}, GPU_UTIL=1)}, "limit of 4 KiB"),
        ({"body": "".join(series(gpu, GPU_UTIL=1) for gpu in range(257))}, "limit of 256"),
        (sends(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n", ONE_GPU.encode()), "cut short"),
        (sends(b"HTTP/1.0 200 OK\r\n\r\n", ONE_GPU.encode()[:-2]), "cut short"),
        (sends(b"HTTP/1.0 404 Not Found\r\n\r\n"), "404; check the path"),
        (sends(b"SSH-2.0-OpenSSH_9.2\r\n"), "not HTTP"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_is_refused_alone(exporter, answer, words):
    good, bad = exporter(series(host="good", GPU_UTIL=1)), exporter(**answer)
    listed = gpusight("gpus", "--scrape", f"{good.address},{bad.address}", "--json")
    assert [gpu["node"] for gpu in json.loads(listed.stdout)["items"]] == ["good"]
    assert listed.returncode == 0 and bad.address in listed.stderr and words in listed.stderr


def test_an_exporter_that_hangs_times_out_and_delays_no_other(exporter, start_hub):
    good, stuck = exporter(ONE_GPU), exporter(raw=lambda out: let_time_pass(20, "the exporter hangs"))
    hub = start_hub("--scrape", f"{stuck.address},{good.address}")
    assert "timed out" in hub.source_error(stuck.address, seconds=12)
    assert len(good.paths) > 15 and len(stuck.paths) <= 2


def test_an_exporter_that_is_down_is_a_down_node_until_it_starts(exporter, start_hub):
    port = free_port()
    hub = start_hub("--scrape", f"127.0.0.1:{port}")
    assert "cannot connect" in hub.source_error(f"127.0.0.1:{port}")
    holds(hub.items("nodes")[0], status="down", healthy=False, utilization=None, memory_total_bytes=None)
    exporter(ONE_GPU, port=port)
    eventually(lambda: [pick(node, "name", "status") for node in hub.items("nodes")] == [("node-a", "up")])


def test_a_frozen_exporter_is_not_shown_as_fresh(exporter, start_hub):
    energy = itertools.count(1000)

    def lively(path):
        return series(GPU_UTIL=90, POWER_USAGE=400, TOTAL_ENERGY_CONSUMPTION=next(energy))

    target = exporter(lively)
    hub = start_hub("--scrape", target.address)
    eventually(lambda: len(target.paths) > 4)
    target.body = lively("")
    assert "frozen" in hub.source_error(target.address)
    assert hub.wait("gpus?state=unknown", 1)[0]["utilization"] is None
    target.body = lively
    hub.wait("gpus?state=busy", 1)
