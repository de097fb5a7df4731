"""What `provision` writes, checked by promtool and a real Prometheus."""

import json
import re
import subprocess

import pytest
import yaml

from support.aws import KEYS
from support.base import ROOT, eventually, gpusight, tool
from support.everything import start_everything
from support.prometheus import Prometheus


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
    _, hub = start_everything(tmp_path, driver, start_agent, start_hub)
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
