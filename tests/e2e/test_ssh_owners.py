"""Whose the processes on a host's GPUs are."""

import getpass
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support.base import MIB, eventually, gpusight, holds, needs_root, pick
from support.sshd import write_script

CONTAINER = "0123456789abcdef" * 4
POD = "6f1e0c2a-1111-4222-8333-444455556666"


@pytest.fixture
def public_folder():
    """One that every user may read, unlike tmp_path and perhaps the checkout."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def listed(site, command="jobs"):
    return json.loads(gpusight(command, "-H", "box", *site.flags, "--json").stdout)["items"]


def in_cgroups(site, cgroups, setup=""):
    """A host whose login sees these pids in these cgroups."""
    for pid, text in cgroups.items():
        (site.folder / f"cgroup-{pid}").write_text(text + "\n")
        setup += f"\nmount --bind {site.folder}/cgroup-{pid} /proc/{pid}/cgroup"
    (site.folder / "mounts").write_text(f'{setup}\nexec sh "$@"')
    return site.add("box", shell=f"unshare -m sh {site.folder}/mounts", pids=",".join(map(str, cgroups)))


def test_the_processes_of_one_command_are_one_workload(site, spawn):
    parent = spawn(
        "sh", "-c", "sleep 60 & echo $!; sleep 60 & echo $!; wait", stdout=subprocess.PIPE, text=True
    )
    site.add("box", pids=",".join(parent.stdout.readline().strip() for _ in range(2)))
    [job] = listed(site)
    holds(
        job,
        id=f"process:box:{parent.pid}",
        user=getpass.getuser(),
        gpus_allocated=1,
        memory_used_bytes=12000 * MIB,
    )
    assert time.time() - 60 < job["started_at"] < time.time() + 2


@needs_root
def test_two_users_on_one_gpu_split_it_by_memory(site, spawn):
    first, second = spawn("sleep", 60, user="nobody"), spawn("sleep", 60, user=54321)
    site.add("box", pids=f"{first.pid},{second.pid}")
    assert {job["user"]: job["gpu_share"] for job in listed(site)} == {"nobody": 0.75, "54321": 0.25}


@needs_root
def test_a_watcher_without_root_still_names_users_and_jobs(site, spawn, public_folder):
    worker = spawn("sleep", 60, user="daemon")
    host = in_cgroups(site, {worker.pid: "0::/system.slice/slurmstepd.scope/job_4411/step_0/user/task_0"})
    # Only root may be able to reach the stand-in, so its report is recorded first.
    write_script(
        public_folder / "nvidia-smi",
        f"""case $1 in
            --help*) echo '"uuid"';;
            -q) cat {public_folder}/report;;
            --query*) echo GPU-1, 0, 00000000:3B:00.0, A100;;
        esac""",
    )
    as_nobody = f"""umask 022; nvidia-smi -q >{public_folder}/report
        cd /; PATH={public_folder}:/usr/bin:/bin
        exec setpriv --reuid=nobody --regid=nogroup --clear-groups sh"""
    mounts = site.folder / "mounts"
    mounts.write_text(mounts.read_text().replace("exec sh", as_nobody))
    holds(listed(site, "processes")[0], user="daemon", workload="slurm:4411")
    assert host.logins() == 1


@needs_root
def test_root_in_two_containers_is_two_named_workloads(site, spawn):
    first, second = spawn("sleep", 60), spawn("sleep", 60)
    host = in_cgroups(
        site,
        {
            first.pid: f"0::/system.slice/docker-{CONTAINER}.scope",
            second.pid: f"4:memory:/docker/{CONTAINER[::-1]}\n1:cpu:/docker/{CONTAINER[::-1]}",
        },
    )
    host.command("docker", f'[ "$4" = {CONTAINER} ] && echo /trainer')
    assert sorted(pick(job, "scheduler", "name") for job in listed(site)) == [
        ("container", CONTAINER[::-1][:12]),
        ("container", "trainer"),
    ]


@needs_root
@pytest.mark.parametrize(
    "log", [f"containers/train-0_vision_main-{CONTAINER}.log", f"pods/vision_train-0_{POD}"]
)
def test_a_pod_is_named_from_the_kubelets_logs(site, spawn, log):
    slice_name = f"kubepods-burstable-pod{POD.replace('-', '_')}.slice"
    in_cgroups(
        site,
        {spawn("sleep", 60).pid: f"0::/kubepods.slice/{slice_name}/cri-containerd-{CONTAINER}.scope"},
        f"mount -t tmpfs none /var/log; mkdir -p /var/log/{log}",
    )
    holds(listed(site)[0], id="k8s:vision:Pod:train-0", scheduler="kubernetes", group="vision")


def test_genv_environments_hold_their_gpus_and_have_genvs_metrics(site, spawn, start_hub):
    worker = spawn("sleep", 60, env=os.environ | {"GENV_ENVIRONMENT_ID": "501"})
    shell = spawn("sleep", 60)
    host = site.add("box", gpus=3, pids=worker.pid)
    (host.folder / "genv").mkdir()
    (host.folder / "genv/envs.json").write_text(
        json.dumps(
            {
                "envs": [
                    {
                        "eid": "501",
                        "username": "u1",
                        "config": {"name": "thesis", "gpus": 1, "gpu_memory": "4gi"},
                        "pids": [],
                    },
                    {"eid": "502", "username": "u1", "config": {}, "pids": [shell.pid]},
                    {"eid": "dead", "username": "u2", "config": {}, "pids": [4190009]},
                ]
            },
            indent=2,
        )
    )
    (host.folder / "genv/devices.json").write_text(
        json.dumps(
            {
                "devices": [
                    {"index": index, "attachments": [{"eid": eid}]}
                    for index, eid in enumerate(["501", "502", "dead"])
                ]
            }
        )
    )
    hub = start_hub("-H", "box", *site.flags)
    hub.wait("gpus", 3)
    jobs = hub.items("workloads?scheduler=genv")
    assert [pick(job, "id", "name", "user", "memory_requested_bytes") for job in jobs] == [
        ("genv:box:501", "thesis", "u1", 4096 * MIB),
        ("genv:box:502", "502", "u1", None),
    ]
    for name, labels, value in [
        ("is_installed", {}, 1),
        ("environments_total", {}, 2),
        ("users_total", {}, 1),
        ("processes_total", {}, 3),
        ("attached_devices_total", {}, 2),
        ("device_utilization", {"index": "0"}, 87),
        ("environment_processes_total", {"eid": "501"}, 1),
        ("user_attached_devices_total", {"username": "u1"}, 2),
        ("process_devices_total", {"eid": "501"}, 1),
        ("process_used_gpu_memory_bytes", {"pid": str(worker.pid), "device": "0"}, 9000 * MIB),
    ]:
        assert hub.metric(f"genv_{name}", hostname="box", **labels) == [value], name


def test_arguments_and_environment_never_leave_the_host(site, spawn, start_hub):
    secrets = {
        "API_KEY": "hunter2\nSLURM_JOB_ID=666",
        "GENV_ENVIRONMENT_ID": "a hunter2",
        "SLURM_JOB_ID": "12",
    }
    worker = spawn("sh", "-c", "sleep 60; : --password hunter2", env=os.environ | secrets)
    wire = site.folder / "wire"
    (site.folder / "tap").write_text(f'sh "$@" 2>&1 | tee {wire}')
    host = site.add("box", shell=f"sh {site.folder}/tap", pids=worker.pid)
    host.edit_recording(
        (": python", ": python train.py hunter2"),
        (": /opt/render/bin/trace", ": /opt/a, b/run --key=hunter2"),
    )
    hub = start_hub("-H", "box", *site.flags)
    assert [pick(p, "name", "workload") for p in hub.wait("processes", 3)[:2]] == [
        ("python", "slurm:12"),
        ("/opt/a, b/run", "process:box:4190002"),
    ]
    eventually(lambda: "SLURM_JOB_ID=12" in wire.read_text())
    assert "hunter2" not in wire.read_text() and "=666" not in wire.read_text()


@needs_root
def test_a_rootless_container_is_named_by_its_monitor_and_is_its_starters(site, spawn, public_folder):
    conmon = shutil.copy("/bin/sh", public_folder / "conmon")
    (public_folder / "script").write_text("sleep 60 & echo $!; wait")
    words = ["--api-version", "-c", CONTAINER, "-n", "trainer"]
    monitor = spawn(conmon, public_folder / "script", *words, user="nobody", stdout=subprocess.PIPE)
    in_cgroups(site, {int(monitor.stdout.readline()): f"0::/user.slice/libpod-{CONTAINER}.scope"})
    assert ("container", "trainer", "nobody") in [
        pick(job, "scheduler", "name", "user") for job in listed(site)
    ]
