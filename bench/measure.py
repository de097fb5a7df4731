"""Starting programs, and reading what they cost."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from support.base import LABS, free_port
from support.hub import Hub


missed: list[str] = []


def family(pid: int) -> list[int]:
    children = [
        int(child)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for child in path.read_text().split()
    ]
    return [pid] + [each for child in children for each in family(child)]


def cpu_seconds(pids: list[int]) -> float:
    """Of every thread, those that have ended too, to the nanosecond."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def memory_mib(pids: list[int], key: str = "Pss:", file: str = "smaps_rollup") -> float:
    return sum(int(Path(f"/proc/{pid}/{file}").read_text().split(key)[1].split()[0]) for pid in pids) / 1024


def peak_mib(pid: int) -> float:
    return memory_mib([pid], "VmHWM:", "status")


def report(measure: str, ours: float, peer: float, must: float | None = None, note: str = "") -> None:
    if must is not None and ours > must * peer:
        missed.append(measure)
    verdict = "" if must is None else f"{must:>8.3f}  {'ok' if ours <= must * peer else 'MISS'}"
    print(f"{measure:<44}{ours:>12.3f}{peer:>12.3f}{ours / peer:>8.3f}{verdict}  {note}".rstrip(), flush=True)


class Bench(contextlib.ExitStack):
    def __enter__(self) -> "Bench":
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        return self

    def spawn(self, *command: object, **options: Any) -> subprocess.Popen:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(list(map(str, command)), start_new_session=True, **quiet | options)
        self.callback(self.end, process)
        return process

    def fleet(self, nodes: int) -> Path:
        """Starts a simulated fleet, and gives its targets file."""
        port = free_port()
        targets = self.folder / f"fleet-{port}.txt"
        flags = ["--nodes", nodes, "--port", port, "--targets", targets, "--seconds", 7200]
        lab = self.spawn(sys.executable, LABS / "fleet", *flags, stdout=subprocess.PIPE)
        assert lab.stdout.readline() == b"ready\n"
        return targets

    def hub(self, *flags: object, **options: Any) -> Hub:
        hub = Hub(self.folder, "--price", 3, *flags, interval="5s", **options)
        self.callback(hub.stop)
        return hub

    def subfolder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    @staticmethod
    def end(process: subprocess.Popen) -> None:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
