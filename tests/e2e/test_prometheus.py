"""Prometheus in both directions."""

import json
import signal
import struct
import subprocess
import time

import pytest
import snappy

from support.aws import KEYS, is_signed
from support.base import eventually, gpusight, holds, let_time_pass, tool
from support.exporter import series
from support.nvml import h100
from support.prometheus import Prometheus, VictoriaMetrics


@pytest.mark.parametrize("kind", [Prometheus, VictoriaMetrics])
def test_remote_write_loses_nothing_through_an_outage_and_a_restart(
    kind, spawn, exporter, start_hub, tmp_path
):
    engine = kind(tmp_path, spawn)
    flags = [
        "--scrape",
        exporter(series(POWER_USAGE=123.456)).address,
        "--data",
        tmp_path / "data",
        "--remote-write",
        engine.url + "/api/v1/write",
        "--external-label",
        "site=a b",
    ]
    hub = start_hub(*flags)
    eventually(lambda: engine.ask("DCGM_FI_DEV_POWER_USAGE[1m]"))
    engine.stop()
    let_time_pass(2, "the outage before the restart")
    hub.stop(signal.SIGKILL)
    hub = start_hub(*flags)
    let_time_pass(1, "the outage after the restart")
    engine.start()
    until = time.time()
    eventually(lambda: engine.ask("DCGM_FI_DEV_POWER_USAGE[5m]")[0]["values"][-1][0] > until)
    [found] = engine.ask("DCGM_FI_DEV_POWER_USAGE[5m]")
    times = [at for at, _ in found["values"]]
    assert {value for _, value in found["values"]} == {"123.456"} and found["metric"]["site"] == "a b"
    assert max(later - earlier for earlier, later in zip(times, times[1:])) < 1.5


def test_requests_follow_the_spec_and_are_signed(receiver, driver, start_agent, tmp_path, monkeypatch):
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    statuses, gpus = [503, 429, 400], driver([h100(0, fan=50)])
    server = receiver(lambda request: (statuses.pop(0) if statuses else 204, ""))
    agent = start_agent(
        gpus, "--remote-write", server.url + "/w", "--sigv4-region", "eu-west-1", "--data", tmp_path
    )
    eventually(lambda: len(server.requests) > 4)
    first = server.requests[0]
    assert [request.body == first.body for request in server.requests[1:4]] == [
        True,
        True,
        False,
    ] and is_signed(first, "aps")
    assert (
        first.headers["X-Prometheus-Remote-Write-Version"] == "0.1.0"
        and agent.metric("gpusight_remote_write_dropped_samples_total")[0] > 40
    )
    plain = snappy.uncompress(first.body)
    assert [plain.index(name) for name in (b"Hostname", b"UUID", b"__name__", b"gpu\x12")] == sorted(
        plain.index(name) for name in (b"Hostname", b"UUID", b"__name__", b"gpu\x12")
    )
    gpus.change(gpus=[h100(0)])
    eventually(
        lambda: sum(
            snappy.uncompress(request.body).count(struct.pack("<Q", 0x7FF0000000000002))
            for request in server.requests
        )
        == 1
    )


def test_a_full_queue_drops_the_oldest_and_counts_it(start_hub, lab_fleet):
    hub = start_hub(
        "--scrape-file", lab_fleet(8), "--remote-write", "127.0.0.1:1/w", "--remote-write-queue", "512K"
    )
    eventually(lambda: hub.metric("gpusight_remote_write_dropped_samples_total")[0] > 0)
    assert hub.metric("gpusight_remote_write_queue_bytes")[0] <= 512 * 1024


def test_two_shards_and_a_reading_hub_give_what_one_hub_gives(
    spawn, lab_fleet, start_hub, exporter, tmp_path
):
    engine, sources = Prometheus(tmp_path, spawn), ["--scrape-file", lab_fleet(6)]
    owner = 'pid="5",scheduler="process",workload="w",workload_key="5",workload_user="ana"'
    sources += [
        "--scrape",
        exporter(
            series(GPU_UTIL=50)
            + f'gpusight_process_info{{UUID="GPU-node-a-0",Hostname="node-a",{owner}}} 1\n'
        ).address,
    ]
    # Targets are dealt by their ports, which vary. With 31 of them, neither shard is left with none.
    spare = exporter(lambda path: series(host=path[1:], GPU_UTIL=0, FB_USED=0))
    sources += ["--scrape", ",".join(f"{spare.address}/spare-{n}" for n in range(24))]
    shards = [
        start_hub(
            *sources, "--shard", f"{n}/2", "--remote-write", engine.url + "/api/v1/write", interval="1s"
        )
        for n in (1, 2)
    ]
    one, reading = start_hub(*sources, interval="1s"), start_hub("--prometheus", engine.url, interval="1s")
    for route, fields, count in [
        ("gpus", "uuid,node,state,workloads", 49 + 24),
        ("workloads", "id,user,group,gpu_share", 13),
    ]:
        eventually(
            lambda: reading.wait(f"{route}?fields={fields}&sort={fields.split(',')[0]}", count)
            == one.items(f"{route}?fields={fields}&sort={fields.split(',')[0]}")
        )
    assert (
        sorted(len(shard.items("nodes")) > 0 for shard in shards) == [True, True]
        and sum(len(shard.items("nodes")) for shard in shards) == 31
    )
    end = time.time() + 8
    period = f"from={end - 6}&to={end}"
    one.wait_until_stored(end + 1)

    def hold_the_same():
        held = [
            {row["key"]: row["gpu_seconds"] for row in hub.items(f"report?by=group&{period}")}
            for hub in (one, reading)
        ]
        assert held[1] == pytest.approx(held[0], rel=0.02)
        return len(held[0]) == 6

    eventually(hold_the_same)  # a busy hub's ledger may be some intervals behind


