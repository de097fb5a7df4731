"""What is read and what is not: sources that combine, `check`, and use of a GPU that was given to nobody."""

import json

import pytest

from support import slurm
from support.base import eventually, free_port, gpusight, holds
from support.exporter import series
from support.prometheus import Prometheus
from support.slurm import NODE, running

GPU = "nvidia.com/gpu"
BUSY, UNUSED = dict(GPU_UTIL=90, FB_USED=30000), dict(GPU_UTIL=0, FB_USED=0)
NO_WAIT = "--threshold=stray_process.after=0s"


def two_gpus(host, used=(), labels=None):
    return "".join(
        series(index, host, (labels or {}).get(index), **(BUSY if index in used else UNUSED))
        for index in range(2)
    )


def node(number, **fields):
    return NODE | dict(NodeList=f"g{number}", NodeAddr=f"127.0.0.{number}", Gres="gpu:h100:2") | fields


def job(number, host):
    return running(number, NodeList=host, **{"tres-alloc": "gres/gpu=1"})


def scraped(hub):
    return [source["name"] for source in hub.items("sources?kind=scrape")]


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def check(tmp_path, port):
    slurm.install(tmp_path)

    def run(answers, *flags):
        slurm.answer(tmp_path, **answers)
        path = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
        return gpusight("check", "--slurm", "--scrape-port", port, *flags, env=path)

    return run


@pytest.fixture
def kube(api_server):
    return api_server


def test_check_reads_slurms_nodes_beside_ssh_hosts_and_ends_with_what_is_covered(check, site, exporter, port):
    site.add("box")
    exporter(two_gpus("g1", used=[0, 1]), "127.0.0.1", port)
    exporter(two_gpus("g2"), "127.0.0.2", port)
    alone = json.loads(gpusight("check", "-H", "box", *site.flags, "--json").stdout)["coverage"]
    done = check({"sinfo": [node(1), node(2)], "squeue": [job(1, "g1")]}, "-H", "box", *site.flags)
    assert done.returncode == 0 and "Sources working: 4 of 4." in done.stdout
    assert done.stdout.splitlines()[-1] == (
        f"GPUs known: {alone['known'] + 4}. Read: {alone['known'] + 4}. "
        f"Held: {alone['held'] + 2}. Tied to an owner: {alone['owned'] + 1}."
    )


def test_check_fails_for_gpus_that_should_be_read_and_are_not(check, exporter, port):
    listed = ["--scrape", exporter(two_gpus("g1")).address]
    nodes = [node(1), node(2), node(3, StateLong="idle~"), node(4, StateLong="drained")]
    done = check({"sinfo": nodes}, *listed)
    assert done.returncode == 1 and "Sources working: 2 of 2." in done.stdout
    assert "Not read: 2 GPUs, on g2.\n" in done.stdout and f"127.0.0.2:{port}: cannot connect" in done.stdout
    as_json = check({"sinfo": nodes}, *listed, "--json")
    assert json.loads(as_json.stdout)["coverage"] == dict(known=8, read=2, missed=2, held=0, owned=0)
    assert as_json.returncode == 1 and len(json.loads(as_json.stdout)["items"]) == 2
    assert check({"sinfo": [nodes[0], *nodes[2:]]}, *listed).returncode == 0
    short = check({"sinfo": [node(1, Gres="gpu:3")]}, *listed, "--no-find-exporters")
    assert short.returncode == 1 and "Not read: 1 GPU, on g1." in short.stdout


def test_a_site_with_no_exporters_passes_once_it_says_so(check):
    answers = {"sinfo": [node(1)], "squeue": [job(1, "g1")]}
    unsaid, said = check(answers), check(answers, "--no-find-exporters")
    assert unsaid.returncode == 1 and "--no-find-exporters" in unsaid.stdout
    assert said.returncode == 0 and "Sources working: 1 of 1." in said.stdout
    assert said.stdout.endswith("GPUs known: 2. Read: 0. Held: 1. Tied to an owner: 1.\n")


def test_check_fails_for_hidden_jobs_and_names_what_is_not_understood(check):
    nodes = [node(1, GresUsed="gpu:h100:2(IDX:0-1)"), node(2, GresUsed="gpu:h100:1(IDX:0)"), node(3)]
    hidden = check({"sinfo": nodes, "squeue": [job(1, "g1"), job(2, "g3")]}, "--no-find-exporters")
    assert hidden.returncode == 1 and "PrivateData=jobs" in hidden.stdout and "SlurmUser" in hidden.stdout
    assert "given out 3 GPUs on g1, g2, but the jobs that we can see there hold 1.\n" in hidden.stdout
    assert hidden.stdout.endswith("GPUs known: 6. Read: 0. Held: 4. Tied to an owner: 2.\n")
    strange = check({"sinfo": [node(1, Gres="npu:2")]})
    assert strange.returncode == 1 and "Not understood: npu, on g1.\n" in strange.stdout
    assert "gpusight agent" not in strange.stdout


def test_check_sends_no_agent_to_a_node_with_only_devices_that_are_not_understood(kube):
    kube.node("gaudi", {"habana.ai/gaudi": "8"})
    done = gpusight("check", "--kubeconfig", kube.config)
    kube.send("DELETE", "/api/v1/nodes/gaudi")
    assert done.returncode == 1 and "Not understood: habana.ai/gaudi, on gaudi.\n" in done.stdout
    assert "gpusight agent" not in done.stdout


