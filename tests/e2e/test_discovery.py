"""A prometheus.yml finds the targets that a real Prometheus finds with it."""

import json
import os
import socket
import struct
import subprocess
import threading

import pytest

from support.base import BINARY, eventually, gpusight, needs_root
from support.hub import fetch
from support.prometheus import Prometheus


def rule(sources, **more):
    return {"source_labels": sources.split()} | more


def urls_of(engine):
    targets = json.loads(fetch(f"{engine.url}/api/v1/targets")[2])["data"]["activeTargets"]
    return {target["scrapeUrl"].removeprefix("http://").removesuffix("/metrics") for target in targets}


def scraped(listing):
    return {source["name"] for source in listing["items"] if source["kind"] == "scrape"}


def test_relabelling_and_http_discovery_give_prometheuss_own_targets(receiver, spawn, start_hub, tmp_path):
    def group(first, **labels):
        return {"targets": [f"127.0.0.{n}:1" for n in range(first, first + 4)], "labels": labels}

    served = [group(40, kind="gpu", __metrics_path__="/m"), group(50, kind="cpu")]
    inventory = receiver(
        lambda request: (200 if request.headers["Authorization"] else 401, json.dumps(served))
    )
    (tmp_path / "sd.json").write_text(json.dumps([group(30, port="2")]))
    jobs = {
        "proxied": {
            "metrics_path": "/probe",
            "params": {"module": ["a", "b"]},
            "static_configs": [group(1, rack="R1"), group(5, rack="R2")],
            "relabel_configs": [
                rule("rack", regex="R", action="drop"),
                rule("rack job", regex="R2;.*", action="drop"),
                rule(
                    "__address__",
                    regex=r"127\.0\.0\.(?P<last>\d+):(.*)",
                    target_label="__param_target",
                    replacement="n${last}-$2$2x",
                ),
                rule("rack", action="lowercase", target_label="__param_module"),
                {"target_label": "__address__", "replacement": "127.0.0.1:3"},
            ],
        },
        "sharded": {
            "static_configs": [group(10), group(14), group(18)],
            "relabel_configs": [
                rule("__address__", action="hashmod", modulus=3, target_label="__shard"),
                rule("__shard", regex=1, action="keep"),
            ],
        },
        "filed": {
            "file_sd_configs": [{"files": ["sd.json"]}],
            "relabel_configs": [
                {"action": "labelmap", "regex": "p(.*)", "replacement": "f$1"},
                {"action": "labeldrop", "regex": "port"},
                rule("__meta_filepath", regex=".*/sd.json", action="keep"),
                rule(
                    "__address__ fort port",
                    regex="(.*):1;(.*);",
                    target_label="__address__",
                    replacement="$1:$2",
                ),
            ],
        },
        "served": {
            "http_sd_configs": [
                {"url": inventory.url, "refresh_interval": "1s", "authorization": {"credentials": "t"}}
            ],
            "relabel_configs": [rule("kind __meta_url", regex="gpu;http.*", action="keep")],
        },
    }
    config = {"scrape_configs": [{"job_name": name} | job for name, job in jobs.items()]}
    engine = Prometheus(tmp_path, spawn, config=config)
    hub = start_hub("--scrape-file", tmp_path / "prometheus.yml")
    eventually(lambda: "127.0.0.40:1/m" in urls_of(engine) and scraped(hub.get("sources")) == urls_of(engine))
    assert {"127.0.0.1:3/probe?module=r1&module=b&target=n4-1", "127.0.0.30:2"} <= urls_of(engine)
    before, served[0] = urls_of(engine), group(60, kind="gpu")
    eventually(lambda: before != scraped(hub.get("sources")) == urls_of(engine))
    inventory.answer = lambda request: (500, "")
    assert "last list stays" in hub.source_error(inventory.url) and scraped(hub.get("sources")) == urls_of(
        engine
    )


def serve_names(server):
    records = {
        1: [socket.inet_aton(f"127.0.0.{n}") for n in (7, 8)],
        33: [struct.pack("!3H", 0, 0, port) + b"\x09localhost\x00" for port in (1, 2)],
    }
    while True:
        question, asker = server.recvfrom(512)
        end = question.index(0, 12) + 5
        kind = question[end - 3]
        found = records.get(kind, []) if b"gpus" in question else []
        answers = [b"\xc0\x0c" + struct.pack("!HHIH", kind, 1, 60, len(data)) + data for data in found]
        header = question[:2] + struct.pack("!5H", 0x8180 if found else 0x8183, 1, len(found), 0, 0)
        server.sendto(header + question[12:end] + b"".join(answers), asker)


@needs_root
def test_dns_discovery_gives_prometheuss_own_targets(spawn, tmp_path):
    address, server = f"127.53.{os.getpid() % 250}.1", socket.socket(type=socket.SOCK_DGRAM)
    (tmp_path / "resolv.conf").write_text(f"nameserver {address}\n")
    resolving = [
        "unshare",
        "-m",
        "sh",
        "-c",
        f'mount --bind {tmp_path}/resolv.conf /etc/resolv.conf && exec "$@"',
        "-",
    ]
    if subprocess.run([*resolving, "true"]).returncode:
        pytest.skip("mounting is not allowed here")
    server.bind((address, 53))
    threading.Thread(target=serve_names, args=(server,), daemon=True).start()
    job = {
        "job_name": "named",
        "dns_sd_configs": [
            {"names": ["_m._tcp.gpus.test", "none.test"]},
            {"names": ["gpus.test"], "type": "A", "port": 3},
        ],
        "relabel_configs": [
            rule(
                "__meta_dns_srv_record_target __meta_dns_srv_record_port",
                regex=r"localhost\.;2",
                action="drop",
            )
        ],
    }
    engine = Prometheus(
        tmp_path, lambda *command: spawn(*resolving, *command), config={"scrape_configs": [job]}
    )
    eventually(lambda: urls_of(engine) == {"localhost:1", "127.0.0.7:3", "127.0.0.8:3"})
    command = [*resolving, BINARY, "sources", "--json", "--scrape-file", tmp_path / "prometheus.yml"]
    assert scraped(json.loads(subprocess.run(command, capture_output=True).stdout)) == urls_of(engine)


@pytest.mark.parametrize(
    "line,words",
    [
        ("relabel_configs: [{action: kep}]", "not a relabelling action"),
        ("relabel_configs: [{regex: '(', action: keep}]", "is not valid"),
        ("relabel_configs: [{source_label: [a], action: keep}]", "did you mean 'source_labels'"),
        ("dns_sd_configs: [{names: [a], type: A}]", "add `port`"),
        ("http_sd_configs: [{url: inventory}]", "starts with http://"),
    ],
)
def test_a_mistake_in_a_job_gets_its_line_and_its_fix(tmp_path, line, words):
    (tmp_path / "prometheus.yml").write_text(f"scrape_configs:\n- job_name: a\n  {line}\n")
    done = gpusight("check", "--scrape-file", tmp_path / "prometheus.yml")
    assert done.returncode == 2 and "line 3: " in done.stderr and words in done.stderr
