"""The image and the chart, on a real kubelet."""

import base64
import json
import subprocess

import pytest

from support import kube_node
from support.base import ROOT, eventually, free_port, holds, needs_root, tool, wait_for_port
from support.kube import Kube
from support.vm import Vm, building, manual, on_host

pytestmark = [pytest.mark.long, pytest.mark.vm, pytest.mark.timeout(2400), needs_root]


@pytest.fixture
def registry(tmp_path, spawn):
    port = free_port()
    config = {
        "version": "0.1",
        "http": {"addr": f"127.0.0.1:{port}"},
        "storage": {"filesystem": {"rootdirectory": f"{tmp_path}/images"}},
    }
    (tmp_path / "registry.yml").write_text(json.dumps(config))
    (tmp_path / "registries.conf").write_text(
        f'[[registry]]\nlocation = "localhost:{port}"\ninsecure = true\n'
    )
    spawn(
        tool("docker-registry"),
        "serve",
        tmp_path / "registry.yml",
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    wait_for_port(port)
    return port


def test_two_commands_give_a_running_chart_that_knows_a_jobs_gpu(tmp_path, spawn, cleanup, registry):
    vm, kube = Vm(tmp_path, spawn), Kube(tmp_path, CONTROLLERS="1")
    cleanup(kube.lab, "down")
    cleanup(lambda: print(vm.run("journalctl -n 30 -u kubelet; tail /var/log/containers/*", check=False)))
    cleanup(lambda: print(kube.run("kubectl", "get", "pods,events")))
    kube_node.join(vm, kube, spawn)
    vm.lend(registry, registry)
    env = kube.env | {"CONTAINERS_REGISTRIES_CONF": f"{tmp_path}/registries.conf"}
    build, install = (
        command.replace("REGISTRY", f"localhost:{registry}")
        for command in manual("kubernetes.md", "The chart")
    )
    with building():
        on_host(build, env)
    on_host(install, env)
    address = kube_node.name_service(vm, kube, "gpusight")
    token = base64.b64decode(kube.read("secret", "gpusight")["data"]["token"]).decode()

    def items(route):
        return vm.items(route, f"{address}:9480", token)

    eventually(lambda: [gpu["state"] for gpu in items("gpus")] == ["free"] * 4, 600)
    assert vm.run("ps -o uid= -p $(pgrep -f '^gpusight hub')") == "65532"

    def run_job(name):
        main = {"name": "main", "image": "localhost/lab:1", "resources": {"limits": {"nvidia.com/gpu": 1}}}
        kube.apply(
            {
                "apiVersion": "batch/v1",
                "kind": "Job",
                "metadata": {"name": name},
                "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [main]}}},
            }
        )
        pod = eventually(
            lambda: kube.read("pods", "-l", f"job-name={name}", "--field-selector", "status.phase=Running")[
                "items"
            ],
            300,
        )[0]
        given = json.loads(vm.run("cat /var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"))["Data"][
            "PodDeviceEntries"
        ]
        [[uuid]] = next(entry for entry in given if entry["PodUID"] == pod["metadata"]["uid"])[
            "DeviceIDs"
        ].values()
        return uuid, pod

    # No process is on a GPU yet, so only the kubelet's socket can say which each job has.
    (first, pod), (second, _) = run_job("first"), run_job("second")
    expected = {first: ["k8s:default:Job:first"], second: ["k8s:default:Job:second"]}
    eventually(
        lambda: {gpu["uuid"]: gpu["workloads"] for gpu in items("gpus") if gpu["workloads"]} == expected, 120
    )
    [agent] = kube.read("pods", "-l", "app.kubernetes.io/component=agent")["items"]
    lines = vm.run(f"curl -sSf {agent['status']['podIP']}:9400/metrics").splitlines()
    assert any(first in line and f'pod="{pod["metadata"]["name"]}"' in line for line in lines)

    container = pod["status"]["containerStatuses"][0]["containerID"].split("//")[1]
    pid = vm.run(f"cat $(find /sys/fs/cgroup -type d -name '*{container}*')/cgroup.procs")
    vm.place({items(f"gpus?uuid={first}")[0]["index"]: [pid]})
    eventually(lambda: holds(items("processes")[0], pid=int(pid), workload="k8s:default:Job:first"), 120)
    [before] = eventually(
        lambda: items("report?by=workload&key=k8s:default:Job:first&busy_gpu_seconds.min=5"), 120
    )
    assert items("findings") == [] and [source for source in items("sources") if not source["up"]] == []

    assert "DENIED" not in vm.run("journalctl -k")

    kube.run("kubectl", "delete", "job", "first")
    [old] = kube.read("pods", "-l", "app.kubernetes.io/component=hub")["items"]
    on_host(
        "helm upgrade gpusight deploy/helm/gpusight --reuse-values "
        "--set hub.config.price=2 --wait --timeout 10m",
        env,
    )
    assert old["metadata"]["uid"] not in json.dumps(kube.read("pods"))
    [after] = eventually(lambda: items("report?by=workload&key=k8s:default:Job:first"), 120)
    assert after["busy_gpu_seconds"] >= before["busy_gpu_seconds"] and after["cost"] > 0
    assert "Succeeded" in on_host("helm test gpusight --timeout 10m", env)
    assert max(made.stat().st_size for made in (ROOT / "build").glob("*-image.tar")) < 50 * 2**20
