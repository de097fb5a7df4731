"""Other versions of Slurm, accounting and scale, through stand-in commands that print given rows."""

import json
import re
import time

import pytest

from support.base import DATA, eventually, holds, needs_data, wait_for_clock
from support.exporter import series
from support.slurm import NODE, running


@needs_data
@pytest.mark.parametrize("version", ["23.11", "24.05", "25.11"])
def test_recorded_requests_and_grants_give_the_right_gpus(played, version):
    rows, records, expected = [], "", []
    for number, path in enumerate(
        sorted((DATA / "slurm/slurm-web" / version).glob("slurm-job-gpus-*.json")), 1
    ):
        recorded = json.loads(path.read_text())["jobs"][0]
        hosts = ["gpu1", "gpu2"][: len(recorded["gres_detail"])]
        tres = {
            f"tres-per-{unit}": recorded[f"tres_per_{unit}"] for unit in ("job", "node", "task", "socket")
        }
        rows.append(running(number, State=recorded["job_state"][0], NodeList=recorded["nodes"], **tres))
        records += f"JobId={number} JobName=N/A\n   JOB_GRES=x\n" + "".join(
            f"     Nodes={host} Mem=0 GRES={gres}\n" for host, gres in zip(hosts, recorded["gres_detail"])
        )
        expected.append(sum(map(int, re.findall(r":(\d+)\(IDX", str(recorded["gres_detail"])))))
    hub = played({"squeue": rows, "scontrol": records})
    assert [hub.get(f"workloads/{row['JobID']}")["gpus_allocated"] for row in rows] == expected and sum(
        expected
    ) > 8
    assert all(workload["gpus_requested"] > 0 for workload in hub.items("workloads"))


@needs_data
def test_recorded_nodes_jobs_limits_and_statistics_give_their_values(played):
    columns = "NodeList AllocMem Memory CPUsState StateLong Partition Gres".split()
    nodes = [
        dict(zip(columns, line.split()))
        for line in (DATA / "slurm/slurm_exporter/25.05/node_detail_gres.txt").read_text().splitlines()
    ]
    wide = running(
        8401413,
        QOS="normal4",
        Account="lab",
        NodeList="node[1433,1787,1795,1854,1889-1890,1968-1969]",
        **{"tres-alloc": "cpu=2048,gres/gpu=64,gres/gpu:ampere=64"},
    )
    hub = played(
        {
            "sinfo": nodes,
            "squeue": [wide],
            "scontrol": (DATA / "slurm/gcm/scontrol_out_multi_node.txt").read_text(),
            "sdiag": (DATA / "slurm/slurm_exporter/26.05.2/scheduler.txt").read_text(),
            "sacctmgr qos": (DATA / "slurm/gcm/sample-sacctmgr-qos.txt").read_text(),
            "sacctmgr": "Account|User|ParentName|GrpTRES\nscience||root|gres/gpu=100\nlab||science|\n",
            "sshare": "lab||0.25\n lab|ana|0.5\n",
        },
        "--scrape",
        "127.0.0.1:1",
    )
    holds(
        hub.items("nodes?name=a001")[0],
        gpus=4,
        status="up",
        partitions=["gpu", "gpu2", "gpu3", "gpu4"],
        cpus_allocated=288,
    )
    holds(hub.items("nodes?name=a002")[0], status="down", healthy=False)
    assert (
        len(
            holds(found := hub.get("workloads/8401413"), gpus_allocated=64, gpus_requested=64)
            and found["instances"]
        )
        == 8
    )
    quotas = {(quota["name"], quota["kind"]): (quota["max"], quota["used"]) for quota in hub.items("quotas")}
    assert (quotas["normal4", "QOS"], quotas["normal3", "QOS, per user"], quotas["science", "Account"]) == (
        (128, 64),
        (16, 0),
        (100, 64),
    )
    assert (
        hub.metric("slurm_scheduler_mean_cycle") == [796]
        and hub.metric("slurm_scheduler_backfill_last_cycle") == [0]
        and hub.metric("slurm_account_fairshare") == [0.25]
    )


def test_mig_slices_and_resting_cloud_nodes_are_counted_as_devices(played):
    nodes = [
        NODE | dict(Gres="gpu:nvidia_a100_1g.5gb:14"),
        NODE | dict(NodeList="cloud", StateLong="idle~", NodeAddr="127.0.0.2"),
    ]
    hub = played(
        {"sinfo": nodes, "squeue": [running(1, **{"tres-per-node": "gres/gpu:nvidia_a100_1g.5gb:2"})]}
    )
    cloud, sliced = hub.items("nodes")
    holds(sliced, gpus=2, gpu_mode="mig")
    holds(hub.get("workloads/1"), gpu_share=2 / 7)
    assert cloud["healthy"] and [source["name"] for source in hub.wait("sources", 2)] == [
        "slurm",
        "127.0.0.1:1",
    ]


def test_exporters_are_found_and_belong_to_their_node(played, exporter):
    port = exporter(series(host="0123456789ab", GPU_UTIL=50)).address.split(":")[1]
    hub = played({}, "--scrape-port", port)
    assert hub.wait("gpus", 1)[0]["node"] == "g1" and len(hub.items("nodes")) == 1


def test_a_job_that_ran_while_the_hub_was_down_is_filled_in(played, tmp_path):
    hub = played({}, "--data", tmp_path / "data")
    eventually(lambda: hub.items("report?by=node"))
    hub.stop()
    start = int(time.time()) + 1
    wait_for_clock(start + 2)
    row = dict(
        JobIDRaw=7,
        JobID=7,
        User="ana",
        State="CANCELLED by 0",
        Start=start,
        End=start + 2,
        NodeList="g1",
        AllocTRES="gres/gpu=4",
        JobName="two\nlines",
    )
    hub = played({"sacct": [row]}, "--data", tmp_path / "data")
    eventually(lambda: holds(hub.items("report")[0], key="ana", gpu_seconds=8.0, unobserved_gpu_seconds=8.0))
    hub.wait_for_readings(1)
    hub.wait_for_ticks()
    holds(hub.get("workloads/7"), gpu_seconds=8.0, state="cancelled", name="two\nlines")


def test_fifty_thousand_jobs_take_the_same_few_calls(played, tmp_path):
    hub = played(
        {
            "squeue": [
                dict(JobID=n, JobArrayID=n, State="PENDING", **{"tres-per-job": "gres:gpu:1"})
                for n in range(1, 50001)
            ]
        },
        "--slurm-interval",
        "30s",
    )
    assert (
        hub.get("cluster")["workloads"]["pending"] == 50000
        and len((tmp_path / "calls").read_text().splitlines()) == 8
    )
