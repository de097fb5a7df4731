"""The package under a real systemd, and real processes in real cgroups."""

import re

import pytest

from support.base import LABS, MIB, ROOT, eventually, holds, needs_root, pick
from support.vm import Vm, building, on_host

pytestmark = [pytest.mark.long, pytest.mark.vm, pytest.mark.timeout(1800), needs_root]

LAST_RELEASE = "7888532"
UNITS = "gpusight-agent gpusight-hub"
SLURM_CONF = """
ClusterName=lab
SlurmctldHost=node1
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
MessageTimeout=60
GresTypes=gpu
SlurmdParameters=config_overrides
NodeName=node1 CPUs=2 RealMemory=2000 Gres=gpu:h100:4
PartitionName=gpu Nodes=ALL Default=YES
"""


@pytest.fixture
def vm(tmp_path, spawn):
    made = Vm(tmp_path, spawn)
    yield made
    print(made.run("journalctl -n 40 -u 'gpusight*' -u 'slurm*'", check=False))


def configure(vm, text):
    vm.write("/etc/gpusight/hub.yml", "interval: 2s\nprice: 3\n" + text)
    vm.run("systemctl restart gpusight-hub")


def start_sleeper(vm, user, variables=""):
    return vm.run(f"{variables} setsid sleep 3000 >/dev/null 2>&1 & echo $!", user)


def watch_over_ssh(vm, user, variables=""):
    """The guest stands in for a host of its own."""
    vm.put(LABS / "nvidia-smi", "/usr/local/bin/nvidia-smi")
    vm.put(LABS / "recordings/a100-driver-470.txt", "/opt/recording")
    vm.write("/etc/environment", f"SMI_RECORDING=/opt/recording\n{variables}\n")
    vm.run("echo '127.0.0.1 gpu1' >>/etc/hosts")
    vm.follow("install.md", "SSH hosts")
    vm.run(f"cat /var/lib/gpusight/.ssh/id_ed25519.pub >>/home/{user}/.ssh/authorized_keys")
    vm.run("systemctl stop gpusight-hub; rm /var/lib/gpusight/gpusight.db*")
    configure(vm, f"hosts: {user}@gpu1\n")


def last_releases_package():
    folder = ROOT / f"build/release-{LAST_RELEASE}"
    with building():
        if not list(folder.glob("build/*.deb")):
            on_host(f"mkdir -p {folder}; git archive {LAST_RELEASE} | tar -xC {folder}; make -C {folder} deb")
    return next(folder.glob("build/*.deb"))


def test_the_package_installs_survives_a_reboot_and_purges(vm):
    vm.follow("install.md", "The package")
    vm.reboot()
    assert vm.run(f"systemctl is-active {UNITS}").split() == ["active", "active"]
    assert vm.run("stat -c '%a %U:%G' /etc/gpusight/hub.yml") == "640 root:_gpusight"
    # Only someone who may read ana's environment can learn this.
    vm.place({1: [start_sleeper(vm, "ana", "GENV_ENVIRONMENT_ID=77")]})
    eventually(lambda: holds(vm.items("processes")[0], user="ana", gpu_index=1, genv_environment="77"), 90)
    assert [source["error"] for source in vm.items("sources")] == [None]

    watch_over_ssh(vm, "ben")
    eventually(lambda: "A100" in vm.items("gpus")[0]["model"] and vm.items("sources?kind=ssh&up=true"), 180)
    vm.run("systemctl reload gpusight-hub")
    eventually(lambda: "was reloaded" in vm.run("journalctl -u gpusight-hub"))

    for unit, most in ("gpusight-agent", 4), ("gpusight-hub", 3):
        exposure = float(re.search(r"level for \S+ ([\d.]+)", vm.run(f"systemd-analyze security {unit}"))[1])
        print(unit, exposure)
        assert exposure <= most
    vm.run("apt purge -y gpusight")
    assert vm.run("pgrep gpusight; find /etc /lib/systemd /usr/bin -name '*gpusight*'") == ""
    assert "gpusight.db" in vm.run("ls /var/lib/gpusight")


def test_an_upgrade_from_the_last_release_restarts_it_on_its_store(vm):
    vm.put(last_releases_package(), "/root/old.deb")
    vm.run(f"apt install -y ./old.deb && systemctl enable --now {UNITS}")
    configure(vm, "scrape: 127.0.0.1\n")
    vm.place({0: [pid := start_sleeper(vm, "ana")]})
    before = eventually(lambda: [row for row in vm.items("report?by=user") if row["gpu_seconds"] > 5], 120)[0]
    [job] = vm.items("workloads")
    vm.follow("install.md", "Upgrading")
    programs = vm.run(f"for pid in $(systemctl show -P MainPID {UNITS}); do readlink /proc/$pid/exe; done")
    assert programs.split() == ["/usr/bin/gpusight-agent", "/usr/bin/gpusight"]
    eventually(
        lambda: vm.items("tokens") == [] and vm.items("report?by=user")[0]["cost"] > before["cost"], 120
    )
    assert [pick(one, "id", "state") for one in vm.items("workloads?from=0")] == [
        (job["id"], "running")
    ] and pid in job["id"]
    assert vm.items(f"history?metric=utilization&user=ana&to={job['started_at'] + 3600}&from=0&step=3600")[0][
        "points"
    ]


