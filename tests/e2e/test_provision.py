"""What `provision` writes, checked by promtool and a real Prometheus."""

import json
import re
import subprocess

import pytest
import yaml

from support.aws import KEYS
from support.base import ROOT, eventually, gpusight, tool
from support.machine import Machine
from support.nvml import h100
from support.prometheus import Prometheus
from support.sshd import write_script


def promtool(*arguments):
    done = subprocess.run([tool("promtool"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "flags,expected",
    [
        (["--scrape", "a,b:9401,https://u:p@c/m"], {"targets": ["a:9400", "b:9401"]}),
        (
            [
                "--ec2-region",
                "eu-west-1",
                "--ec2-filter",
                "tag:Name=123",
                "--remote-write",
                "https://x/w",
                "--sigv4-region",
                "eu-west-1",
            ],
            {"sigv4": {"region": "eu-west-1"}},
        ),
    ],
)
def test_promtool_passes_the_config_and_no_edit_is_overwritten(tmp_path, flags, expected):
    done = gpusight("provision", tmp_path / "my stack", *flags, env=KEYS)
    config = tmp_path / "my stack/prometheus.yml"
    assert done.returncode == 0 and "9090" in done.stdout and "3000" in done.stdout
    promtool("check", "config", config)
    assert json.dumps(expected)[1:-1] in json.dumps(yaml.safe_load(config.read_text()))
    assert gpusight("provision", config.parent, "--demo").returncode == 0 and "ec2" not in config.read_text()
    assert gpusight("check", "--config", config.parent / "hub.yml").returncode == 0
    config.write_text("# mine")
    assert "--force" in gpusight("provision", config.parent).stderr and config.read_text() == "# mine"
    assert gpusight("provision", config.parent, "--force").returncode == 0 and config.read_text() != "# mine"


def test_the_rules_pass_their_unit_tests():
    promtool("test", "rules", ROOT / "tests/rules.yml")


def test_every_grafana_panels_query_returns_data(tmp_path, spawn, driver, start_agent, start_hub):
    machine = Machine(tmp_path)
    for name in ("stat", "meminfo", "loadavg"):
        machine.write(f"proc/{name}", open(f"/proc/{name}").read())
    machine.write("proc/diskstats", "8 0 sda" + " 1" * 11)
    machine.write("proc/net/dev", "eth0:" + " 1" * 16)
    for name in ("hw_counters/rx_bytes", "hw_counters/tx_bytes", "counters/port_rcv_data"):
        machine.write(f"sys/class/infiniband/efa0/ports/1/{name}", "5")
    machine.process(100, environment="SLURM_JOB_ID=1")
    machine.write("var/tmp/genv/envs.json", "{}")
    separated = 's=$(echo "$*" | grep -oE \'_[0-9a-f]{12}_\' | head -1); printf "%s$s" '
    write_script(tmp_path / "sinfo", separated + "n1 n1 n1 main mixed 2/6/0/8 1 1 gpu:1 none")
    write_script(
        tmp_path / "squeue", separated + "1 1 ana lab main RUNNING 1 1 1 1 n1 gres/gpu=1 train" + " 1" * 9
    )
    write_script(tmp_path / "sacctmgr", "echo 'Name|GrpTRES\nnormal|gres/gpu=16'")
    write_script(tmp_path / "sdiag", "echo 'Server thread count: 1'")
    agent = start_agent(driver([h100(0, compute=[dict(pid=100, mib=5)])]), *machine.flags, host=True)
    hub = start_hub(
        "--scrape", agent.url, "--slurm", "--price", "1", env={"PATH": f"{tmp_path}:/usr/bin:/bin"}
    )
    prometheus = Prometheus(tmp_path, spawn, hub.url, honor_labels=True)
    gpusight("provision", tmp_path / "stack")
    boards = [json.loads(path.read_text()) for path in (tmp_path / "stack/grafana/dashboards").glob("*.json")]
    queries = [target["expr"] for board in boards for panel in board["panels"] for target in panel["targets"]]
    assert len(boards) == 8 and len(queries) > 50
    eventually(
        lambda: [
            query
            for query in queries
            if not prometheus.ask(re.sub(r"\$\w+", ".*", query.replace("$__range", "1h")))
        ]
        == []
        or None
    )
