"""A scheduler's jobs and totals are never read at one instant, and that alone must raise no mismatch.

CHURN_SECONDS sets the length, and CHURN_MISMATCH_AFTER a threshold in place of the default.
"""

import itertools
import os
import random
import subprocess
import time
from dataclasses import dataclass

import pytest

from support.base import eventually, free_port, let_time_pass
from support.exporter import series
from support.kube import Kube
from support.slurm_lab import Slurm

SECONDS = float(os.environ.get("CHURN_SECONDS", 600))
MISMATCH_AFTER = os.environ.get("CHURN_MISMATCH_AFTER")
STEP_SECONDS = 0.4
EXPORTER_LAG_SECONDS = 10
GPU, DRIVER = "nvidia.com/gpu", "gpu.nvidia.com"
PODS = "/api/v1/namespaces/default/pods"
CLAIMS = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims"


class SlurmChurn:
    def __init__(self, lab, rng):
        self.lab, self.rng, self.suspended = lab, rng, None

    def try_to(self, *command):
        """The job may have ended meanwhile."""
        subprocess.run(command, env=os.environ | self.lab.env, capture_output=True)

    def submit(self):
        flags = self.rng.choice(
            [["--gres=gpu:1"], ["--gres=gpu:1", "--array=1-4"], ["--gres=gpu:2"], ["--gpus=3"]] * 2
            + [["--gres=gpu:1", "--nodes=2"], ["--exclusive"]]
        )
        script = f"sleep {self.rng.choice([0, 0, 0.5, 1, 2, 4, 9])}; exit {self.rng.choice([0, 0, 1])}"
        self.lab.submit(*flags, "--output=/dev/null", "--time=1", script=script)

    def step(self):
        jobs = [line.split() for line in self.lab.run("squeue", "-hr", "-o", "%i %T %r").splitlines()]
        running = [number for number, state, *_ in jobs if state == "RUNNING"]
        # A requeued job would else wait for two minutes.
        for number in [number for number, _, reason, *_ in jobs if reason == "BeginTime"]:
            self.try_to("scontrol", "update", f"JobId={number}", "StartTime=now")
        if sum(state == "PENDING" for _, state, *_ in jobs) < 8:
            self.submit()
        if self.suspended and self.rng.random() < 0.3:
            self.try_to("scontrol", "resume", self.suspended)
            self.suspended = None
        if not running:
            return
        number, roll = self.rng.choice(running), self.rng.random()
        if roll < 0.15:
            self.try_to("scancel", number)
        elif roll < 0.2:
            self.try_to("scontrol", "requeue", number)
        elif roll < 0.23 and not self.suspended:
            self.try_to("scontrol", "suspend", number)
            self.suspended = number


@dataclass
class Pod:
    name: str
    node: str
    indexes: list
    stage: int = 0


