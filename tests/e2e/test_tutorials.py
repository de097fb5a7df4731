"""The tutorials, on a real sshd, Slurm and API server. Only the GPUs are stand-ins."""

import ctypes
import fcntl
import json
import os
import socket
import struct
from pathlib import Path

import pytest
from support.base import AGENT, BINARY, eventually, gpusight, holds, needs_root
from support.exporter import series
from support.hub import fetch
from support.kube import Kube
from support.nvml import GPM, h100, pairs
from support.slurm_lab import Slurm
from support.tutorial import Reader, agrees

pytestmark = needs_root

CLONE_NEWNET, SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x40000000, 0x8914, 0x8916, 1
SLURM_COMMANDS = {"sinfo", "squeue"}
HEALTHY = [(": Yes", ": No"), ("0x0000000000000044", "0x0000000000000000"), (" 8, 16,", " 16, 16,")]


@pytest.fixture(autouse=True)
def own_network(cleanup):
    """The tutorials use the default ports, so each gets a loopback of its own."""
    if gpusight("check", "--local").returncode == 0:
        pytest.skip("the tutorials show a machine with no GPU")
    libc = ctypes.CDLL(None)
    usual = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    cleanup(os.close, usual)
    if libc.unshare(CLONE_NEWNET):
        pytest.skip("needs the right to make a network namespace")
    cleanup(libc.setns, usual, CLONE_NEWNET)
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        # With 127.0.0.1 as its only address, glibc resolves no name for Slurm.
        second = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton("127.0.0.2"))
        fcntl.ioctl(control, SIOCSIFADDR, second)


@pytest.fixture
def reader(tmp_path, spawn):
    programs = tmp_path / "bin"
    programs.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name not in SLURM_COMMANDS | {"nvidia-smi", "gpusight", "gpusight-agent"}:
            (programs / program.name).symlink_to(program)
    (programs / "gpusight").symlink_to(BINARY)
    (programs / "gpusight-agent").symlink_to(AGENT)
    (tmp_path / "home").mkdir()
    env = {"PATH": str(programs), "HOME": str(tmp_path / "home"), "TZ": "UTC", "LANG": "C.UTF-8"}
    return Reader(tmp_path / "home", env | {"ASAN_OPTIONS": os.environ["ASAN_OPTIONS"]}, spawn)


@pytest.fixture
def hosts(reader, site, spawn):
    site.extra_config = "Host bastion\n HostName 127.0.0.1\n Port 1\n"
    workers = [spawn("sleep", 600, user=user) for user in ("nobody", "daemon")]
    site.add("box1", pids=",".join(str(worker.pid) for worker in workers))
    site.add("box2", gpus=2, state="idle")
    for host in site.hosts:
        host.edit_recording(*HEALTHY)
    (reader.home / ".ssh").mkdir()
    (reader.home / ".ssh/config").write_text(site.config.read_text())


@pytest.fixture
def slurm(reader, driver, cleanup):
    lab = Slurm(NODES="1")
    cleanup(lab.stop)
    reader.env |= lab.env | {"PATH": reader.env["PATH"] + ":/usr/bin"}
    unused = dict(utilization=0, encoder=0, decoder=0, power_mw=70000, gpm=pairs(dict.fromkeys(GPM, 0)))
    working = dict(memory_mib=dict(total=81559, used=60000, reserved=479))
    gpus = [h100(index, nvlinks=[True] * 18, **(working if index < 2 else unused)) for index in range(4)]
    address = socket.gethostbyname(socket.gethostname())
    reader.node_env = driver(gpus).env | {"GPUSIGHT_NODE_NAME": "gpu-1", "GPUSIGHT_LISTEN": f"{address}:9400"}
    return lab


@pytest.fixture
def kubernetes(reader, tmp_path, exporter, cleanup):
    kube = Kube(tmp_path)
    cleanup(kube.lab, "down")
    kube.node("worker-1", {"nvidia.com/gpu": "4", "cpu": "32", "memory": "256Gi"}, gpu_product="NVIDIA-L40S")
    kube.pod("train", "worker-1", {"nvidia.com/gpu": "2"})
    kube.pod("notebook", "worker-1", {"nvidia.com/gpu": "1"})
    text = ""
    for index, (pod, busy, used) in enumerate(
        [("train", 97, 40000), ("train", 95, 40000), ("notebook", 0, 9000), (None, 0, 0)]
    ):
        labels = {"modelName": "NVIDIA L40S", "pod": pod, "namespace": pod and "default"}
        values = dict(GPU_UTIL=busy, FB_USED=used, FB_FREE=46068 - used, POWER_USAGE=35 + 3 * busy)
        text += series(index, "worker-1", labels, GPU_TEMP=30 + busy // 2, **values)
    exporter(text, host="127.0.0.21", port=9400)
    kube.exporter_pod("worker-1", "127.0.0.21:9400")
    admin = f"{kube.folder}/pki/admin"
    keys = {"client-certificate": f"{admin}.crt", "client-key": f"{admin}.key"}
    config = json.loads(kube.write_config(**keys).read_text())
    config["current-context"] = config["contexts"][0]["name"] = "admin@prod"
    (reader.home / ".kube").mkdir()
    (reader.home / ".kube/config").write_text(json.dumps(config))


def ask(route):
    return json.loads(fetch(f"http://127.0.0.1:9480/api/v1/{route}")[2])


def test_ssh_hosts(reader, hosts):
    reader.follow("tutorial-ssh.md")
    holds(ask("cluster")["coverage"], known=3, read=3)


def test_slurm(reader, slurm):
    reader.follow("tutorial-slurm.md")
    holds(ask("cluster")["coverage"], known=4, read=4, held=2, owned=2)


def test_kubernetes(reader, kubernetes):
    reader.follow("tutorial-kubernetes.md")
    holds(ask("cluster")["coverage"], known=4, read=4, held=3, owned=3)


def test_init_and_one_command_read_every_gpu_of_all_three_kinds(reader, hosts, slurm, kubernetes):
    slurm.submit("--gres=gpu:2", "--job-name=train")
    eventually(lambda: slurm.run("squeue", "-h", "-t", "running"))
    log = reader.start("gpusight-agent")
    eventually(lambda: "9400" in log())
    reader.follow("tutorial-mixed.md")
    holds(ask("cluster")["coverage"], known=11, read=11, missed=0)
    clusters = {node["name"]: node["cluster"] for node in ask("nodes")["items"]}
    assert clusters == {"gpu-1": "lab", "worker-1": "prod", "box1": "ssh", "box2": "ssh"}


def test_output_that_differs_is_noticed():
    shown = "NODE  GPUS  READ\n...\nbox2  1  0s ago\n"
    assert agrees(shown, "NODE GPUS READ\nbox1 2 1s ago\nbox2 1 12s ago\n")
    assert not agrees(shown, "NODE GPUS READ\nbox2 2 0s ago\n")
    assert not agrees(shown, "NODE GPUS READ\nbox2 1 0s ago\nbox3 1 0s ago\n")
