"""Bad targets, bad clients, limits and secrets."""

import contextlib
import gzip
import json
import os
import resource
import socket
import struct
import time
from pathlib import Path

import pytest

from support.aws import KEYS
from support.base import BINARY, MIB, eventually, gpusight, let_time_pass, wait_for_more
from support.exporter import series
from support.hub import fetch

INTERVAL = 0.3
FIELDS = dict(GPU_UTIL=50, FB_USED=900, FB_FREE=100, GPU_TEMP=40)
OK = b"HTTP/1.1 200 OK\r\nConnection: close\r\n"
BOMB = gzip.compress(b"#" * 99 * MIB + b"\n")
LINE_BOMB = gzip.compress((b"#" * 99 + b"\n") * MIB)
IS_SANITIZED = Path(BINARY).parent.name != "build"


def page(host, gpus=4):
    return "".join(
        series(gpu, host, **{name: value}) for name, value in FIELDS.items() for gpu in range(gpus)
    )


def sends(body, *headers, length=None):
    head = b"".join(line + b"\r\n" for line in (b"Content-Length: %d" % (length or len(body)), *headers))
    return lambda out: out.write(OK + head + b"\r\n" + body)


def drips(out):
    for byte in OK + b"\r\n" + page("x").encode():
        out.write(bytes([byte]))
        let_time_pass(0.05, "the exporter is slow")


def resets(out):
    out._sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    out.write(OK + b"Content-Length: 999\r\n\r\nDCGM")
    os.close(out._sock.detach())


def faults_of(host):
    whole = page(host).encode()
    two_gpus = b"".join(whole.splitlines(True)[:2])
    return [
        (lambda out: let_time_pass(30, "the exporter hangs"), "timed out"),
        (drips, "timed out"),
        (resets, "cut short"),
        (lambda out: out.write(bytes(range(256)) * 99), "not HTTP"),
        (sends(b"\xff\xfe\n" * MIB), "not Prometheus metrics"),
        (sends(two_gpus, length=len(whole)), "cut short"),
        (sends(two_gpus), "cut short"),
        (lambda out: out.write(OK + b"\r\n" + two_gpus), "cut short"),
        (sends(gzip.compress(whole)[:-30], b"Content-Encoding: gzip"), "cut short"),
        (sends(BOMB, b"Content-Encoding: gzip"), "limit of 32 MiB"),
        (sends(LINE_BOMB, b"Content-Encoding: gzip"), "limit of 32 MiB"),
    ]


@contextlib.contextmanager
def keeps_its_interval(*targets):
    began, before = time.monotonic(), [len(target.paths) for target in targets]
    yield
    due = (time.monotonic() - began) / INTERVAL
    assert min(len(target.paths) - count for target, count in zip(targets, before)) > 0.7 * due


def test_a_third_of_the_targets_go_bad_and_the_rest_keep_their_interval(exporter, start_hub):
    count = len(faults_of(""))
    targets = [exporter(page(f"n{n}"), gzip=n % 2) for n in range(3 * count)]
    hub = start_hub(
        "--scrape", ",".join(each.address for each in targets), "--threshold", "gpu_missing.after=0s"
    )
    eventually(lambda: min(len(target.paths) for target in targets) > 3)
    with keeps_its_interval(*targets[count:]):
        for n in range(count):
            targets[n].raw = faults_of(f"n{n}")[n][0]
        for n, (_, words) in enumerate(faults_of("")):
            assert words in hub.source_error(targets[n].address), n
    assert {node["gpus"] for node in hub.items("nodes")} == {4} and hub.items("gpus?state=busy")
    assert hub.items("findings?kind=gpu_missing&state=all") == []
    for target in targets:
        target.raw = None
    eventually(lambda: hub.get("cluster")["gpus"]["busy"] == 12 * count, 60)
    targets[0].body = page("n0", gpus=3)
    eventually(lambda: [found["node"] for found in hub.items("findings?kind=gpu_missing")] == ["n0"])


def test_an_exporter_may_close_redirect_or_send_chunks_at_any_time(exporter, start_hub):
    target, moved = exporter(page("n")), exporter(series(host="n", GPU_UTIL=7))
    hub = start_hub("--scrape", target.address)
    eventually(lambda: len(target.paths) > 2)
    body = series(host="n", GPU_UTIL=9).encode() + page("n").encode()
    for raw, utilization in [
        (OK + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body), 0.09),
        (b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(page("n")), page("n").encode()), 0.5),
        (b"HTTP/1.1 302 Found\r\nLocation: http://%s/\r\n\r\n" % moved.address.encode(), 0.07),
    ]:
        moved.body = page("n").replace("} 50", "} 7")
        target.raw, before = lambda out: out.write(raw), len(target.paths)
        eventually(lambda: len(target.paths) > before + 3)
        assert hub.items("gpus")[0]["utilization"] == utilization and hub.items("sources")[0]["up"]
    assert "scrape " not in hub.log


