"""A real API server with a few pods and quotas, until it is stopped. Prints its kubeconfig's path.

On SIGUSR1 a pod is made again and stays pending, and a Job starts with one worker left waiting.
"""

import pathlib
import signal
import sys

sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / "e2e"))
from support.kube import Kube, template  # noqa: E402

GPU = {"nvidia.com/gpu": "1"}


def move_on() -> None:
    kube.send("DELETE", "/api/v1/namespaces/alpha/pods/in-alpha?gracePeriodSeconds=0")
    kube.pod("in-alpha", None, GPU, "Pending", namespace="alpha", labels={"team": "vision"})
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    refusal["message"] = "0/1 nodes are available: 1 Insufficient nvidia.com/gpu."
    status = {"conditions": [refusal]}
    pods = template(GPU)
    pods["spec"]["restartPolicy"] = "Never"
    half = kube.create("batch/v1", "Job", "half", {"parallelism": 2, "template": pods})
    kube.pod("half-0", "k1", GPU, owner=half)
    kube.pod("half-1", None, GPU, "Pending", status=status, owner=half)


signal.signal(signal.SIGUSR1, lambda *_: move_on())
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
kube = Kube(pathlib.Path(sys.argv[1]))
try:
    kube.node("k1", {"nvidia.com/gpu": "8"})
    for space in "alpha", "beta":
        kube.send("POST", "/api/v1/namespaces", {"metadata": {"name": space}})
        kube.pod(f"in-{space}", "k1", {"nvidia.com/gpu": "1"}, namespace=space, labels={"team": "vision"})
        for number in range(40):
            hard = {"hard": {"requests.nvidia.com/gpu": str(number + 1)}}
            kube.create("v1", "ResourceQuota", f"q{number}", hard, namespace=space)
    print(f"config {kube.folder}/kubeconfig", flush=True)
    while True:
        signal.pause()
finally:
    kube.lab("down")
