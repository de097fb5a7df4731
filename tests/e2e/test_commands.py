"""Flags, files as people type them, and what the commands print."""

import csv
import io
import json
import os
import pty
import re
import subprocess

import pytest
from support.base import BINARY, eventually, free_port, gpusight
from support.exporter import series
from support.sshd import write_script

CLEAN = "gpu01\ngpu02\ngpu03\nme@lab:2222\n"
HOST_FILES = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no bom": CLEAN.encode("utf-16-be"),
    "comments": "# caf\xe9\n\n  gpu01 # first\ngpu02\n\t\ngpu03\n#gpu04\nme@lab:2222".encode("latin-1"),
    "commas": b"gpu01, gpu02,gpu03,,\nme@lab:2222,\n",
    "duplicates": (CLEAN + "GPU01\n" + CLEAN).encode(),
    "ranges": b"gpu[01-02,03]\nme@lab:2222\n",
    "mpi": b"gpu01 slots=8\ngpu02 slots = 8 max_slots=8\ngpu03\tslots=4\nme@lab:2222 slots=1\n",
    "spreadsheet": '"gpu01";;\n\xa0gpu02\ngpu03\u200b\nme@lab:2222\n'.encode(),
}


@pytest.fixture
def dialled(tmp_path):
    """Runs `check` with an ssh that only notes its arguments, and gives the end of each call's."""
    write_script(tmp_path / "ssh", f'echo "$*" >>{tmp_path}/dialled; exit 255')

    def run(*flags, env=None):
        (tmp_path / "dialled").write_text("")
        done = gpusight("check", *flags, env={"PATH": f"{tmp_path}:/bin"} | (env or {}))
        calls = (tmp_path / "dialled").read_text().splitlines()
        return done, sorted({call.split("LogLevel=INFO ")[1].removesuffix(" exec sh") for call in calls})

    return run


DIALLED = ["-- gpu01", "-- gpu02", "-- gpu03", "-l me -p 2222 -- lab"]


@pytest.mark.parametrize("form", HOST_FILES)
def test_a_host_file_gives_the_same_however_it_was_typed(dialled, tmp_path, form):
    (tmp_path / "hosts").write_bytes(HOST_FILES[form])
    assert dialled("--hostfile", tmp_path / "hosts")[1] == DIALLED


@pytest.mark.parametrize(
    "text",
    [
        "hosts: gpu[01-03], me@lab:2222",
        "hosts: [gpu[01,02-03], 'me@lab:2222']\r\nssh_config:\r\n",
        "# lab\nhosts:\n  - gpu01 slots=8\n  - gpu[01-03]\n\nhosts: me@lab:2222\nhub: ignored-here\n",
        "hosts: |\n  gpu[01-03] # rack 1\n  me@lab:2222\n",
        "hostfile: beside.txt",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_gives_the_same_however_it_was_typed(dialled, tmp_path, text, encoding):
    (tmp_path / "beside.txt").write_text(CLEAN)
    (tmp_path / "hub.yml").write_bytes(text.encode(encoding))
    assert dialled("--config", tmp_path / "hub.yml")[1] == DIALLED


def test_a_flag_beats_a_variable_which_beats_the_config(dialled, tmp_path):
    (tmp_path / "hub.yml").write_text("hosts: from-config\nusername: me\n")
    config, variable = {"GPUSIGHT_CONFIG": str(tmp_path / "hub.yml")}, {"GPUSIGHT_HOSTS": "from-variable"}
    assert dialled(env=config)[1] == ["-l me -- from-config"]
    assert dialled(env=config | variable)[1] == ["-l me -- from-variable"]
    assert dialled("-H", "a", "--hosts=b", env=config | variable)[1] == ["-l me -- a", "-l me -- b"]


@pytest.mark.parametrize(
    "host",
    ["-oProxyCommand=id", "-Fx", "a;id", "$(id)", "`id`", "a|id", "-x@a", "me@-a", "a'b", "%d", "a\x1b[2J"],
)
def test_a_host_name_never_becomes_an_option_or_a_command(dialled, host):
    done, calls = dialled(f"--hosts=good,{host}")
    assert (done.returncode, calls) == (2, []) and "\x1b" not in done.stderr


@pytest.mark.parametrize(
    "flag, text, words",
    [
        ("--hostfile", "a\n\nb:\n", ["line 3", "no port"]),
        ("--hostfile", "a\ngpu[16-01]\n", ["line 2", "backwards"]),
        ("--hostfile", "gpu[01-16\n", ["line 1", "range"]),
        ("--hostfile", "gpu[1-99999999999]\n", ["line 1", "limit of 16384"]),
        ("--hostfile", "a[1-9000]\nb[1-9000]\n", ["limit of 16384"]),
        ("--hostfile", "# none yet\n", ["lists no host"]),
        ("--hostfile", "\x7fELF\0\0\0\1", ["not a text file"]),
        ("--scrape-file", "a\nb:99999\n", ["line 2", "65535"]),
        ("--scrape-file", "ftp://a\n", ["line 1", "http://"]),
        ("--scrape-file", '[\n{"target": ["a"]}]', ["line 2", "'targets'"]),
        (
            "--scrape-file",
            "scrape_configs:\n- job_name: a\n  static_config: []\n",
            ["line 3", "'static_configs'"],
        ),
        ("--scrape-file", "[" * 65 + "]" * 65, ["limit of 64"]),
        ("--config", "hosts: a\nintervall: 5s\n", ["line 2", "'interval'"]),
        ("--config", "hosts: a\ninterval: 5\n", ["line 2", "5s"]),
        ("--config", "interval: 5s\ninterval: 9s\n", ["line 2", "line 1"]),
        ("--config", "hosts:\n\t- a\n", ["line 2", "tabs"]),
        ("--config", "hosts=a\n", ["line 1", "key: value"]),
        ("--config", "\nhosts: [a, 'b c:x']\n", ["line 2", "not a port"]),
    ],
)
def test_a_mistake_in_a_file_gets_its_line_and_cause(dialled, tmp_path, flag, text, words):
    (tmp_path / "file").write_text(text)
    done, calls = dialled(flag, tmp_path / "file")
    assert (done.returncode, calls) == (2, []) and all(word in done.stderr for word in words), done.stderr


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("hub --hostfiel x", "--hostfile"),
        ("hub -listen x", "--listen"),
        ("gups", "'gpus'"),
        ("hub -H", "needs a value"),
        ("hub -H a b", "commas"),
        ("hub --demo --interval 0s", "out of range"),
        ("hub --demo --listen 9480", "127.0.0.1:9480"),
        ("hub --demo --listen 0.0.0.0:0", "--no-auth"),
        ("hub --demo --listen :0", "--token-file"),
        ("hub --demo --tls-cert x", "--tls-key"),
        ("hub --demo --token-file /dev/null", "empty"),
        ("hub --demo -H a", "cannot be mixed"),
        ("hub --hostfile /nonexistent", "cannot open"),
        ("gpus --demo --json --csv", "give one"),
        ("gpus --demo --hub x", "one or the other"),
        ("gpus --demo --sort utilisation", "'utilization'"),
    ],
)
def test_bad_usage_exits_with_2_and_the_fix(arguments, words):
    done = gpusight(*arguments.split())
    assert done.returncode == 2 and words in done.stderr, done.stderr