def peak_mib(hub):
    return int(Path(f"/proc/{hub.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


@pytest.fixture
def connect(cleanup):
    def open_one(hub, request=b""):
        client = socket.socket()
        cleanup(client.close)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        client.settimeout(20)
        client.connect(("127.0.0.1", int(hub.url.split(":")[2])))
        with contextlib.suppress(OSError):
            client.sendall(request)
        return client

    return open_one


def test_hundreds_of_slow_idle_and_odd_clients_stall_nothing(exporter, lab_fleet, start_hub, connect):
    target = exporter(page("n"))
    hub = start_hub("--scrape-file", lab_fleet(16 if IS_SANITIZED else 96), "--scrape", target.address)
    eventually(lambda: not hub.items("sources?up=false"))
    with keeps_its_interval(target):
        for request in [b"", b"GET /met", b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"] * 200:
            connect(hub, request)
        for odd in [
            b"\x00\xff" * 999 + b"\r\n\r\n",
            b"GET /" + b"a" * MIB + b" HTTP/1.1\r\n\r\n",
            b"GET / HTTP/1.1\r\n" + b"a: b\r\n" * 99999,
            b"POST /api/v1/findings/a/ack HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n",
            b"GET /api/v1/gpus?limit=-1&%00=%ff HTTP/1.1\r\n\r\n",
            b"GET /../../etc/passwd HTTP/1.1\r\n\r\n",
        ]:
            with contextlib.suppress(ConnectionResetError):
                assert connect(hub, odd).recv(10) == b"HTTP/1.1 4", odd[:40]
        for _ in range(30):
            assert hub.items("history?metric=utilization") and "DCGM_FI" in hub.text("/metrics")
            let_time_pass(0.1, "the rate of scrapes is measured under requests at this pace")
    assert IS_SANITIZED or peak_mib(hub) < 150


def test_clients_that_are_slow_to_read_get_whole_answers(lab_fleet, start_hub, connect):
    hub = start_hub("--scrape-file", lab_fleet(128), interval="5s")
    hub.wait("nodes", 128)
    clients = []
    for number in range(12):
        clients.append(connect(hub, b"GET /metrics?%d HTTP/1.1\r\nConnection: close\r\n\r\n" % number))
        let_time_pass(0.3, "the clients are slow to read")
    first, last = (len(client.makefile("rb").read()) for client in (clients[0], clients[-1]))
    assert min(first, last) > len(hub.text("/metrics")) * 0.9


def test_idle_clients_cannot_take_every_open_file(exporter, start_hub, connect):
    target = exporter(raw=sends(page("n").encode()))
    hub = start_hub("--scrape", target.address)
    resource.prlimit(hub.process.pid, resource.RLIMIT_NOFILE, (128, 128))
    with keeps_its_interval(target):
        for _ in range(500):
            connect(hub)
        wait_for_more(target.paths, 10)
    assert hub.items("gpus")[0]["state"] == "busy" and hub.items("report") and "scrape " not in hub.log


def limited(kind, soft, hard):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (soft, hard))}


def test_a_low_limit_on_open_files_is_raised_or_explained(lab_fleet):
    flags = ["--scrape-file", lab_fleet(100)]
    done = gpusight("nodes", "--json", *flags, **limited(resource.RLIMIT_NOFILE, 32, 1024))
    assert [node["status"] for node in json.loads(done.stdout)["items"]] == ["up"] * 100
    done = gpusight("hub", "--listen", "127.0.0.1:0", *flags, **limited(resource.RLIMIT_NOFILE, 64, 64))
    assert done.returncode == 1 and "limit is 64" in done.stderr and "ulimit -n" in done.stderr


def caps():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20) if IS_SANITIZED else (2, 2))
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (100 * MIB, 100 * MIB))


