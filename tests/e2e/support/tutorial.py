"""Follows a tutorial: runs its `console` blocks, and applies its `diff` blocks to hub.yml.

A command must print what the page shows, apart from spacing and from figures that depend on the moment. A
line of `...` stands for any lines, and `...` at the end of a line for its rest. With REWRITE_REFERENCES=1,
the page gets the output that differs.
"""

import contextlib
import os
import re
import subprocess

from .base import ROOT, SLOWNESS, eventually

BLOCK = re.compile(r"^```(console|diff)\n(.*?)^```", re.M | re.S)
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)
QUESTION = re.compile(r"(\? \[[yY]/[nN][a-z/]*\] ?)(.*)")
PASSING = [
    r"\b\d{4}-\d\d-\d\d(?: \d\d:\d\d)?",  # dates
    r"\b(?:\d+(?:\.\d+)? ?(?:s|m|h|d|Wh|kWh)\b ?)+",  # times and energy
    r"\$\d+\.\d\d",
    r"\b127\.0\.[01]\.1\b",  # the address of this machine's name
]
# Only the labs need these, since their files are not where a real machine has them.
OF_THE_LABS = re.compile(r"^(ssh-config: /|# .* SLURM_CONF=).*\n", re.M)
SERVERS = ("gpusight hub ", "gpusight-agent")
CHANGES_THINGS = ("gpusight init ", "sbatch ")


def steady(text):
    for pattern in PASSING:
        text = re.sub(pattern, " _ ", text)
    return "".join(" ".join(line.split()) + "\n" for line in text.strip().splitlines())


def pattern_of(line):
    if line == "...\n":
        return r"(?:.*\n)*?"
    return re.escape(line.removesuffix("...\n")) + r".*\n" if line.endswith("...\n") else re.escape(line)


def agrees(shown, printed):
    lines = steady(shown).splitlines(keepends=True)
    return re.fullmatch("".join(map(pattern_of, lines)), steady(printed)) is not None


class Reader:
    """Someone at a shell, in their home folder. `node_env` is that of a GPU node, where the agent runs."""

    def __init__(self, home, env, spawn, node_env=None):
        self.home, self.env, self.spawn, self.node_env = home, env, spawn, node_env or {}

    def start(self, command):
        log = self.home.parent / f"{command.split()[0]}.log"
        env = self.env | (self.node_env if command == "gpusight-agent" else {})
        with log.open("w") as out:
            self.spawn("sh", "-c", command, cwd=self.home, env=env, stdout=out, stderr=out)
        return log.read_text

    def run(self, command, shown):
        answers = [answer for _, answer in QUESTION.findall(shown)]
        printed = subprocess.run(
            ["sh", "-c", command],
            cwd=self.home,
            env=self.env,
            input="".join(f"{answer}\n" for answer in answers),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=90 * SLOWNESS,
        ).stdout
        # A terminal would have echoed them.
        return QUESTION.sub(lambda asked: (asked[1] + (answers.pop(0) if answers else "")).rstrip(), printed)

    def take_step(self, step):
        command, shown = step.groups()
        read = self.start(command) if command.startswith(SERVERS) else lambda: self.run(command, shown)
        printed = []

        def is_as_shown():
            printed.append(OF_THE_LABS.sub("", read()))
            return agrees(shown, printed[-1])

        with contextlib.suppress(AssertionError):
            eventually(is_as_shown, 0 if command.startswith(CHANGES_THINGS) else 20 * SLOWNESS)
            return step[0]
        assert os.environ.get("REWRITE_REFERENCES"), f"$ {command}\n{printed[-1]}\nThe page shows:\n{shown}"
        return f"$ {command}\n{printed[-1]}"

    def edit_config(self, diff):
        lines = diff.splitlines(keepends=True)
        before = "".join(line[1:] for line in lines if line[0] != "+")
        after = "".join(line[1:] for line in lines if line[0] != "-")
        config = self.home / "hub.yml"
        assert before in config.read_text(), config.read_text()
        config.write_text(config.read_text().replace(before, after))

    def follow_block(self, block):
        kind, text = block.groups()
        if kind == "diff":
            self.edit_config(text)
            return block[0]
        assert text.startswith("$ "), text
        return f"```console\n{STEP.sub(self.take_step, text)}```"

    def follow(self, page):
        path = ROOT / "docs" / page
        followed, blocks = BLOCK.subn(self.follow_block, path.read_text())
        assert blocks
        if followed != path.read_text():
            path.write_text(followed)
