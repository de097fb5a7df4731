"""top, in a real terminal."""

import re
import subprocess

import pytest

from support.base import BINARY, eventually
from support.exporter import series
from support.inference import Vllm


@pytest.fixture
def terminal(tmp_path, cleanup):
    def tmux(*arguments):
        return subprocess.run(
            ["tmux", "-u", "-f", "/dev/null", "-S", tmp_path / "s", *arguments],
            capture_output=True,
            text=True,
        ).stdout

    def shows(text, *flags):
        return eventually(lambda: text in (screen := tmux("capture-pane", "-p", *flags)) and screen)

    tmux.shows = shows
    cleanup(tmux, "kill-server")
    return tmux


def test_top_follows_a_hub_and_its_keys(terminal, lab_fleet, start_hub):
    hub = start_hub("--scrape-file", lab_fleet(8), "--idle-after", "1s")
    terminal("new", "-d", "-x", "80", "-y", "24", f"{BINARY} top --hub {hub.url}; echo ended $?; cat")
    screen = terminal.shows("48/64 GPUs held, 8 idle, 16 free")
    assert (
        "idle: research" in screen
        and "█" in screen
        and "1-19 of 64" in screen
        and "\x1b[34m" in terminal("capture-pane", "-pe")
    )
    for keys, text in [
        (["End"], "46-64 of 64"),
        (["/", "0007", "Enter"], "1-8 of 8"),
        (["s"], "sort -utilization"),
        (["Escape"], "of 64"),
        (["2"], "train-0"),
        (["3"], "has held 1 GPU idle"),
        (["Enter"], "evidence"),
        (["Escape"], "has held 1 GPU idle"),
        (["7"], "ask_owner"),
        (["6"], "TO GET THEM"),
        (["/", "9 40G H100", "Enter"], "Nothing fits"),
        (["Escape"], "TO GET THEM"),
        (["?"], "this help"),
        (["1"], "RECENT"),
    ]:
        terminal("send-keys", *keys)
        terminal.shows(text)
    terminal("resize-window", "-x", "140", "-y", "40")
    terminal.shows("1-35 of 64")
    hub.stop()
    terminal.shows("Out of date")
    terminal("send-keys", "q")
    terminal.shows("ended 0")


def test_top_needs_no_hub_and_keeps_a_names_control_characters_off_the_terminal(terminal, exporter):
    node = exporter(series(GPU_UTIL=50, labels={"pod": "a\x1b]2;owned\x07\x1b[31mb"}))
    terminal("new", "-d", "-x", "120", "-y", "10", f"NO_COLOR=1 {BINARY} top --scrape {node.address}")
    assert "\x1b[3" not in terminal.shows("]2;owned", "-e").replace("\x1b[39m", "")
    assert "owned" not in terminal("display", "-p", "#{pane_title}")


def test_a_shared_gpu_names_all_its_holders_the_largest_first(terminal, exporter):
    def process(pid, user, used):
        owner = f'scheduler="slurm",workload="slurm:{pid}",workload_key="{pid}",workload_user="{user}"'
        labels = f'{{UUID="GPU-node-a-0",Hostname="node-a",pid="{pid}",{owner}}}'
        return f"gpusight_process_info{labels} 1\ngpusight_process_memory_used_bytes{labels} {used}\n"

    node = exporter(
        series(GPU_UTIL=50) + process(1, "ana", 1e9) + process(2, "bo", 9e9) + process(3, "cy", 5e9)
    )
    terminal("new", "-d", "-x", "160", "-y", "24", f"{BINARY} top --scrape {node.address}")
    assert re.search("bo.*cy.*ana", terminal.shows("ana"))


def test_a_free_slice_is_not_shown_as_a_free_gpu(terminal, exporter):
    unused = dict(FB_USED=0, FB_FREE=9000)
    slices = [series(0, labels={"GPU_I_ID": n, "GPU_I_PROFILE": "1g.10gb"}, **unused) for n in (1, 2)]
    node = exporter("".join(slices))
    terminal("new", "-d", "-x", "120", "-y", "10", f"{BINARY} top --scrape {node.address}")
    assert terminal.shows("0/1 GPUs held, 0 idle, 1 free").count("free slice 1g.10gb") == 2


def test_the_services_view_opens_one_and_keeps_it_fresh(terminal, exporter, start_hub, cleanup):
    server = Vllm("acme/tiny")
    cleanup(server.stop)
    node = exporter(series(GPU_UTIL=50, labels={"pod": "chat", "namespace": "ml"}))
    hub = start_hub("--scrape", node.address, f"--inference=chat={server.url}")
    terminal("new", "-d", "-x", "80", "-y", "24", f"{BINARY} top --hub {hub.url}")
    terminal.shows("8 Services")
    terminal("send-keys", "8")
    assert "QUEUE" in terminal.shows("tiny")
    terminal("send-keys", "Enter")
    terminal.shows("acme/tiny, served by vllm")
    server.set(waiting=17)
    terminal.shows("17 now")