@pytest.mark.parametrize(
    "flag,content,limit",
    [
        ("--scrape", lambda: sends(LINE_BOMB, b"Content-Encoding: gzip"), "32 MiB"),
        ("--scrape", lambda: sends(series(labels={"pod": "x" * 500000}, GPU_UTIL=1).encode()), "4 KiB"),
        ("--scrape", lambda: sends(page("n", gpus=50000).encode()), "256"),
        ("--scrape-file", lambda: "n[1-999999999]", "16384"),
        ("--hostfile", lambda: "r[1-9999]n[1-9999]g[1-9999]", "16384"),
        ("--scrape-file", lambda: "[" * 1000000, "64"),
        ("--config", lambda: "hosts: " + "{a: " * 1000000, "64"),
        ("--kubeconfig", lambda: "clusters: " + "[" * 1000000, "64"),
        ("--prometheus", lambda: '{"data":{"result":[{"metric":' + "[" * 100 + "]" * 100 + "}]}}", "64"),
    ],
)
def test_each_limit_is_refused_quickly_and_in_little_memory(
    exporter, receiver, tmp_path, flag, content, limit
):
    given, made = tmp_path / "given", content()
    if flag == "--scrape":
        given = exporter(raw=made).address
    elif flag == "--prometheus":
        given = receiver(lambda request: (200, made)).url
    else:
        given.write_text(made)
    done = gpusight("check", flag, given, preexec_fn=caps)
    assert done.returncode in (1, 2) and f"limit of {limit}" in done.stdout + done.stderr


def test_too_many_points_are_refused(exporter, start_hub):
    hub = start_hub("--scrape", exporter(page("n")).address)
    status, _, body = fetch(f"{hub.url}/api/v1/history?metric=utilization&from=0&step=0.001")
    assert status == 400 and "limit of 1,000,000" in body and (IS_SANITIZED or peak_mib(hub) < 50)


def test_a_request_nested_too_deeply_is_refused(exporter, start_hub):
    hub = start_hub("--scrape", exporter(series(ECC_DBE_VOL_TOTAL=2)).address)
    url = f"{hub.url}/api/v1/findings/{hub.wait('findings', 1)[0]['id']}/ack"
    for levels, expected in (64, 200), (65, 400), (3000, 400):
        body = b'{"a":' * levels + b"1" + b"}" * levels
        status, _, answer = fetch(url, {"Content-Type": "application/json"}, "POST", body=body)
        assert status == expected and ("limit of 64" in answer) == (expected == 400)


def test_targets_that_come_and_go_leave_no_open_file(lab_fleet, start_hub, tmp_path):
    everyone, targets = lab_fleet(60).read_text().split(), tmp_path / "some.txt"
    targets.touch()
    hub, open_files = start_hub("--scrape-file", targets), []
    for turn in range(6):
        targets.write_text(" ".join(everyone[turn::6]))
        eventually(lambda: hub.items(f"sources?up=true&name={everyone[turn]}"))
        hub.wait_for_readings()
        open_files.append(len(os.listdir(f"/proc/{hub.process.pid}/fd")))
    assert max(open_files) - min(open_files) < 5


def test_no_secret_reaches_a_log_a_metric_the_api_or_the_store(site, spawn, receiver, start_hub, tmp_path):
    worker = spawn("sh", "-c", "sleep 60; :", "--key=SECRET-argument", env={"KEY": "SECRET-variable"})
    site.add("box", pids=worker.pid)
    refuser = receiver(lambda request: (401, "no"))
    url = refuser.url.replace("//", "//me:SECRET-password@")
    (tmp_path / "token").write_text("SECRET-token")
    keys = KEYS | {"AWS_SECRET_ACCESS_KEY": "SECRET-key", "AWS_SESSION_TOKEN": "SECRET-session"}
    hub = start_hub(
        *["-H", "box", *site.flags, "--scrape", f"{url}/m?token=SECRET-query", "--prometheus", url],
        *["--prometheus-header", "X-Key: SECRET-header", "--scrape-token-file", tmp_path / "token"],
        *["--remote-write", url, "--alertmanager", url, "--webhook", f"{refuser.url}/hooks/SECRET-path"],
        *["--ec2-region", "eu-west-1", "--ec2-endpoint", refuser.url, "--threshold", "node_down.after=0s"],
        env=keys,
    )
    eventually(
        lambda: hub.items("processes") and hub.log.count("cannot deliver") == 2 and "remote write" in hub.log
    )
    routes = "cluster nodes gpus processes workloads sources findings users report?by=workload".split()
    shown = [hub.text("/metrics"), *(hub.text(f"/api/v1/{route}") for route in routes)]
    hub.stop()
    stored = [path.read_bytes().decode("latin-1") for path in Path(hub.data).rglob("*") if path.is_file()]
    assert (
        stored
        and [line for text in [hub.log, *shown, *stored] for line in text.split() if "SECRET" in line] == []
    )
