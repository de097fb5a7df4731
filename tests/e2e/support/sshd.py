"""GPU hosts: each is a real sshd on loopback, with the nvidia-smi stand-in on its PATH."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from .base import LABS, free_port, processes_with, tool, wait_for_port

RECORDING = LABS / "recordings/a100-driver-470.txt"


def make_key(path):
    path.unlink(missing_ok=True)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


def write_script(path, text):
    scratch = path.with_suffix(".new")
    scratch.write_text(f"#!/bin/sh\n{text}\n")
    scratch.chmod(0o755)
    scratch.replace(path)


class Host:
    def __init__(self, site, name, shell, login, smi):
        self.site, self.name, self.port = site, name, free_port()
        self.folder = site.folder / name
        self.bin = self.folder / "bin"
        self.bin.mkdir(parents=True)
        self.marker = f"TEST_HOST={self.folder}"
        self.public_key = make_key(self.folder / "host_key")
        self.authorized_keys = self.folder / "authorized_keys"
        self.authorized_keys.write_text(site.public_key)
        self.log = self.folder / "sshd.log"
        self.settings = {"recording": RECORDING, "salt": name, "log": self.folder / "calls"}
        self.smi(**smi)
        self.command("dmesg", "exit 1")
        self.command("journalctl", "exit 1")
        (self.folder / "home").mkdir()
        write_script(
            self.folder / "login",
            f"""
            export {self.marker} HOME={self.folder}/home TMPDIR={self.folder}/home
            export GENV_TMPDIR={self.folder}/genv
            export PATH={self.bin}:/usr/bin:/bin
            cd; {login}
            exec {shell} -c "$SSH_ORIGINAL_COMMAND" """,
        )
        self.start()

    def command(self, name, script):
        write_script(self.bin / name, script)

    def smi(self, **settings):
        self.settings |= settings
        variables = " ".join(
            f"SMI_{key.upper()}={shlex.quote(str(value))}" for key, value in self.settings.items()
        )
        self.command("nvidia-smi", f'{variables} {sys.executable} -S {LABS}/nvidia-smi "$@"')

    def edit_recording(self, *replacements):
        text = RECORDING.read_text()
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        (self.folder / "recording").write_text(text)
        self.smi(recording=self.folder / "recording")

    def start(self):
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        options = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.folder / "host_key",
            "AuthorizedKeysFile": self.authorized_keys,
            "ForceCommand": self.folder / "login",
            "PidFile": "none",
            "StrictModes": "no",
            "UsePAM": "no",
            "MaxStartups": 500,
            "SetEnv": f"HOME={self.folder}/home",  # so that no real start-up file runs
            "PermitUserRC": "no",
        }
        self.sshd = subprocess.Popen(
            [
                tool("sshd"),
                "-D",
                "-f",
                "/dev/null",
                "-E",
                self.log,
                *(f"-o{key}={value}" for key, value in options.items()),
            ]
        )
        wait_for_port(self.port)

    def stop(self):
        self.sshd.terminate()
        self.sshd.wait()

    def connections(self):
        """The sshd processes that serve this host's sessions."""
        listed = subprocess.run(["ps", "-o", "pid=", "--ppid", str(self.sshd.pid)], capture_output=True)
        return [int(pid) for pid in listed.stdout.split()]

    def logins(self):
        return self.log.read_text().count("Accepted publickey")

    def running(self):
        return processes_with(self.marker)

    def calls(self):
        return [line.split() for line in (self.folder / "calls").read_text().splitlines()]


class Site:
    """The hosts, and the ssh config that reaches them."""

    def __init__(self, folder):
        self.folder, self.hosts = folder, []
        self.public_key = make_key(folder / "user_key")
        self.config = folder / "ssh_config"
        self.extra_config = ""
        self.flags = ["--ssh-config", self.config]

    def add(self, name, shell="/bin/sh", login=":", **smi):
        self.hosts.append(Host(self, name, shell, login, smi))
        self.write_config()
        return self.hosts[-1]

    def write_config(self):
        (self.folder / "known_hosts").write_text(
            "".join(f"[127.0.0.1]:{host.port} {host.public_key}" for host in self.hosts)
        )
        self.config.write_text(
            self.extra_config
            + "".join(f"Host {host.name}\n HostName 127.0.0.1\n Port {host.port}\n" for host in self.hosts)
            + f"Host *\n IdentityFile {self.folder}/user_key\n IdentitiesOnly yes\n IdentityAgent none\n"
            + f" UserKnownHostsFile {self.folder}/known_hosts\n"
            + " GlobalKnownHostsFile /dev/null\n UpdateHostKeys no\n"
        )
