"""Who may act on a hub's own machine. Each person is a real process of a Unix user of their own."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.base import BINARY, holds, needs_root
from support.hub import fetch

pytestmark = needs_root

USERS = {"root": 0, "keeper": 61001, "ana": 61002, "ben": 61003, "prometheus": 61004, "www": 61005}
NAMELESS = 61099
FINAL = ["statements/last/close", "groups/apply", "users/nlp1/forget", "users/nlp1/unbind"]
PLAN = {"nodes": "n1", "for": "1h"}


def run_as(user, *command, given=""):
    uid = USERS.get(user, user)
    return subprocess.run(
        list(map(str, command)),
        user=uid,
        group=uid,
        extra_groups=[],
        cwd="/",
        input=given,
        capture_output=True,
        text=True,
        timeout=60,
    )


class Machine:
    """A hub of the user keeper. It alone sees the users above in /etc/passwd."""

    def __init__(self, folder, start_hub):
        self.folder, self.start_hub, self.hub = folder, start_hub, None
        self.program = shutil.copy(BINARY, folder)
        (folder / "none.txt").write_text("# no targets\n")
        (folder / "passwd").write_text("".join(f"{n}:x:{u}:{u}::/:/bin/sh\n" for n, u in USERS.items()))

    def start(self, *flags, within=()):
        become = f"setpriv --reuid {USERS['keeper']} --regid {USERS['keeper']} --clear-groups"
        script = f'mount --bind {self.folder}/passwd /etc/passwd && exec {become} "$@"'
        source = [] if "--demo" in flags else ["--scrape-file", self.folder / "none.txt"]
        program = ["unshare", "--mount", "sh", "-c", script, "sh", *within, self.program]
        self.hub = self.start_hub(*source, "--data", self.folder / "data", *flags, program=program)
        self.port = int(self.hub.url.rsplit(":", 1)[1])

    def ask(self, user, route, posted=None, headers=(), host="127.0.0.1"):
        """Gives the status and the text."""
        path = route if route.startswith("/") else f"/api/v1/{route}"
        flags = [f"-H{header}" for header in headers]
        if posted is not None:
            flags += ["-HContent-Type: application/json", "-d", json.dumps(posted)]
        url = f"http://{host}:{self.port}{path}"
        done = run_as(user, "curl", "-qsSg", "--noproxy", "*", "-w", "%{http_code}", *flags, url)
        assert done.returncode == 0, done.stderr
        return int(done.stdout[-3:]), done.stdout[:-3]

    def get(self, user, route, **options):
        status, text = self.ask(user, route, **options)
        assert status == 200, text
        return json.loads(text)

    def final_statuses(self, user, **options):
        return {self.ask(user, route, {}, **options)[0] for route in FINAL}


@pytest.fixture
def machine(start_hub):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        made = Machine(Path(folder), start_hub)
        yield made
        if made.hub:
            made.hub.stop()


def own_address():
    """One of this machine's that is not loopback's."""
    found = subprocess.check_output(["hostname", "-I"], text=True).split()
    return next((one for one in found if "." in one), None) or pytest.skip("this machine has only loopback")


@pytest.mark.replays
def test_with_no_set_up_each_user_of_the_machine_is_themselves(machine):
    machine.start("--demo")
    roles = dict(root="admin", keeper="admin", ana="member", prometheus="viewer")
    for user, role in roles.items():
        holds(machine.get(user, "me"), name=user, role=role, way="local")
    holds(machine.get(NAMELESS, "me"), name=str(NAMELESS), role="member")
    assert [machine.ask(user, "/metrics")[0] for user in roles] == [200, 200, 403, 200]
    assert machine.get("ana", "workloads")["total"] == 0 < machine.get("prometheus", "workloads")["total"]
    assert machine.get("ana", "gpus")["total"] > 0 and machine.ask("ana", "/health")[0] == 200
    for user in "ana", "prometheus", NAMELESS:
        assert machine.final_statuses(user) == {403} and machine.ask(user, "maintenance", PLAN)[0] == 403
    refused = run_as("ana", machine.program, "regroup", "--hub", machine.hub.url)
    assert refused.returncode == 1 and "signed in as ana, a member" in refused.stderr
    assert "viewer" in run_as("prometheus", machine.program, "whoami", "--hub", machine.hub.url).stdout
    assert machine.ask("keeper", "groups/apply", {})[0] == 200
    [entry] = machine.get("prometheus", "audit")["items"]
    holds(entry, user="keeper", way="local", action="apply_groups")


def test_roles_go_by_unix_name_on_every_kind_of_loopback_address(machine):
    machine.start("--listen", "[::]:0", "--no-auth", "--admins", "ana", "--viewers", "ben")
    for host in "127.0.0.1", "127.0.0.9", "[::1]", "[::ffff:127.0.0.1]":
        roles = [machine.get(user, "me", host=host)["role"] for user in ("ana", "ben", "prometheus")]
        assert roles == ["admin", "viewer", "member"], host


def test_a_socket_that_is_no_longer_established_is_nobodys(machine):
    machine.start()
    request = "POST /api/v1/groups/apply HTTP/1.0\r\nContent-Type: application/json\r\n"
    request += "Content-Length: 2\r\n\r\n{}"
    # The hub wakes only after they have hung up.
    machine.hub.process.send_signal(signal.SIGSTOP)
    try:
        sent = run_as("ana", "bash", "-c", f"cat >/dev/tcp/127.0.0.1/{machine.port}", given=request)
        link = socket.create_connection(("127.0.0.1", machine.port))
        link.sendall(request.encode())
        link.shutdown(socket.SHUT_WR)
    finally:
        machine.hub.process.send_signal(signal.SIGCONT)
    with link:
        assert sent.returncode == 0 and b" 401 " in link.makefile("rb").readline()
    assert machine.ask("root", "groups/apply", {})[0] == 200
    assert [entry["user"] for entry in machine.get("root", "audit")["items"]] == ["root"]


def test_users_whom_a_user_namespace_cannot_tell_apart_are_nobody(machine):
    within = ["unshare", "--user", "--map-user=65534", "--map-group=65534"]
    if run_as("keeper", *within, "true").returncode:
        pytest.skip("users may not make namespaces here")
    machine.start(within=within)
    assert machine.ask("ana", "me")[0] == 401


def test_with_no_auth_someone_unknown_does_nothing_that_cannot_be_undone(machine):
    outside = own_address()
    machine.start("--listen", "0.0.0.0:0", "--no-auth")
    assert machine.final_statuses("root", host=outside) == machine.final_statuses("ana") == {403}
    assert machine.ask("ana", "tokens", {"user": "root"}, host=outside)[0] == 409
    assert machine.ask("ana", "maintenance", PLAN, host=outside)[0] == 200
    assert machine.ask("ana", "/metrics", host=outside)[0] == machine.ask("ana", "/metrics")[0] == 200
    assert machine.ask("root", "groups/apply", {})[0] == machine.ask("keeper", "groups/apply", {})[0] == 200


def test_with_no_auth_someone_unknown_neither_lists_nor_revokes_tokens(machine):
    machine.start("--listen", "0.0.0.0:0", "--no-auth")
    made = json.loads(machine.ask("root", "tokens", {"user": "ana"})[1])
    assert machine.get("ana", "tokens", host=own_address())["items"] == []
    revoking = f"http://{own_address()}:{machine.port}/api/v1/tokens/{made['id']}"
    assert fetch(revoking, {"Content-Type": "application/json"}, "DELETE")[0] == 404
    assert [token["id"] for token in machine.get("root", "tokens")["items"]] == [made["id"]]


def test_the_store_is_private_in_a_folder_that_is_not(machine):
    data = machine.folder / "data"
    data.mkdir(mode=0o755)
    os.chown(data, USERS["keeper"], USERS["keeper"])
    machine.start()
    assert (data / "gpusight.db").exists() and run_as("ana", "ls", data).returncode == 0
    assert {file.stat().st_mode & 0o077 for file in data.iterdir()} == {0}


def test_an_admins_proxy_or_browser_does_not_lend_its_user_to_others(machine):
    machine.start("--allow-host", "gpus.lab.example")
    for header in "X-Forwarded-For: 10.0.0.7", "Forwarded: for=10.0.0.7", "Host: gpus.lab.example":
        assert machine.final_statuses("root", headers=[header]) == {403}
        assert machine.get("root", "me", headers=[header])["way"] == "open"
        holds(machine.get("www", "me", headers=[header]), name="www", role="member")
    assert machine.ask("root", "groups/apply", {}, headers=["Origin: http://other.example"])[0] == 403
    # As `ssh -L 8000:127.0.0.1:9480` sends it.
    assert machine.ask("root", "groups/apply", {}, headers=["Host: localhost:8000"])[0] == 200


def test_a_token_outranks_the_socket_and_one_that_has_ended_is_refused(machine):
    machine.start()
    token = json.loads(machine.ask("root", "tokens", {"user": "prometheus"})[1])
    shown = [f"Authorization: Bearer {token['token']}"]
    holds(machine.get("ana", "me", headers=shown), name="prometheus", role="viewer")
    assert machine.ask("ana", "tokens", {"user": "prometheus"})[0] == 403
    assert machine.hub.send(f"tokens/{token['id']}", method="DELETE")[0] == 200
    assert machine.ask("root", "me", headers=shown)[0] == 401


@pytest.mark.parametrize("more, believed", [([], []), (["--auth-proxy-user", "www"], ["www"])])
@pytest.mark.parametrize("host", ["127.0.0.1", "own"])
def test_a_proxys_header_is_believed_only_from_the_proxys_user(machine, host, more, believed):
    host = own_address() if host == "own" else host
    flags = ["--listen", f"{host}:0", "--auth-header", "X-User", "--auth-proxy", host, "--admins", "chief"]
    machine.start(*flags, *more)
    for user in "root", "keeper", "www", "ana", NAMELESS:
        status, text = machine.ask(user, "me", headers=["X-User: chief"], host=host)
        if user in ["root", "keeper", *believed]:
            holds(json.loads(text), name="chief", role="admin")
        else:
            assert status == 401 and "--auth-proxy-user" in text, user
    assert machine.ask("root", "me", host=host)[0] == machine.ask("prometheus", "me", host=host)[0] == 401
    assert machine.get("root", "me", headers=["X-User: prometheus"], host=host)["role"] == "member"


def test_a_token_has_the_role_that_its_user_has_on_loopback(machine):
    machine.start()
    for user, role in dict(root="admin", keeper="admin", ana="member").items():
        token = json.loads(machine.ask(user, "tokens", {})[1])["token"]
        holds(machine.get("ben", "me", headers=[f"Authorization: Bearer {token}"]), name=user, role=role)
