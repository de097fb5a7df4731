"""Several clusters on one hub."""

import json
import time

import pytest

from support import slurm
from support.base import eventually, gpusight, holds
from support.exporter import series
from support.kube import Kube
from support.prometheus import Prometheus


def ids(hub, count, query=""):
    return sorted(each["id"] for each in hub.wait(f"workloads?{query}", count))


@pytest.fixture
def two_slurms(site, tmp_path):
    """Each has a node g1 and a job 1234: ana's with one GPU in the east, ben's with two in the west."""
    for name, user, gpus in ("east", "ana", 1), ("west", "ben", 2):
        (tmp_path / f"{name}-commands").mkdir()
        slurm.install(folder := tmp_path / f"{name}-commands")
        job = slurm.running(1234, UserName=user, Account="ml", **{"tres-alloc": f"gres/gpu={gpus}"})
        slurm.answer(folder, squeue=[job])
        site.add(name, login=f"export PATH={folder}:/usr/bin:/bin")
    return ["--slurm-interval", "1s", "--scrape-port", "1", *site.flags]


def test_one_number_in_two_slurms_is_two_jobs(two_slurms, start_hub, tmp_path):
    flags = ["--slurm-host=east=east", "--slurm-host=west=west", *two_slurms, "--data", tmp_path / "data"]
    hub = start_hub(*flags)
    assert ids(hub, 2) == ["slurm:east/1234", "slurm:west/1234"]
    assert sorted(node["cluster"] for node in hub.wait("nodes", 2)) == ["east", "west"]
    holds(hub.get("workloads/west%2F1234"), user="ben", cluster="west", gpus_requested=2)
    assert hub.status("workloads/1234") == 400
    assert [user["name"] for user in hub.items("users?cluster=east")] == ["ana"]
    assert hub.get("cluster?cluster=west")["gpus"]["total"] == 8
    hub.wait("report?by=cluster", 2)
    end = time.time() + 2
    period = f"from={end - 2}&to={end}"
    hub.wait_until_stored(end)
    hub.wait_for_readings()
    for _ in range(2):
        held = {row["key"]: row["gpu_seconds"] for row in hub.items(f"report?by=cluster&{period}")}
        assert held == pytest.approx({"east": 2, "west": 4}, rel=0.05)
        assert [row["key"] for row in hub.items("report?by=user&cluster=west")] == ["ben"]
        hub.stop()
        hub = start_hub(*flags)
    assert ids(hub, 2, "since=1d") == ["slurm:east/1234", "slurm:west/1234"]
    table = gpusight("jobs", "--hub", hub.url).stdout
    assert "CLUSTER" in table and "ana" in table
    assert "ana" not in gpusight("jobs", "--hub", hub.url, "--cluster", "west").stdout


def test_one_arrays_number_in_two_slurms_is_two_sweeps(two_slurms, start_hub, tmp_path):
    for name, count in ("east", 2), ("west", 3):
        tasks = [
            slurm.running(8 + n, JobArrayID=f"7_{n}", **{"tres-alloc": "gres/gpu=1"}) for n in range(count)
        ]
        slurm.answer(tmp_path / f"{name}-commands", squeue=tasks)
    hub = start_hub("--slurm-host=east=east", "--slurm-host=west=west", *two_slurms)
    assert ids(hub, 2, "fold=true") == ["slurm:east/7", "slurm:west/7"]
    assert [hub.get(f"sweeps/{id}")["task_count"] for id in ("slurm:east/7", "west/7")] == [2, 3]
    assert [hub.status(f"sweeps/{id}") for id in ("7", "slurm:7")] == [400, 404]
    assert "several clusters" in gpusight("job", "7", "--hub", hub.url).stderr
    assert "This is task west/7_2." in gpusight("job", "7_2", "--hub", hub.url).stdout


def test_a_second_cluster_leaves_the_firsts_ids_and_does_not_stale_it(two_slurms, start_hub, tmp_path):
    hub = start_hub("--slurm-host", "east", "--slurm-host", "west=west", *two_slurms)
    assert ids(hub, 2) == ["slurm:1234", "slurm:west/1234"]
    slurm.answer(tmp_path / "west-commands", sinfo=None, squeue=None)
    assert ids(hub, 1, "stale=true") == ["slurm:west/1234"]
    holds(hub.get("workloads/slurm:1234"), stale=False, user="ana")


