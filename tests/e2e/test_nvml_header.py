"""Our header for NVML against NVIDIA's."""

import re
import subprocess

import pytest

from support.base import ROOT
from support.nvml import header_folder

OURS = (ROOT / "src/probe/nvml/api.h").read_text()


def theirs(text):
    return re.sub(r"\bnv(?=[A-Z])", "nvml", re.sub(r"\bNV_", "NVML_", text))


def checks(header):
    for constant in re.findall(r"(\w+) = ", header):
        # Later releases add GPM metrics, and the driver reads only as many as it is asked for.
        # They add links too, and a driver refuses a link that it lacks.
        relation = (
            "<=" if constant.endswith("METRIC_MAX") else ">=" if constant.endswith("MAX_LINKS") else "=="
        )
        yield f"(long){constant} {relation} (long){theirs(constant)}"
    for body, name in re.findall(r"typedef (?:struct|union) \{(.*?)\} (\w+);", header, re.S):
        yield f"sizeof({name}) == sizeof({theirs(name)})"
        for member in re.findall(r"(\w+)(?:\[\w+\])?[,;]", body):
            yield f"offsetof({name}, {member}) == offsetof({theirs(name)}, {theirs(member)})"
            yield f"sizeof((({name} *)0)->{member}) == sizeof((({theirs(name)} *)0)->{theirs(member)})"
    calls = dict(re.findall(r"CALL\((\w+),[\s\\]*(\([^)]*\))\)", header))
    twins = {other: calls[name] for name, other in re.findall(r"TWIN\(([A-Z]\w+), (\w+)\)", header)}
    for name, parameters in (calls | twins).items():
        yield f"__builtin_types_compatible_p(__typeof__(nvml{name}), nvmlReturn_t {theirs(parameters)})"


def compile_beside_theirs(folder, header):
    listed = list(checks(header))
    assert len(listed) > 250
    source = "#define NVML_NO_UNVERSIONED_FUNC_DEFS\n#include <stddef.h>\n#include <nvml.h>\n" + header
    (folder / "check.c").write_text(
        source + "".join(f'_Static_assert({check}, "{check}");\n' for check in listed)
    )
    return subprocess.run(
        ["cc", "-w", "-fsyntax-only", "-isystem", header_folder(), folder / "check.c"],
        capture_output=True,
        text=True,
    )


def test_every_size_offset_constant_and_signature_is_nvidias(tmp_path):
    done = compile_beside_theirs(tmp_path, OURS)
    assert done.returncode == 0, re.findall("error.*", done.stderr)


@pytest.mark.parametrize(
    "right,wrong",
    [
        ("NV_CLOCK_MEM = 2", "NV_CLOCK_MEM = 3"),
        ("total, free, used", "total, used, free"),
        ("CALL(EventSetCreate, (nvEventSet_t *))", "CALL(EventSetCreate, (nvEventSet_t))"),
    ],
)
def test_a_mistake_in_the_header_would_be_caught(tmp_path, right, wrong):
    assert "static assertion failed" in compile_beside_theirs(tmp_path, OURS.replace(right, wrong)).stderr
