"""A real Debian 12 under qemu, emulated in software. It reaches only the ports that a test lends it."""

import contextlib
import fcntl
import json
import os
import re
import shlex
import subprocess

from .base import LABS, ROOT, conda_prefix, eventually, free_port
from .nvml import h100, library_folder

DISK = ROOT / "build/vm"
NVML = "/usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1"
GPUS = "/opt/gpus/nvml.json"


def manual(page, heading):
    """The commands under a heading of the manual."""
    section = (ROOT / "docs" / page).read_text().split(f"# {heading}\n")[1]
    return re.search(r"```sh\n(.*?)```", section, re.S)[1].replace("\\\n", "").splitlines()


@contextlib.contextmanager
def building():
    """Tests that run side by side share one build folder."""
    with open(ROOT / "build/packaging.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def on_host(command, env=None):
    done = subprocess.run(
        command, shell=True, cwd=ROOT, env=env or os.environ, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


class Vm:
    def __init__(self, folder, spawn):
        on_host(f"{LABS}/disk {DISK} {conda_prefix('node')}/bin")
        self.folder, self.spawn, self.port = folder, spawn, free_port()
        spawn(
            *[
                "qemu-system-x86_64",
                "-accel",
                "tcg",
                "-smp",
                1,
                "-m",
                3072,
                "-nodefaults",
                "-display",
                "none",
            ],
            *["-serial", f"file:{folder}/console.log", "-device", "virtio-rng-pci"],
            *["-kernel", DISK / "vmlinuz", "-initrd", DISK / "initrd.img"],
            *["-append", "root=/dev/vda rw console=ttyS0 quiet mitigations=off"],
            *["-drive", f"file={DISK}/disk.img,format=raw,if=virtio,snapshot=on"],
            *["-nic", f"user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-10.0.2.15:22"],
        )
        self.boot_id = None
        self.wait_for_boot()
        self.put(library_folder() / "libnvidia-ml.so.1", NVML)
        self.write(
            "/etc/systemd/system.conf.d/gpus.conf", f"[Manager]\nDefaultEnvironment=STANDIN_NVML={GPUS}\n"
        )
        self.place({})
        self.run("systemctl daemon-reload")

    def ssh(self, *flags, user="root"):
        options = [
            "StrictHostKeyChecking=no",
            "UserKnownHostsFile=/dev/null",
            "LogLevel=error",
            "ConnectTimeout=20",
            "IdentityAgent=none",
        ]
        return [
            "ssh",
            "-F",
            "/dev/null",
            "-i",
            DISK / "key",
            "-p",
            str(self.port),
            *(f"-o{one}" for one in options),
            *flags,
            f"{user}@127.0.0.1",
        ]

    def run(self, command, user="root", given=b"", check=True):
        # A socket's path has room for 107 bytes, so this one is relative.
        shared = ["-oControlMaster=auto", f"-oControlPath={self.port}-%r", "-oControlPersist=600"]
        done = subprocess.run(
            [*self.ssh(*shared, user=user), command],
            cwd=self.folder,
            input=given,
            capture_output=True,
            timeout=600,
        )
        assert not check or done.returncode == 0, (
            command,
            done.stdout[-3000:].decode(),
            done.stderr[-3000:].decode(),
        )
        return done.stdout.decode().strip()

    def wait_for_boot(self):
        def new_boot():
            found = self.run("cat /proc/sys/kernel/random/boot_id")
            return found != self.boot_id and found

        self.boot_id = eventually(new_boot, 400)
        assert self.run("systemctl is-system-running --wait", check=False) == "running", self.run(
            "systemctl --failed"
        )

    def reboot(self):
        self.run("systemctl reboot", check=False)
        self.wait_for_boot()

    def write(self, path, content, mode="644"):
        given = content if isinstance(content, bytes) else content.encode()
        self.run(f"install -D -m {mode} /dev/stdin {path}.new && mv {path}.new {path}", given=given)

    def put(self, source, path):
        self.write(path, source.read_bytes(), "755")

    def lend(self, address, host_port):
        """Makes a port of the host's loopback answer at this address in the guest."""
        self.spawn(*self.ssh("-N", "-R", f"{address}:127.0.0.1:{host_port}"))

    def place(self, pids_by_gpu):
        """Has the stand-in driver say that these real processes are on its four GPUs."""
        # With no power or energy, figures that stand still are not taken for frozen.
        gpus = [
            h100(
                index,
                compute=[dict(pid=int(pid), mib=1000, sm=50) for pid in pids_by_gpu.get(index, [])],
                utilization=90 * (index in pids_by_gpu),
                power_mw=None,
                fields=None,
            )
            for index in range(4)
        ]
        self.write(GPUS, json.dumps({"driver": "550.90.07", "gpus": gpus, "xids": []}))

    def follow(self, page, heading):
        """Runs the manual's commands: `make` here, where the clone is, and the rest in the guest."""
        for command in manual(page, heading):
            if command.startswith("make"):
                with building():
                    on_host(command)
                    for made in (ROOT / "build").glob("*.deb"):
                        self.put(made, f"/root/build/{made.name}")
            else:
                self.run(command)

    def items(self, route, hub="127.0.0.1:9480", token=""):
        header = f"-H 'Authorization: Bearer {token}'" * bool(token)
        return json.loads(self.run(f"curl -sSf {header} {shlex.quote(f'http://{hub}/api/v1/{route}')}"))[
            "items"
        ]