@pytest.mark.parametrize(
    "hosts,cause",
    [
        (["a=h1", "a=h2"], "two clusters go by the name 'a'"),
        (["a/b=h1"], "cannot name"),
        (["a="], "nothing follows"),
    ],
)
def test_a_name_that_cannot_tell_clusters_apart_is_refused(hosts, cause):
    done = gpusight("check", *(f"--slurm-host={host}" for host in hosts))
    assert done.returncode == 2 and cause in done.stderr


def test_one_pod_name_in_two_kubernetes_clusters_is_two_workloads(tmp_path, cleanup, start_hub):
    flags = []
    for name, gpus in ("east", "1"), ("west", "2"):
        (tmp_path / name).mkdir()
        kube = Kube(tmp_path / name)
        cleanup(kube.lab, "down")
        kube.node("g1", {"nvidia.com/gpu": "4"})
        kube.pod("train", "g1", {"nvidia.com/gpu": gpus})
        keys = {"client-certificate": "lab/pki/admin.crt", "client-key": "lab/pki/admin.key"}
        flags += ["--kubeconfig", kube.write_config(**keys).rename(tmp_path / name / f"{name}.yaml")]
    hub = start_hub(*flags)
    assert ids(hub, 2) == ["k8s:default:Pod:train", "k8s:east/default:Pod:train"]
    shares = {each["cluster"]: each["gpu_share"] for each in hub.items("workloads")}
    assert shares == {"east": 1, "west": 2} and len(hub.items("nodes")) == 2


def test_a_prometheus_keeps_clusters_apart_by_their_label(spawn, exporter, start_hub, tmp_path):
    targets = [
        {
            "targets": [exporter(series(0, "g1", {"hpc_job": 1234, "UUID": name}, GPU_UTIL=use)).address],
            "labels": {"cluster": name},
        }
        for name, use in (("east", 90), ("west", 30))
    ]
    jobs = [{"job_name": "gpus", "static_configs": targets}]
    engine = Prometheus(tmp_path, spawn, config={"global": {"scrape_interval": "1s"}, "scrape_configs": jobs})
    eventually(
        lambda: [len(one["values"]) > 3 for one in engine.ask("DCGM_FI_DEV_GPU_UTIL[1m]")] == [True] * 2
    )
    hub = start_hub("--prometheus", engine.url)
    assert ids(hub, 2) == ["slurm:east/1234", "slurm:west/1234"]
    assert [gpu["utilization"] for gpu in hub.items("gpus?cluster=west")] == [0.3]
    assert ids(start_hub("--prometheus", engine.url, "--cluster", "east"), 2) == [
        "slurm:1234",
        "slurm:west/1234",
    ]
    past = gpusight("report", "--prometheus", engine.url, "--by=cluster", "--since=10m", "--json")
    assert sorted(row["key"] for row in json.loads(past.stdout)["items"]) == ["east", "west"]
    page = gpusight("report", "--prometheus", engine.url, "--since=10m", "--html")
    assert "slurm:west/1234" in page.stdout, page.stderr


def test_a_job_that_no_poll_saw_running_is_billed_on_its_own_clusters_node(two_slurms, start_hub, tmp_path):
    hub = start_hub("--slurm-host=east=east", "--slurm-host=west=west", *two_slurms)
    eventually(lambda: hub.get("report")["totals"]["gpu_seconds"] > 15)
    now = int(time.time())
    short = dict(State="COMPLETED", StartTime=now - 3, EndTime=now - 1, UserName="cy")
    slurm.answer(
        tmp_path / "west-commands", squeue=[slurm.running(9, **short, **{"tres-alloc": "gres/gpu=1"})]
    )
    [row] = eventually(lambda: hub.items("report?by=cluster&user=cy&cluster=west"), 10)
    assert row["gpu_seconds"] == pytest.approx(2)
