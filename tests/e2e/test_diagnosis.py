"""Events, reliability and evidence, live and from a Prometheus's past."""

import json
import subprocess
import time

import pytest

from support.base import eventually, gpusight, tool
from support.exporter import series
from support.prometheus import Prometheus


def machine(host, uuid, booted_at=1e9, driver="570", xid=0):
    labels = {"UUID": uuid, "DCGM_FI_DRIVER_VERSION": driver, "DCGM_FI_DEV_SERIAL": "S|<1>"}
    return (
        series(0, host, labels, GPU_UTIL=0, XID_ERRORS=xid, ECC_SBE_VOL_TOTAL=7)
        + f"node_boot_time_seconds {booted_at}\n"
    )


def test_changes_are_found_across_a_restart_and_a_gpus_record_follows_it(exporter, start_hub, tmp_path):
    first, second = exporter(machine("n1", "GPU-a")), exporter(machine("n2", "GPU-b"))
    flags = ["--scrape", f"{first.address},{second.address}", "--data", tmp_path / "data"]
    hub = start_hub(*flags)
    eventually(
        lambda: hub.items("history?metric=utilization&node=n1")
        and hub.items("history?metric=utilization&node=n2")
    )
    first.body = machine("n1", "GPU-a", xid=79)
    hub.wait("reliability?by=gpu", 1)
    hub.stop()
    first.body, second.body = machine("n1", "GPU-c", time.time(), "580"), machine("n2", "GPU-a")
    hub = start_hub(*flags)
    eventually(
        lambda: {"rebooted", "driver_changed", "gpu_swapped", "finding_opened"}
        <= {event["kind"] for event in hub.items("events?node=n1")}
    )
    times = [event["at"] for event in hub.items("events")]
    assert times == sorted(times, reverse=True)
    assert "570 to 580" in gpusight("events", "--kind", "DRIVER_CHANGED", "--hub", hub.url).stdout
    assert [(row["key"], row["faults"]) for row in hub.items("reliability?by=gpu")] == [("GPU-a", 1)]
    assert "GPU-a" in gpusight("reliability", "--by", "gpu", "--hub", hub.url).stdout
    page = gpusight("evidence", "n2", "--hub", hub.url).stdout
    for text in (
        "# Hardware report for n2",
        r"S\|\<1\>",
        "n1 GPU 0 had Xid 79",
        "| ecc_corrected_errors | 7 |",
        "in place of GPU-b",
    ):
        assert text in page
    assert "no node is named" in gpusight("evidence", "n9", "--hub", hub.url).stderr
    assert gpusight("reliability", "--by", "rack", "--hub", hub.url).returncode == 2


def test_accounting_gives_the_cause_of_a_job_that_was_never_seen(played):
    now = int(time.time())
    rows = [("OUT_OF_MEMORY", "0:125"), ("FAILED", "2:0"), ("FAILED", "0:11")]
    hub = played(
        {
            "sacct": [
                dict(
                    JobIDRaw=number,
                    JobID=number,
                    State=state,
                    ExitCode=code,
                    Start=now - 9,
                    End=now - 5,
                    NodeList="g1",
                    AllocTRES="gres/gpu=1",
                )
                for number, (state, code) in enumerate(rows, 1)
            ]
        }
    )
    outcomes = [job["outcome"] for job in hub.wait("workloads?sort=id", 3)]
    assert [outcome["cause"] for outcome in outcomes] == ["host_memory", "application", "application"]
    assert "exit code 2" in outcomes[1]["summary"] and "signal 11" in outcomes[2]["summary"]


@pytest.fixture
def past(spawn, tmp_path):
    """Eight hours in which Xid 79 ends a pod twice. The server was itself away for half an hour."""
    end, lines = int(time.time()) // 60 * 60 - 3600, {
        "DCGM_FI_DEV_GPU_UTIL": [],
        "DCGM_FI_DEV_XID_ERRORS": [],
        "up": [],
    }
    for minute in [*range(420), *range(450, 480)]:
        at, within = end - 60 * (480 - minute), minute % 240
        labels = 'gpu="0",UUID="GPU-0",modelName="NVIDIA A100",Hostname="n",instance="n:9400",job="gpu"'
        labels += f',pod="train-{minute // 240}",namespace="ml"' * (within <= 60)
        lines["DCGM_FI_DEV_GPU_UTIL"].append(f"{{{labels}}} {90 * (within < 60)} {at}")
        lines["DCGM_FI_DEV_XID_ERRORS"].append(f"{{{labels}}} {79 * (60 <= within < 90)} {at}")
        lines["up"].append(f'{{instance="n:9400",job="gpu"}} 1 {at}')
    text = "".join(f"{name}{line}\n" for name, some in lines.items() for line in some)
    (tmp_path / "past.txt").write_text(text + "# EOF\n")
    command = [
        tool("promtool"),
        "tsdb",
        "create-blocks-from",
        "openmetrics",
        tmp_path / "past.txt",
        tmp_path / "tsdb",
    ]
    subprocess.run(command, check=True, capture_output=True)
    return Prometheus(tmp_path, spawn)


def test_one_command_gives_a_prometheuss_past_faults(past):
    flags = ["--prometheus", past.url, "--since", "1d"]
    report = json.loads(gpusight("report", *flags, "--json").stdout)
    [row] = report["reliability"]
    assert (row["key"], row["faults"], row["workloads_hit"]) == ("n", 2, 2)
    assert row["lost_gpu_seconds"] == pytest.approx(7200, abs=200)
    assert sorted(found["kind"] for found in report["findings"]) == ["repeat_offender", "xid", "xid"]
    assert json.loads(gpusight("findings", *flags, "--state", "open", "--json").stdout)["total"] == 1
    assert "had Xid 79" in gpusight("report", *flags).stdout
    assert json.loads(gpusight("jobs", *flags, "--cause", "hardware", "--json").stdout)["total"] == 2


def test_a_backfill_raises_past_findings_and_outcomes_and_tells_no_one(past, start_hub, receiver, tmp_path):
    webhook = receiver(lambda request: (200, ""))
    flags = [
        "--prometheus",
        past.url,
        "--backfill",
        "1d",
        "--data",
        tmp_path / "data",
        "--webhook",
        webhook.url,
    ]
    for _ in "first", "again":
        hub = start_hub(*flags)
        eventually(lambda: "backfill is done" in hub.log)
        assert [found["state"] for found in hub.items("findings?kind=xid&since=1d")] == ["closed"] * 2
        assert [job["cause"] for job in hub.items("workloads?since=1d")] == ["hardware"] * 2
        hub.stop()
    assert not [request for request in webhook.requests if b"Xid" in request.body]
