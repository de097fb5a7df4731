"""The host's series, beside Debian's node_exporter."""

import os
import subprocess

import pytest

from support.base import BINARY, eventually, free_port, gpusight, holds, needs_root, tool
from support.exporter import series
from support.hub import fetch, samples
from support.machine import Machine

COLLECTORS = "cpu loadavg meminfo diskstats filesystem netdev infiniband stat uname".split()


def values(text):
    return {
        (name, *sorted(labels.items())): value
        for name, labels, value in samples(text)
        if name.startswith("node_")
    }


@pytest.fixture
def machine(tmp_path):
    made = Machine(tmp_path)
    for name in ("stat", "meminfo", "loadavg", "net/dev"):
        made.write(f"proc/{name}", open(f"/proc/{name}").read())
    made.write(
        "proc/diskstats",
        "".join(
            f"8 {n} {name} {' '.join(str(1001 * (n + k + 1)) for k in range(17))}\n"
            for n, name in enumerate(["sda", "sda1", "nvme0n1", "nvme0n1p2", "loop3", "dm-0"])
        ),
    )
    made.write(
        "proc/1/mounts",
        "/dev/a /fixed\\040disk tmpfs ro 0 0\nproc /proc proc rw 0 0\nnas:/gone /gone nfs4 rw 0 0\n",
    )
    (made.root / "fixed disk").symlink_to("/dev/pts")  # its figures stand still
    device = {"board_id": "MT_1", "fw_ver": "28.1", "hca_type": "MT4129"}
    port = {
        "state": "4: ACTIVE",
        "phys_state": "5: LinkUp",
        "rate": "400 Gb/sec (4X NDR)",
        "hw_counters/rx_bytes": "77",
        "hw_counters/tx_bytes": "88",
    }
    port |= {
        f"counters/{name}": str(n + 3)
        for n, name in enumerate(
            ["port_rcv_data", "port_xmit_data", "link_downed", "port_xmit_wait", "port_rcv_errors"]
        )
    }
    for name, text in (device | {f"ports/1/{name}": text for name, text in port.items()}).items():
        made.write(f"sys/class/infiniband/mlx5_0/{name}", text + "\n")
    return made


@pytest.fixture
def node_exporter(spawn):
    def start(*flags):
        address = f"127.0.0.1:{free_port()}"
        chosen = ["--collector.disable-defaults", *(f"--collector.{name}" for name in COLLECTORS)]
        # Debian's defaults leave out lo, and ask the kernel in place of procfs.
        upstream = ["--collector.netdev.device-exclude=^$", "--no-collector.netdev.netlink"]
        spawn(
            tool("prometheus-node-exporter"),
            f"--web.listen-address={address}",
            "--log.level=error",
            *chosen,
            *upstream,
            *flags,
        )
        return address, eventually(lambda: fetch(f"http://{address}/metrics")[2])

    return start


def test_every_value_agrees_with_node_exporter(machine, node_exporter):
    theirs = values(
        node_exporter(
            *(f"--path.{flag[2:]}={path}" for flag, path in zip(machine.flags[::2], machine.flags[1::2]))
        )[1]
    )
    ours = values(gpusight("agent", "--once", *machine.flags).stdout)
    assert ours.pop(("node_amazonefa_rx_bytes", ("device", "mlx5_0"), ("port", "1"))) == 77
    ours = {
        key: value
        for key, value in ours.items()
        if "amazonefa" not in key[0] and key[0] != "node_time_seconds"
    }
    theirs = {
        key: value
        for key, value in theirs.items()
        if not key[0].startswith(("node_scrape", "node_exporter", "node_disk_info"))
    }
    assert ours == pytest.approx(theirs, rel=1e-12) and len(ours) > 150


@needs_root
@pytest.mark.skipif(not os.path.exists("/dev/fuse"), reason="a dead mount is played with /dev/fuse")
def test_a_dead_mount_blocks_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # the leak check would wait for the stuck thread
    # A FUSE mount that nobody serves hangs as a dead NFS mount does.
    mount = f"mount -i -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0 dead {tmp_path}"
    script = f"exec 7<>/dev/fuse; {mount} || exit 77; exec {BINARY} agent --once"
    done = subprocess.run(
        ["unshare", "-mpf", "--mount-proc", "sh", "-c", script], capture_output=True, text=True, timeout=30
    )
    if done.returncode == 77 or "unshare" in done.stderr:
        pytest.skip("mounting is not allowed here")
    assert (
        f'node_filesystem_device_error{{device="dead",fstype="fuse",mountpoint="{tmp_path}"}} 1'
        in done.stdout
        and "node_load1 " in done.stdout
    )


def test_the_hub_joins_a_real_node_exporter_to_its_node(node_exporter, exporter, start_hub):
    gpus = exporter(series(host=os.uname().nodename, GPU_UTIL=50))
    hub = start_hub("--scrape", f"{node_exporter()[0]},{gpus.address}")
    eventually(
        lambda: holds(hub.wait("nodes", 1)[0], gpus=1, cpus=os.cpu_count())
        and hub.items("nodes")[0]["cpu_utilization"] is not None
    )
    assert hub.metric("node_memory_MemTotal_bytes", instance=gpus.address) == [
        hub.items("nodes")[0]["host_memory_total_bytes"]
    ]


def test_efa_counters_give_a_rate(exporter, start_hub):
    efa = exporter(
        lambda path: 'node_uname_info{nodename="node-a"} 1\n'
        f'node_amazonefa_rx_bytes{{device="rdmap1",port="1"}} {len(efa.paths) * 3000}\n'
    )
    hub = start_hub("--scrape", f"{efa.address},{exporter(series(GPU_UTIL=1)).address}")
    eventually(lambda: 8000 < (hub.wait("nodes", 1)[0]["fabric_rx_bytes_per_second"] or 0) < 12000)
    assert hub.metric("node_amazonefa_rx_bytes", device="rdmap1")[0] % 3000 == 0
