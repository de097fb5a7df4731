"""Paths, ports and waiting."""

import fcntl
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BINARY = str(ROOT / os.environ.get("GPUSIGHT_BINARY", "build/gpusight"))
AGENT = BINARY + "-agent"
# The builds with sanitizers are several times slower, and are given that much longer.
SLOWNESS = 4 if "GPUSIGHT_BINARY" in os.environ else 1
LABS = ROOT / "tests/labs"
DATA = ROOT.parent / "shared/data"
MIB = 2**20

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the recordings in ../shared/data are not here")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount over /proc or change user")


def tool(name):
    """A program that scripts/install unpacked, else one on the PATH."""
    found = shutil.which(
        name, path=f"{ROOT}/build/tools/usr/bin:{ROOT}/build/tools/usr/sbin:{os.environ['PATH']}"
    )
    assert found, f"{name} is missing; run `scripts/install test`"
    return found


def conda_prefix(name):
    """Where scripts/install put a program of conda-forge's. Without it the test skips, but never in CI."""
    prefix = ROOT / "build/conda" / name
    if not (prefix / ".installed").exists():
        assert not os.environ.get(
            "CI"
        ), f"{prefix} is missing; install micromamba, then run `scripts/install test`"
        pytest.skip("needs conda-forge's programs; install micromamba, then run `scripts/install test`")
    return prefix


_port_locks = []


def free_port():
    """One below the ephemeral range, which no parallel test is given too."""
    folder = ROOT / "build/ports"
    folder.mkdir(exist_ok=True)
    for port in range(21000, 30000):
        lock = open(folder / str(port), "w")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            lock.close()
            continue
        _port_locks.append(lock)
        return port
    raise AssertionError("no port is free")


def eventually(check, seconds=30):
    """The first true result of `check`. Its failed assertions count as not yet."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {seconds} s"
            return result
        except (AssertionError, LookupError, OSError):
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)


def throughout(check, until, seconds=60):
    """Runs the assertions of `check` again and again, up to the moment when `until` is true."""
    deadline = time.monotonic() + seconds
    while True:
        check()
        if until():
            return
        assert time.monotonic() < deadline, f"no end after {seconds} s"
        time.sleep(0.1)


def let_time_pass(seconds, because):
    """Only for time that is itself the input, such as an outage or a slow server. Else use `eventually`."""
    time.sleep(seconds)


def wait_for_clock(moment):
    """Until the moment is past even for time(2), which may be a kernel tick behind."""
    time.sleep(max(0, moment + 0.02 - time.time()))


def wait_for_next_second():
    """Gives that second. Slurm rounds its times down, so what it dates from now on is after the call."""
    second = int(time.time()) + 1
    wait_for_clock(second)
    return second


def wait_for_more(items, count):
    """Until a list that another thread fills has grown by so many."""
    wanted = len(items) + count
    eventually(lambda: len(items) >= wanted)


def wait_for_port(port):
    eventually(lambda: socket.create_connection(("127.0.0.1", port)).close() or True)


def gpusight(*arguments, env=None, program=BINARY, **options):
    done = subprocess.run(
        [program, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=90 * SLOWNESS,
        env=os.environ | (env or {}),
        **options,
    )
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return done


def gpusight_agent(*arguments, **options):
    return gpusight(*arguments, program=AGENT, **options)


def processes_with(variable):
    """The living processes that have NAME=VALUE in their environment."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if variable.encode() in (folder / "environ").read_bytes().split(b"\0"):
                found.append(int(folder.name))
        except OSError:
            pass
    return found


def pick(item, *fields):
    return tuple(item[field] for field in fields)


def holds(item, **expected):
    """Asserts that an item has these values, whatever else it has."""
    assert {key: item[key] for key in expected} == {
        key: pytest.approx(value) if isinstance(value, float) else value for key, value in expected.items()
    }
    return True


def faked_clock(**variables):
    """The variables that put a program's calendar under libfaketime. Its steady clock stays true."""
    [library] = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    return {
        "LD_PRELOAD": str(library),
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "ASAN_OPTIONS": "intercept_memmem=0:verify_asan_link_order=0",
    } | variables
