"""The hardware check itself, with stand-ins in place of the hardware."""

import os
import re
import subprocess
import sys

import pytest

from support.base import LABS, ROOT
from support.nvml import h100
from support.sshd import RECORDING, write_script


@pytest.mark.long
def test_the_bundle_runs_elsewhere_and_prints_each_difference(tmp_path, driver):
    subprocess.run([ROOT / "tests/hardware/bundle", tmp_path / "bundle"], check=True)
    write_script(
        tmp_path / "nvidia-smi", f'SMI_RECORDING={RECORDING} exec {sys.executable} -S {LABS}/nvidia-smi "$@"'
    )
    uuids = list(dict.fromkeys(re.findall(r"GPU-[\da-f-]{36}", RECORDING.read_text())))
    gpus = driver([h100(index, uuid=uuid, celsius=99) for index, uuid in enumerate(uuids)])
    done = subprocess.run(
        [tmp_path / "bundle/check"],
        capture_output=True,
        text=True,
        env=os.environ | gpus.env | {"PATH": f"{tmp_path}:/usr/bin:/bin"},
    )
    assert re.search(r"temperature.gpu: nvidia-smi gives \d+, agent gives 99", done.stdout), (
        done.stdout + done.stderr
    )
    assert "ssh gives" not in done.stdout and "missing" not in done.stdout and done.returncode == 1