def test_slurm_jobs_in_real_cgroups_get_their_own_processes_cpu_and_memory(vm):
    vm.follow("install.md", "The package")
    vm.write("/etc/slurm/slurm.conf", SLURM_CONF)
    vm.write("/etc/slurm/gres.conf", "Name=gpu Type=h100 File=/dev/nvidia[0-3]\n")
    vm.write("/etc/slurm/cgroup.conf", "CgroupPlugin=cgroup/v2\nConstrainRAMSpace=yes\n")
    vm.run("for n in 0 1 2 3; do mknod /dev/nvidia$n c 195 $n; done; systemctl start munge slurmctld slurmd")
    configure(
        vm, "slurm: true\nslurm-interval: 10s\nauth-munge: true\nadmins: root\ntoken-file: /etc/hostname\n"
    )
    # Each leaves its parent and its variables behind, so only the cgroup can tell whose it is.
    programs = {"ana": "while True: pass", "ben": 'import time; kept = b"x" * 200 * 2**20; time.sleep(3000)'}
    jobs, pids = {}, {}
    for user, program in programs.items():
        script = f"#!/bin/sh\n(env -i setsid nice python3 -c '{program}' & echo $! >pid)\nsleep 3000\n"
        jobs[user] = vm.run("sbatch --parsable --gres=gpu:1", user, script.encode())
        pids[user] = eventually(lambda: vm.run("cat pid", user), 180)
        assert f"/job_{jobs[user]}/" in vm.run(f"cat /proc/{pids[user]}/cgroup")
    vm.place({0: [pids["ana"]], 1: [pids["ben"]], 3: [stray := start_sleeper(vm, "ben")]})

    def items(route):
        return vm.items(route, token="node1")

    def is_measured():
        listed = items("workloads?scheduler=slurm&sort=user")
        assert len(listed) == 2, listed
        ana, ben = listed
        assert 0.1 < (ana["cpu_cores"] or 0) < 1.2 and ana["host_memory_bytes"] < 50 * MIB, ana
        assert ben["cpu_cores"] < 0.05 and 200 * MIB < ben["host_memory_bytes"] < 260 * MIB, ben
        return True

    eventually(is_measured, 180)
    assert {str(one["pid"]): one["workload"] for one in items("processes")} == {
        pids["ana"]: f"slurm:{jobs['ana']}",
        pids["ben"]: f"slurm:{jobs['ben']}",
        stray: f"process:node1:{stray}",
    }
    [found] = eventually(lambda: items("findings?kind=stray_process"), 180)
    holds(found, workload=f"process:node1:{stray}", users=["ben"])
    assert f"slurm:{jobs['ana']}" in vm.run(f"gpusight job {jobs['ana']}", "ana")


def test_a_process_in_a_real_container_gets_its_name_and_its_user(vm):
    vm.follow("install.md", "The package")
    vm.run("systemctl start docker; loginctl enable-linger ana ben")
    started = {
        "rootful": ("podman", "root", ""),
        "rootless": ("podman", "ana", ""),
        "remapped": ("podman", "ben", "--user 1234"),
        "dockered": ("docker", "root", "--user $(id -u ben)"),
    }
    pids = []
    for name, (engine, user, flags) in started.items():
        vm.run(f"{engine} load -qi /opt/lab.tar", user)
        vm.run(f"{engine} run -d --network none --name {name} {flags} localhost/lab:1", user)
        pids.append(vm.run(f"{engine} inspect --format '{{{{.State.Pid}}}}' {name}", user))
    expected = {"rootful": "root", "rootless": "ana", "remapped": "ben", "dockered": "ben"}

    def shows(owners):
        assert {
            one["name"]: one["user"] for one in vm.items("workloads?state=running&scheduler=container")
        } == owners
        return True

    vm.place({index: [pid] for index, pid in enumerate(pids)})
    eventually(lambda: shows(expected), 90)

    # Over SSH, as someone who may ask no engine.
    watch_over_ssh(vm, "ana", f"SMI_PIDS={pids[0]},{pids[2]}")
    eventually(lambda: shows({"rootful": "root", "remapped": "ben"}), 180)
