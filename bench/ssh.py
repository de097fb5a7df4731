"""The SSH source on 200 hosts, which are all one real sshd, beside a fresh login for each sample."""

import os
import subprocess
import time
from pathlib import Path

from measure import Bench, cpu_seconds, family, memory_mib, report
from scrape import INTERVAL
from support.base import eventually
from support.sshd import Host, Site

HOSTS, SECONDS, LOGINS = 200, 60, 50
QUERY = "nvidia-smi --query-gpu=uuid,utilization.gpu --format=csv; nvidia-smi -q -d PIDS"


def remember_answers(host: Host) -> None:
    """The replayer is too slow for so many. Each connection gets GPUs of its own."""
    (host.bin / "nvidia-smi").rename(host.bin / "replay")
    host.command(
        "nvidia-smi",
        f"""arguments="$*"; answer={host.folder}/answer-${{#arguments}}
        [ -e $answer ] || {{ replay "$@" >$answer.$$; mv $answer.$$ $answer; }}
        port=${{SSH_CLIENT#* }}; exec sed "s/GPU-/GPU-${{port%% *}}/" $answer""",
    )


def host_cpu_seconds(host: Host) -> float:
    """Of sshd and all below it, living or ended."""
    ticks = 0
    for pid in family(host.sshd.pid):
        try:
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[11:15]))
        except OSError:
            continue
    return ticks / os.sysconf("SC_CLK_TCK")


def run(bench: Bench) -> None:
    site = Site(bench.folder)
    site.extra_config = "Host n*\n HostName 127.0.0.1\n"
    host = site.add("box", gpus=8)
    bench.callback(host.stop)
    remember_answers(host)
    log_in = ["ssh", "-F", site.config, "box", QUERY]
    subprocess.check_output(log_in)
    before = host_cpu_seconds(host), os.times().children_user + os.times().children_system
    for _ in range(LOGINS):
        assert b"GPU-" in subprocess.check_output(log_in)
    time.sleep(1)
    fresh_host = 1000 * (host_cpu_seconds(host) - before[0]) / LOGINS
    fresh_client = 1000 * (os.times().children_user + os.times().children_system - before[1]) / LOGINS

    hub = bench.hub("-H", f"n[1-{HOSTS}]:{host.port}", *site.flags)
    eventually(lambda: hub.get("cluster")["gpus"]["total"] == 8 * HOSTS, 180)
    time.sleep(3 * INTERVAL)
    own, *clients = family(hub.process.pid)
    meters = [lambda: cpu_seconds([own]), lambda: cpu_seconds(clients), lambda: host_cpu_seconds(host)]
    starts = [meter() for meter in meters]
    time.sleep(SECONDS)
    samples = HOSTS * SECONDS / INTERVAL
    in_hub, in_ssh, on_host = (1000 * (meter() - start) / samples for meter, start in zip(meters, starts))
    assert hub.get("cluster")["nodes"]["up"] == HOSTS
    note = f"hub {in_hub:.2f} ms and {memory_mib([own]):.0f} MiB, "
    note += f"ssh {in_ssh:.2f} ms and {memory_mib(clients):.0f} MiB"
    report("SSH: CPU for a sample at the hub, ms", in_hub + in_ssh, fresh_client, note=note)
    report("SSH: CPU for a sample on the host, ms", on_host, fresh_host)
