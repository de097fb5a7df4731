"""What `provision` writes, checked by promtool."""

import json
import subprocess

import pytest
import yaml

from support.aws import KEYS
from support.base import ROOT, gpusight, tool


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