@pytest.fixture
def past(spawn, tmp_path):
    """Ten hours from two replicas: `a` is busy but for a silent hour, and `b` idles for the last four."""
    end, lines = int(time.time()) // 60 * 60 - 3600, []
    for replica, shift in (("r0", 0), ("r1", 7)):
        for gpu, start, pod in ((0, 10, "a"), (1, 10, ""), (1, 4, "b")):
            labels = f'gpu="{gpu}",UUID="GPU-{gpu}",modelName="NVIDIA A100",Hostname="n"'
            labels += f',pod="dcgm-exporter-x",namespace="ops",prometheus_replica="{replica}"'
            labels += f',exported_pod="{pod}",exported_namespace="team-{pod}"' * bool(pod)
            times = [
                at
                for at in range(end - start * 3600, end - 4 * 3600 * (not pod), 60)
                if not 8 < (end - at) / 3600 < 9
            ]
            lines += [f"DCGM_FI_DEV_GPU_UTIL{{{labels}}} {80 * (pod == 'a')} {at + shift}\n" for at in times]
    (tmp_path / "past.txt").write_text("".join(lines) + "# EOF\n")
    subprocess.run(
        [
            tool("promtool"),
            "tsdb",
            "create-blocks-from",
            "openmetrics",
            tmp_path / "past.txt",
            tmp_path / "tsdb",
        ],
        check=True,
        capture_output=True,
    )
    return Prometheus(tmp_path, spawn, flags=["--query.max-samples=400"])


def is_known(rows):
    hours = {
        row["key"]: [row[f"{kind}gpu_seconds"] / 3600 for kind in ("", "idle_", "unobserved_")]
        for row in rows
    }
    assert hours == {
        "team-a": pytest.approx([10, 0, 1], abs=0.05),
        "team-b": pytest.approx([4, 4, 0], abs=0.05),
    }
    return True


def test_a_report_needs_only_a_prometheus(past):
    done = gpusight("report", "--prometheus", past.url, "--since", "30d", "--price", "A100=2", "--json")
    assert is_known(json.loads(done.stdout)["items"]) and holds(
        json.loads(done.stdout)["totals"], cost=pytest.approx(28, abs=0.2)
    )
    assert "check the URL" in gpusight("report", "--prometheus", "127.0.0.1:1").stderr


def test_a_backfill_can_be_stopped_resumed_repeated_and_extended(past, start_hub, tmp_path):
    flags = ["--prometheus", past.url, "--data", tmp_path / "data", "--backfill"]
    hub = start_hub(*flags, "7h")
    let_time_pass(0.1, "the kill is to fall inside the backfill")
    hub.stop(signal.SIGKILL)
    for length in ("7h", "2d", "2d"):
        hub = start_hub(*flags, length)
        eventually(lambda: "backfill is done" in hub.log)
        assert (
            length == "7h"
            or is_known(hub.items("report?by=group"))
            and hub.items("history?metric=utilization&gpu=GPU-0&since=1d")[0]["points"][0][1] == 0.8
        )
        hub.stop()


def test_queries_carry_the_tenant_and_the_credentials(receiver, start_hub):
    server = receiver(lambda request: (200, '{"data":{"result":[]}}'))
    hub = start_hub(
        "--prometheus", server.url.replace("//", "//me:hunter2@"), "--prometheus-header", "X-Scope-OrgID: t1"
    )
    assert "no recent" in hub.source_error(server.url) and "hunter2" not in hub.log
    holds(
        dict(server.requests[0].headers), **{"X-Scope-OrgID": "t1", "Authorization": "Basic bWU6aHVudGVyMg=="}
    )
