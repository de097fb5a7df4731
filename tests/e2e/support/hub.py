"""A running hub."""

import collections
import contextlib
import copy
import http.client
import json
import os
import re
import signal
import sqlite3
import subprocess
import time
import urllib.error
import urllib.request

from .base import BINARY, SLOWNESS, eventually, wait_for_next_second

# The kinds of source that the hub asks again and again. Kubernetes tells of its changes by itself.
POLLED = ("scrape", "ssh", "slurm", "prometheus")


def fetch(url, headers=None, method="GET", context=None, body=None):
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    )
    try:
        reply = opener.open(urllib.request.Request(url, body, headers or {}, method=method), timeout=30)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        return reply.status, reply.headers, reply.read().decode()


def visit(hub, path, cookie="", source="127.0.0.1", headers=()):
    """A GET that follows no redirect. Gives the status, where it points, the last cookie and the text."""
    link = http.client.HTTPConnection(hub.url.removeprefix("http://"), source_address=(source, 0))
    link.putrequest("GET", path)
    for name, value in [("Cookie", cookie), *headers]:
        link.putheader(name, value)
    link.endheaders()
    reply = link.getresponse()
    cookies = [
        line.split(";")[0] for line in reply.headers.get_all("Set-Cookie", []) if "Max-Age=0" not in line
    ]
    return reply.status, reply.headers["Location"], "".join(cookies), reply.read().decode()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def samples(text):
    """Prometheus text as (name, labels, value)."""
    for line in text.splitlines():
        if not line.startswith("#"):
            name, labels, value = re.fullmatch(r"([\w:]+)(?:\{(.*)\})? (\S+)", line).groups()
            pairs = re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels or "")
            yield name, {key: json.loads(f'"{text}"', strict=False) for key, text in pairs}, float(value)


class Server:
    """A gpusight command that prints its address and serves until it is stopped."""

    headers = {}

    def __init__(self, folder, arguments, env=None, program=(BINARY,)):
        self.log_path = folder / f"server-{len(list(folder.glob('server-*.log')))}.log"
        self.data = f"{self.log_path}.state/gpusight"
        with open(self.log_path, "w") as log:
            self.process = subprocess.Popen(
                [*map(str, program), *map(str, arguments)],
                stdout=log,
                stderr=log,
                env=os.environ | {"XDG_STATE_HOME": str(self.log_path) + ".state"} | (env or {}),
            )
        try:
            eventually(self.has_started_or_failed, 90 * SLOWNESS)
        except AssertionError:
            self.process.kill()
            raise
        assert self.process.poll() is None, self.log
        self.url = re.search(r"(https?://[^/\s]+)/", self.log)[1]

    def has_started_or_failed(self):
        return self.process.poll() is not None or re.search(r"https?://\S+/", self.log)

    @property
    def log(self):
        return self.log_path.read_text()

    def text(self, path):
        status, _, body = fetch(self.url + path, self.headers)
        assert status == 200, body
        return body

    def metric(self, name, /, **labels):
        """The values of the series that have these labels."""
        return [
            value
            for own, all_labels, value in samples(self.text("/metrics"))
            if own == name and labels.items() <= all_labels.items()
        ]

    def stop(self, how=signal.SIGTERM):
        if self.process.poll() is None:
            self.process.send_signal(how)
        status = self.process.wait(timeout=20 * SLOWNESS)
        assert status == 0 or status == -signal.SIGKILL, self.log


class Hub(Server):
    def __init__(self, folder, *arguments, env=None, interval="300ms", token=None, program=(BINARY,)):
        if token:
            (folder / "hub-token").write_text(token)
            arguments += ("--token-file", folder / "hub-token")
            self.headers = bearer(token)
        usual = ["hub", "--listen", "127.0.0.1:0", "--interval", interval]
        super().__init__(folder, [*usual, *arguments], env, program)
        if "--data" in arguments:
            self.data = str(arguments[arguments.index("--data") + 1])
        self.faked_offset = (env or {}).get("FAKETIME", "+0")

    def seen_with(self, headers):
        """The same hub, for someone who sends these."""
        other = copy.copy(self)
        other.headers = headers
        return other

    def status(self, route):
        return fetch(f"{self.url}/api/v1/{route}", self.headers)[0]

    def get(self, route):
        return json.loads(self.text(f"/api/v1/{route}"))

    def send(self, route, body=None, method="POST"):
        headers = {"Content-Type": "application/json"} | self.headers
        status, _, reply = fetch(
            f"{self.url}/api/v1/{route}", headers, method, body=json.dumps(body or {}).encode()
        )
        return status, json.loads(reply)

    def items(self, route):
        return self.get(route)["items"]

    def wait(self, route, count):
        def listed():
            items = self.items(route)
            assert len(items) == count, json.dumps([items, self.items("sources")])
            return [items]

        return eventually(listed)[0]

    def source_error(self, name, seconds=30):
        return eventually(lambda: self.items(f"sources?name={name}")[0]["error"], seconds)

    def wait_until_up(self, name, seconds=60):
        eventually(lambda: self.items(f"sources?name={name}&up=true&error="), seconds)

    def stored_until(self):
        """The date of the last tick that the store has written."""
        with contextlib.closing(sqlite3.connect(f"file:{self.data}/gpusight.db?mode=ro", uri=True)) as store:
            return store.execute("SELECT total(value) FROM facts WHERE name = 'written_at'").fetchone()[0]

    def wait_until_stored(self, moment):
        eventually(lambda: self.stored_until() > moment, 30 * SLOWNESS)

    def wait_for_first_tick(self):
        """Of a new store."""
        self.wait_until_stored(0)

    def wait_for_billed_second(self):
        """Slurm rounds a start down, and nothing is billed from before the hub's first tick."""
        self.wait_for_first_tick()
        wait_for_next_second()

    def wait_for_ticks(self, count=1):
        """Until so many ticks, all later than this call, have run the rules and are in the store."""
        for _ in range(count):
            self.wait_until_stored(time.time() + float(self.faked_offset))

    def wait_for_readings(self, count=2, kinds=POLLED):
        """Until each source that works has been read so many more times, and a tick has stored the last.

        The first may have been asked for before this call, so it takes two to be sure of a change.
        """
        route = "sources?fields=name,up,error,last_seen_at" + "".join(f"&kind={kind}" for kind in kinds)
        seen = collections.defaultdict(set)

        def latest_once_all_are_read():
            working = [source for source in self.items(route) if source["up"] or not source["error"]]
            for source in working:
                seen[source["name"]].add(source["last_seen_at"])
            assert working and all(len(seen[source["name"]]) > count for source in working), seen
            return max(source["last_seen_at"] for source in working)

        self.wait_until_stored(eventually(latest_once_all_are_read, 60 * SLOWNESS))

    def wait_for_booking(self, gpu_seconds):
        """Until a running workload has been booked so much more. It works while the store does not."""

        def booked():
            route = "workloads?state=running&sort=id&limit=1&fields=gpu_seconds"
            return self.items(route)[0]["gpu_seconds"] or 0

        before = booked()
        eventually(lambda: booked() > before + gpu_seconds)

    def wait_until_told(self):
        """Until every receiver has taken all that the hub has to say of what it knows now."""
        self.wait_for_ticks()
        eventually(lambda: set(self.metric("gpusight_receiver_waiting_notices")) == {0})
