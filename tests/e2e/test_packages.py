"""The .deb, the archive and the arm64 build."""

import re
import subprocess

import pytest

from support.base import ROOT, conda_prefix
from support.vm import building

pytestmark = [pytest.mark.long, pytest.mark.timeout(1500)]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def runs_the_main_job(binary, targets):
    assert run(binary, "gpus", "--scrape-file", targets, cwd="/").count("busy") == 5


def has_the_agent(folder):
    assert "node_load1 " in run(folder / "gpusight-agent", "--once", cwd="/")


def test_the_deb_is_clean_and_runs_outside_the_checkout(tmp_path, lab_fleet):
    deb = run(ROOT / "scripts/package", "deb").split()[-1]
    run("lintian", "--fail-on", "error,warning", deb)
    run("dpkg-deb", "-x", deb, tmp_path)
    runs_the_main_job(tmp_path / "usr/bin/gpusight", lab_fleet(1))
    has_the_agent(tmp_path / "usr/bin")
    complete = f". {tmp_path}/usr/share/bash-completion/completions/gpusight; "
    complete += "COMP_WORDS=(g hub); COMP_CWORD=2; _gpusight g --retent; echo $COMPREPLY"
    assert run("bash", "-c", complete) == "--retention\n"


def test_the_archive_needs_only_an_old_glibc(tmp_path, lab_fleet):
    conda_prefix("dist")
    with building():
        archive = ROOT / run(ROOT / "scripts/package", "dist").split()[-1]
        run("tar", "-xf", archive, "--strip-components=1", "-C", tmp_path)
    binary = tmp_path / "bin/gpusight"
    files = [*tmp_path.glob("bin/*"), *tmp_path.glob("lib/*.so*")]
    versions = re.findall(r"GLIBC_2\.(\d+)", run("objdump", "-T", *files))
    outside = {
        name
        for name, path in re.findall(r"(\S+)\.so\S* => (\S+)", run("ldd", binary))
        if not path.startswith(str(tmp_path))
    }
    assert max(map(int, versions)) <= 28 and outside <= {
        "libc",
        "libm",
        "libdl",
        "libpthread",
        "librt",
        "libresolv",
    }
    runs_the_main_job(binary, targets := lab_fleet(1))
    has_the_agent(tmp_path / "bin")
    # Its remote write loads the archive's libcurl.
    writing = [tmp_path / "bin/gpusight-agent", "--once", "--remote-write", "http://127.0.0.1:1"]
    loaded = subprocess.run(writing, capture_output=True, text=True, env={"LD_DEBUG": "files"}).stderr
    assert f"calling init: {tmp_path}/bin/../lib/libcurl.so.4" in loaded
    old = next(conda_prefix("dist").glob("*/sysroot/lib64"))
    started = [
        old / "ld-linux-x86-64.so.2",
        "--inhibit-cache",
        "--library-path",
        f"{old}:{old.parent}/usr/lib64",
    ]
    assert "version 2.28" in run(*started, old / "libc.so.6") and f"{old}/libc.so.6" in run(
        *started, "--list", binary
    )
    assert run(*started, binary, "gpus", "--scrape-file", targets).count("busy") == 5
    assert "language" in run(*started, binary, "report", "--demo", "--by", "group")


def test_the_rpm_is_clean_and_runs_where_rpm_puts_it(tmp_path, lab_fleet):
    conda_prefix("dist")
    with building():
        package = ROOT / run(ROOT / "scripts/package", "rpm").split()[-1]
    assert " 0 errors" in run("rpmlint", "--rpmlintrc", ROOT / "deploy/gpusight.rpmlintrc", package)
    assert "glibc >= 2.28" in run("rpm", "-qp", "--requires", package)
    run("rpm", "--root", tmp_path, "-i", "--nodeps", "--noscripts", package)
    # Its scripts, which make the hub's group, did not run.
    assert run("rpm", "--root", tmp_path, "-V", "--nodeps", "--nogroup", "gpusight") == ""
    modes = run("rpm", "-qp", "--qf", "[%{FILEMODES:perms} %{FILEGROUPNAME} %{FILENAMES}\n]", package)
    assert "-rw-r----- _gpusight /etc/gpusight/hub.yml" in modes.splitlines()
    assert (tmp_path / "usr/lib/systemd/system/gpusight-hub.service").exists()
    runs_the_main_job(tmp_path / "usr/bin/gpusight", lab_fleet(1))
    has_the_agent(tmp_path / "usr/bin")


def test_the_unit_tests_pass_on_arm64():
    assert "100% tests passed" in run(ROOT / "scripts/arm64")