class KubeChurn:
    """Plays the scheduler, the kubelets and the exporters, whose pages lag. Node `dra` gives claims."""

    NODES = ("k1", "k2", "dra")

    def __init__(self, kube, rng, exporter):
        self.kube, self.rng, self.pods, self.numbers = kube, rng, [], itertools.count()
        self.exporters = {node: exporter(self.page(node)) for node in self.NODES}
        self.refreshed_at = time.monotonic()
        for node in self.NODES:
            kube.node(node, {"cpu": "8"} if node == "dra" else {GPU: "8"})
            kube.exporter_pod(node, self.exporters[node].address)
        kube.resource_slice("dra", DRIVER, [f"gpu-{index}" for index in range(8)])

    def holders(self, node):
        return {index: pod for pod in self.pods if pod.node == node for index in pod.indexes}

    def page(self, node):
        running = {index: pod for index, pod in self.holders(node).items() if pod.stage == 2}
        labels = {
            index: dict(pod=pod.name, namespace="default", container="c") for index, pod in running.items()
        }
        return "".join(
            series(
                index,
                node,
                labels.get(index),
                GPU_UTIL=90 * (index in running),
                FB_USED=9000 * (index in running),
            )
            for index in range(8)
        )

    def add_pod(self):
        node = self.rng.choice(self.NODES)
        free = sorted(set(range(8)) - self.holders(node).keys())
        if not free:
            return
        pod = Pod(
            f"p{next(self.numbers)}",
            node,
            self.rng.sample(free, min(len(free), self.rng.choice([1, 1, 2, 4]))),
        )
        self.pods.append(pod)
        if node == "dra":
            self.kube.claim(pod.name, node, DRIVER, [f"gpu-{index}" for index in pod.indexes])
            spec = {"resourceClaims": [dict(name="r", resourceClaimName=pod.name)]}
            self.kube.pod(pod.name, None, {}, "Pending", spec)
        else:
            self.kube.pod(pod.name, None, {GPU: str(len(pod.indexes))}, "Pending")

    def advance(self, pod):
        """It is bound, runs, ends and is cleared away, a step at a time."""
        pod.stage += 1
        if pod.stage == 1:
            binding = dict(metadata={"name": pod.name}, target={"kind": "Node", "name": pod.node})
            self.kube.send("POST", f"{PODS}/{pod.name}/binding", binding)
        elif pod.stage == 2:
            self.kube.send("PATCH", f"{PODS}/{pod.name}/status", {"status": {"phase": "Running"}})
        elif pod.stage == 3 and self.rng.random() < 0.3:
            self.kube.send("DELETE", f"{PODS}/{pod.name}")
        elif pod.stage == 3:
            phase = self.rng.choice(["Succeeded", "Failed"])
            self.kube.send("PATCH", f"{PODS}/{pod.name}/status", {"status": {"phase": phase}})
        else:
            self.kube.delete_pod(pod.name)
            if pod.node == "dra":
                self.kube.send("DELETE", f"{CLAIMS}/{pod.name}")
            self.pods.remove(pod)

    def step(self, is_calm):
        """In a calm, what is under way still comes to rest."""
        if not is_calm:
            self.add_pod()
        for pod in list(self.pods):
            if self.rng.random() < (0.7 if pod.stage != 2 else 0 if is_calm else 0.12):
                self.advance(pod)
        if time.monotonic() - self.refreshed_at > EXPORTER_LAG_SECONDS:
            self.refreshed_at = time.monotonic()
            for node, served in self.exporters.items():
                served.body = self.page(node)


@pytest.mark.long
@pytest.mark.timeout(SECONDS + 300)
def test_heavy_churn_on_slurm_and_kubernetes_raises_no_mismatch(tmp_path, cleanup, start_hub, exporter):
    rng = random.Random(0)
    lab = Slurm()
    cleanup(lab.stop)
    kube = Kube(tmp_path)
    cleanup(kube.lab, "down")
    kube.admin_config()
    jobs, pods = SlurmChurn(lab, rng), KubeChurn(kube, rng, exporter)
    flags = ["--slurm", "--slurm-interval=1s", "--scrape-port", free_port(), "--kubeconfig", kube.config]
    flags += [f"--threshold=mismatch.after={MISMATCH_AFTER}"] if MISMATCH_AFTER else []
    hub = start_hub(*flags, interval="1s", env=lab.env)
    eventually(lambda: hub.get("cluster")["gpus"]["total"] == 8 + 24)

    began_at, totals = time.monotonic(), {}
    for step in itertools.count():
        elapsed = time.monotonic() - began_at
        if elapsed > SECONDS:
            break
        # The hub compares most readily while no job comes or goes, so there are calms too.
        is_calm = elapsed % 40 > 32
        pods.step(is_calm)
        if not is_calm:
            jobs.step()
        if step % 3 == 0:
            for node in hub.items("nodes"):
                totals.setdefault(node["name"], set()).add(node["gpus_given"])
        let_time_pass(STEP_SECONDS, "this is the pace of the churn")

    assert hub.items("findings?kind=mismatch&state=all") == []
    assert len(totals) == 5 and all(len(seen - {None}) >= 3 for seen in totals.values()), totals
    billed = [row["key"] for row in hub.items("report?by=workload&limit=100000") if row["gpu_seconds"] > 0]
    counts = {prefix: sum(key.startswith(prefix) for key in billed) for prefix in ("slurm:", "k8s:")}
    print(f"billed in {SECONDS:.0f} s: {counts}")
    assert min(counts.values()) >= SECONDS / 5, counts