def test_an_ignored_resource_leaves_its_nodes_gpus_in_service(kube):
    kube.node("mixed", {"nvidia.com/gpu": "2", "gpu.intel.com/i915": "1", "xilinx.com/fpga": "1"})
    flags = ["check", "--kubeconfig", kube.config, "--ignore-resource", "gpu.intel.com/i915"]
    one, both = gpusight(*flags), gpusight(*flags, "--ignore-resource", "xilinx.com/fpga")
    kube.send("DELETE", "/api/v1/nodes/mixed")
    assert "Not understood: xilinx.com/fpga, on mixed.\n" in one.stdout
    assert "Not understood" not in both.stdout and "mixed" in both.stdout


def test_only_the_nodes_that_listed_exporters_leave_out_are_scraped(played, exporter, port, tmp_path):
    (tmp_path / "token").write_text("secret")
    listed = exporter(two_gpus("g1.cluster"), authorization="Bearer secret")
    double, left_out = (exporter(two_gpus(f"g{n}"), f"127.0.0.{n}", port) for n in (1, 2))
    hub = played(
        {"sinfo": [node(1), node(2), node(3)]},
        *("--scrape", listed.address, "--scrape-port", port, "--scrape-token-file", tmp_path / "token"),
    )
    eventually(lambda: scraped(hub) == [listed.address, left_out.address])
    cluster = hub.get("cluster")
    holds(cluster, sources_failing=0, coverage=dict(known=6, read=4, missed=2, held=0, owned=0))
    late = exporter(two_gpus("g3"), "127.0.0.3", port)
    eventually(lambda: late.address in scraped(hub) and hub.get("cluster")["coverage"]["read"] == 6)
    assert double.connections == 0 and left_out.last_authorization is None
    assert "127.0.0.3" not in hub.log


def test_only_the_nodes_that_prometheus_lacks_are_scraped(kube, start_hub, exporter, spawn, tmp_path):
    served = {name: exporter(two_gpus(name)) for name in ("in-prometheus", "left-out", "out-of-reach")}
    served["out-of-reach"].stop()
    engine = Prometheus(tmp_path, spawn, served["in-prometheus"].address)
    for name in served:
        kube.node(name, {GPU: "2"})
        kube.exporter_pod(name, served[name].address)
    eventually(lambda: engine.query("count_over_time(DCGM_FI_DEV_GPU_UTIL[1m]) > 1"))
    hub = start_hub("--kubeconfig", kube.config, "--prometheus", engine.url)
    eventually(lambda: scraped(hub) == [served["left-out"].address])
    eventually(lambda: len(hub.items("gpus")) == 4)
    assert hub.get("cluster")["sources_failing"] == 0
    for name in served:
        kube.delete_pod(f"exporter-{name}")
        kube.send("DELETE", f"/api/v1/nodes/{name}")


def test_a_gpu_in_use_that_kubernetes_gave_to_nobody_is_stray(kube, start_hub, exporter):
    def of(pod):
        return dict(pod=pod, namespace="default", container="c")

    # A node's pods, and what its exporter says.
    cases = {
        "stray": (1, two_gpus("stray", [0, 1], {0: of("stray-0")})),
        "no-pod": (0, two_gpus("no-pod", [0])),
        "one-of-two": (1, two_gpus("one-of-two", [0, 1])),
        "no-labels": (2, two_gpus("no-labels", [0, 1])),
        "second-gpu": (1, two_gpus("second-gpu", [1])),
        "old-label": (1, two_gpus("old-label", [1], {1: of("gone")})),
        "just-ended": (1, two_gpus("just-ended", [0])),
    }
    for name, (pods, _) in cases.items():
        kube.node(name, {GPU: "2"})
        for number in range(pods):
            kube.pod(f"{name}-{number}", name, {GPU: "1"})
    kube.pod("gone", "old-label", {GPU: "1"}, "Succeeded")
    served = [f"--scrape={exporter(text).address}" for _, text in cases.values()]
    hub = start_hub("--kubeconfig", kube.config, *served, NO_WAIT)
    hub.wait("findings?kind=stray_process", 3)
    kube.delete_pod("just-ended-0")
    eventually(lambda: hub.get("workloads/k8s:default:Pod:just-ended-0")["state"] != "running")
    hub.wait_for_readings(6)  # longer than the two polls that the rule waits
    found = {each["node"]: each for each in hub.items("findings?kind=stray_process&state=all")}
    assert sorted(found) == ["no-pod", "one-of-two", "stray"]
    holds(found["stray"], gpu="GPU-stray-1")
    assert (
        "gave it to nobody" in found["stray"]["summary"] and "gave it to nobody" in found["no-pod"]["summary"]
    )
    assert "may be on another" in found["one-of-two"]["summary"]
    kube.pod("stray-1", "stray", {GPU: "1"})
    hub.wait("findings?kind=stray_process", 2)


def test_a_hidden_job_or_another_order_of_gpus_is_no_stray(played, exporter):
    nodes = [node(1), node(2, GresUsed="gpu:h100:1(IDX:0)"), node(3)]
    grant = "JobId=1 JobName=N/A\n   JOB_GRES=gpu:h100:1\n     Nodes=g1 GRES=gpu:h100:1(IDX:0)\n"
    served = [f"--scrape={exporter(two_gpus(f'g{n}', [1])).address}" for n in (1, 2, 3)]
    answers = {"sinfo": nodes, "squeue": [job(1, "g1")], "scontrol": grant}
    hub = played(answers, *served, "--no-find-exporters", NO_WAIT)
    hub.wait("findings?kind=stray_process", 1)
    hub.wait_for_ticks(3)
    assert [each["gpu"] for each in hub.items("findings?kind=stray_process")] == ["GPU-g3-1"]
