"""Where to run now, and whether to buy more."""

import json
import socket
import subprocess

from support.base import BINARY, eventually, free_port, gpusight, holds
from support.exporter import series
from support.slurm_lab import Slurm

GIB = 2**30


def machine(name, *used, model="NVIDIA H100", **more):
    """A GPU of 80 GiB for each number of MiB in use."""
    return "".join(
        series(index, name, {"modelName": model}, GPU_UTIL=0, FB_USED=mib, FB_FREE=81920 - mib, **more)
        for index, mib in enumerate(used)
    )


def test_the_tightest_fit_comes_first_and_nothing_doubtful_is_offered(exporter, start_hub):
    silent = exporter(machine("silent", 0, 0))
    nodes = exporter(
        machine("roomy", 0, 0, 0, 0)
        + machine("tight", 9000, 0, 0)
        + machine("older", 0, 0, 0, model="NVIDIA A100")
        + machine("sick", 0, 0, ROW_REMAP_FAILURE=1)
        + machine("planned", 0, 0)
    )
    hub = start_hub("--scrape", nodes.address, "--scrape", silent.address)
    hub.wait("nodes", 6)
    silent.stop()
    assert hub.send("maintenance", {"nodes": "planned", "for": "1h"})[0] < 300
    offers = hub.wait("free?gpus=2", 3)
    assert [offer["node"] for offer in offers] == ["tight", "older", "roomy"]
    holds(offers[0], indexes=[1, 2], uuids=["GPU-tight-1", "GPU-tight-2"], scheduler=None)
    assert [offer["node"] for offer in hub.items("free?gpus=3&model=h100")] == ["roomy"]
    assert hub.items(f"free?memory_bytes={80 * GIB}") and not hub.items(f"free?memory_bytes={81 * GIB}")

    done = gpusight("free", "--gpus", "2", "--memory", "40G", "--model", "A100", "--hub", hub.url)
    assert done.returncode == 0 and "older" in done.stdout and "roomy" not in done.stdout
    done = gpusight("free", "--gpus", "5", "--hub", hub.url)
    assert done.returncode == 1 and "roomy: 4 free" in done.stdout
    assert gpusight("free", "--gpus", "0", "--hub", hub.url).returncode == 2


def test_it_names_the_idle_holder_and_waits_until_this_machine_fits(exporter, start_hub, spawn):
    here = socket.gethostname()
    idler = series(0, here, {"pod": "notebook", "namespace": "lab"}, GPU_UTIL=0, FB_USED=900)
    node = exporter(idler + series(1, here, GPU_UTIL=0, FB_USED=0))
    hub = start_hub("--scrape", node.address)
    hub.wait("gpus", 2)
    flags = ["free", "--gpus", "2", "--env", "--hub", hub.url]
    refused = gpusight(*flags)
    assert (refused.returncode, refused.stdout) == (1, "") and "1 held idle by lab/notebook" in refused.stderr
    waiter = spawn(BINARY, *flags, "--wait", stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert "waiting" in waiter.stderr.readline()
    node.body = machine(here, 0, 0)
    assert waiter.communicate(timeout=60)[0] == f"export CUDA_VISIBLE_DEVICES=GPU-{here}-0,GPU-{here}-1\n"
    assert waiter.returncode == 0


def test_a_uuid_that_a_shell_would_run_is_not_printed(exporter):
    node = exporter(series(0, socket.gethostname(), {"UUID": "GPU-$(reboot)"}, GPU_UTIL=0, FB_USED=0))
    done = gpusight("free", "--env", "--scrape", node.address)
    assert (done.returncode, done.stdout) == (1, "") and "no UUIDs" in done.stderr


def test_it_asks_over_ssh_with_no_hub(site):
    site.add("box", gpus=3).edit_recording(
        ("12400 MiB, 28136 MiB, 87 %", "0 MiB, 40536 MiB, 0 %"),
        ("0x0000000000000044", "0x0"),
        (": Yes", ": No"),
    )
    flags = ["-H", "box", *site.flags, "--json"]
    free = [
        gpu["uuid"] for gpu in json.loads(gpusight("gpus", *flags).stdout)["items"] if gpu["state"] == "free"
    ]
    [offer] = json.loads(gpusight("free", "--gpus", len(free), *flags).stdout)["items"]
    assert offer["uuids"] == free and gpusight("free", "--gpus", len(free) + 1, *flags).returncode == 1


def test_a_real_slurms_scattered_gpus_are_stranded(cleanup, start_hub):
    slurm = Slurm()
    cleanup(slurm.stop)
    hub = start_hub("--slurm", "--slurm-interval", "500ms", "--scrape-port", free_port(), env=slurm.env)
    first, _ = (slurm.submit("--gres=gpu:3", "-w", node) for node in ("gpu-1", "gpu-2"))
    slurm.submit("--gres=gpu:4", f"--dependency=afterok:{first}")
    slurm.submit("--gres=gpu:4", "--begin=now+1hour")

    def shows(**expected):
        eventually(lambda: holds(hub.items("capacity")[0], **expected))

    hub.wait("workloads?state=pending", 2)
    shows(gpus=8, held_gpus=6, waiting_gpus=0, stranded_gpus=0)
    holds(hub.items("free")[0], scheduler="slurm", ask_for="--partition=gpu --gres=gpu:h100:1")
    pair = slurm.submit("-N1", "--gres=gpu:2")
    shows(waiting_gpus=2, stranded_gpus=2, demand_peak_gpus=8)
    assert "2 free GPUs are stranded" in gpusight("capacity", "--hub", hub.url).stdout
    slurm.run("scancel", pair)
    slurm.run("scontrol", "update", "nodename=gpu-1", "state=drain", "reason=fans")
    shows(waiting_gpus=0, stranded_gpus=0)
    assert hub.wait("free", 1)[0]["node"] == "gpu-2"