def test_failures_exit_with_1(start_hub):
    nowhere = f"127.0.0.1:{free_port()}"
    assert [
        gpusight(*words).returncode
        for words in (
            ["gpus", "--hub", nowhere],
            ["gpus", "--scrape", nowhere],
            ["check", "--scrape", nowhere],
        )
    ] == [1, 1, 1]
    taken = gpusight("hub", "--demo", "--listen", start_hub("--demo").url.removeprefix("http://"))
    assert taken.returncode == 1 and "--listen" in taken.stderr


def test_json_is_the_apis_and_has_every_item(lab_fleet, start_hub, tmp_path):
    hub = start_hub("--scrape-file", lab_fleet(130), "--data", tmp_path / "data", interval="1h")
    eventually(lambda: hub.get("gpus")["total"] == 1040)
    assert len(hub.items("gpus")) == 1000
    assert json.loads(gpusight("gpus", "--hub", hub.url, "--json").stdout) == hub.get("gpus?limit=2000")
    assert len(gpusight("jobs", "--hub", hub.url, "--group", "research").stdout.splitlines()) == 131


def test_names_stay_text_in_a_table_and_a_spreadsheet(exporter):
    names = ["=cmd|' /c calc'!A0", "\x1b[2J\x9b\u202ered", 'a,\\"b\\"', "訓練"]
    target = exporter(
        "".join(
            series(gpu, labels={"pod": name, "namespace": "n"}, GPU_UTIL=7) for gpu, name in enumerate(names)
        )
    )
    table = gpusight("jobs", "--scrape", target.address).stdout
    assert not re.search("[\x1b\x9b\u202e]", table)
    assert len({line.replace("訓練", "wide").index("running") for line in table.splitlines()[1:]}) == 1
    rows = list(csv.DictReader(io.StringIO(gpusight("jobs", "--scrape", target.address, "--csv").stdout)))
    assert {row["name"] for row in rows} == {"'" + names[0], "\ufffd[2J\ufffd\ufffdred", 'a,"b"', "訓練"}
    assert {(row["utilization"], row["memory_used_bytes"]) for row in rows} == {("0.07", "")}


@pytest.mark.parametrize(
    "env, coloured", [({"TERM": "xterm"}, True), ({"TERM": "xterm", "NO_COLOR": "1"}, False)]
)
def test_colour_is_for_terminals_only(env, coloured):
    ours, theirs = pty.openpty()
    subprocess.run([BINARY, "nodes", "--demo"], stdout=theirs, env=env, check=True)
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured
    assert "\x1b" not in gpusight("nodes", "--demo").stdout
