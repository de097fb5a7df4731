"""A real API server with a few pods and quotas, until it is stopped. Prints its kubeconfig's path."""

import pathlib
import signal
import sys

sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / "e2e"))
from support.kube import Kube  # noqa: E402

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
    signal.pause()
finally:
    kube.lab("down")
