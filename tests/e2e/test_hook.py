"""deploy/gpusight-drain, fed by a real hub, on a real Slurm and a real API server. Also --exit-code."""

import base64
import hashlib
import hmac
import json
import os
import subprocess
import time
import uuid

import pytest

from support.base import ROOT, eventually, free_port, gpusight
from support.exporter import series
from support.hub import Server, fetch
from support.slurm_lab import Slurm

KEY = bytes(range(32))


class Hook(Server):
    def post(self, message, key=KEY, age=0, name=None):
        body, name, at = json.dumps(message).encode(), name or str(uuid.uuid4()), int(time.time()) - age
        digest = hmac.new(key, f"{name}.{at}.".encode() + body, hashlib.sha256).digest()
        signature = "v1," + base64.b64encode(digest).decode()
        headers = {"webhook-id": name, "webhook-timestamp": str(at), "webhook-signature": signature}
        return fetch(self.url, headers, "POST", body=body)[0]


@pytest.fixture
def secret(tmp_path):
    (tmp_path / "secret").write_text(f"whsec_{base64.b64encode(KEY).decode()}\n")
    return tmp_path / "secret"


@pytest.fixture
def start_hook(tmp_path, secret, cleanup):
    def start(env, *flags):
        usual = [*flags, "--port", "0", "--secret-file", secret]
        hook = Hook(tmp_path, usual, env, program=[ROOT / "deploy/gpusight-drain"])
        cleanup(lambda: (hook.process.kill(), hook.process.wait()))
        return hook

    return start


def with_xids(codes):
    return "".join(series(0, node, GPU_UTIL=0, XID_ERRORS=code) for node, code in codes.items())


def changed(message, part="incidents", **fields):
    return message | {part: [item | fields for item in message[part]]}


def test_slurm_is_drained_only_for_what_calls_for_it_and_up_to_the_cap(
    cleanup, exporter, receiver, start_hub, start_hook, secret
):
    slurm = Slurm(NODES="3")
    cleanup(slurm.stop)

    def drained():
        return dict(
            line.split("|", 1)
            for line in slurm.run("sinfo", "-hN", "-t", "drain", "-o", "%N|%E").splitlines()
        )

    hook = start_hook(slurm.env, "slurm", "--max-nodes", "1")
    source, copies = exporter(with_xids({"gpu-1": 0, "gpu-2": 0, "gpu-3": 0})), receiver()
    flags = ["--webhook", hook.url, "--webhook", copies.url, "--webhook-secret-file", secret]
    hub = start_hub("--scrape", source.address, *flags)
    hub.wait("gpus", 3)
    source.body = with_xids({"gpu-1": 79, "gpu-2": 31, "gpu-3": 0})
    eventually(lambda: "took out gpu-1" in hook.log, 60)
    [incident] = hub.items("incidents?remedy=reboot")
    assert list(drained()) == ["gpu-1"]
    assert drained()["gpu-1"].startswith(
        f"gpusight: reboot, incident {incident['id']}: gpu-1 GPU 0 had Xid 79"
    )
    assert hub.wait("findings?remedy=restart_job", 1)[0]["node"] == "gpu-2"

    # From here on, the hub's own message is sent again with one thing changed, to a hook that starts afresh.
    real = json.loads(
        eventually(lambda: [sent for sent in copies.requests if b'"reboot"' in sent.body])[0].body
    )
    message = changed(real, "findings", node="gpu-3")
    hook = start_hook(
        slurm.env | {"SINFO_PARTITION": "none"}, "slurm", "--max-nodes", "1", "--retry-seconds", "3600"
    )
    assert hook.post(message) == 200 and "left gpu-3: the cap of 1 is reached" in hook.log

    slurm.run("scontrol", "update", "NodeName=gpu-1", "State=RESUME")
    slurm.run("scontrol", "update", "NodeName=gpu-2", "State=DRAIN", "Reason=new fans")
    assert [hook.post(message, key=b"x" * 32), hook.post(message, age=600), hook.post(message, age=-600)] == [
        401
    ] * 3
    assert fetch(hook.url, {}, "POST", body=json.dumps(message).encode())[0] == 401
    assert hook.post([]) == 400
    for harmless in [
        message | {"demo": True},
        changed(message, state="closed"),
        changed(message, answered=True),
        changed(message, remedy="check_place"),
        changed(message, "findings", answered=True),
        changed(message, "findings", remedy="restart_job"),
        *(changed(message, "findings", node=name) for name in ["ALL", "gpu-[1-3]", "gpu-1,gpu-3", "gpu-2"]),
    ]:
        assert hook.post(harmless) == 200
    dry = start_hook(slurm.env, "slurm", "--dry-run")
    assert dry.post(message) == 200 and "would take out gpu-3" in dry.log
    assert drained() == {"gpu-2": "new fans"}

    odd = changed(message, "findings", summary='a $b "c"\nd State=RESUME')
    assert hook.post(odd, name="once") == 200
    assert drained()["gpu-3"].endswith(': a $b "c" d State=RESUME')
    slurm.run("scontrol", "update", "NodeName=gpu-3", "State=RESUME")
    assert hook.post(odd, name="once") == 200 and list(drained()) == ["gpu-2"]


def test_kubernetes_is_cordoned_up_to_the_cap(api_server, exporter, start_hub, start_hook, secret):
    def cordoned():
        return [n["metadata"] for n in api_server.read("nodes")["items"] if n["spec"].get("unschedulable")]

    for name in "n0", "n1", "n2":
        api_server.node(name, {"nvidia.com/gpu": "1"})
    hook = start_hook(api_server.env, "kubernetes", "--max-nodes", "1", "--retry-seconds", "0.5")
    source = exporter(series(0, "n1", ROW_REMAP_FAILURE=1) + series(0, "n2", ECC_DBE_VOL_TOTAL=2))
    hub = start_hub("--scrape", source.address, "--webhook", hook.url, "--webhook-secret-file", secret)
    eventually(lambda: "the cap of 1 is reached" in hook.log, 60)
    [node] = cordoned()
    remedy = {"n1": "replace", "n2": "reset_gpu"}[node["name"]]
    assert node["annotations"]["gpusight/reason"].startswith(f"gpusight: {remedy}, incident ")

    # Two wait, and the earlier is answered before there is room.
    source.body += series(0, "n0", ROW_REMAP_FAILURE=1)
    eventually(lambda: "left n0: the cap" in hook.log, 60)
    [other] = {"n1", "n2"} - {node["name"]}
    [answered] = hub.items(f"incidents?nodes={other}")
    assert hub.send(f"incidents/{answered['id']}/ack", {})[0] == 200
    subprocess.run(["kubectl", "uncordon", node["name"]], env=api_server.env, check=True)
    eventually(lambda: "took out n0" in hook.log, 60)
    assert [each["name"] for each in cordoned()] == ["n0"]


def test_a_scheduler_that_cannot_be_asked_makes_the_hub_try_again(start_hook):
    item = dict(
        id="1",
        incident="1",
        state="open",
        answered=False,
        remedy="drain",
        node="n",
        summary="s",
        cluster=None,
    )
    hook = start_hook({"PATH": os.devnull}, "slurm")
    assert hook.post({"demo": False, "incidents": [item], "findings": [item]}) == 503


def test_the_exit_code_tells_trouble_from_not_being_able_to_tell(exporter, start_hub, tmp_path):
    source = exporter(with_xids({"well": 0, "sick": 79}))
    (tmp_path / "tree").write_text("SwitchName=rack-2 Nodes=well\nSwitchName=rack-3 Nodes=sick\n")
    hub = start_hub("--scrape", source.address, "--topology-file", tmp_path / "tree")
    [incident] = hub.wait("incidents", 1)

    def codes(*flags, where=("--hub", hub.url)):
        return {
            gpusight(name, "--exit-code", *where, *flags).returncode for name in ("findings", "incidents")
        }

    assert codes() == codes("--node", "sick") == {1}
    assert codes("--node", "well") == {0}
    assert codes("--node", "wel") == {3}
    assert codes("--remedy", "rebot") == {2}
    nowhere = f"127.0.0.1:{free_port()}"
    assert codes(where=("--hub", nowhere)) == codes(where=("--scrape", nowhere)) == {3}
    assert gpusight("findings", "--hub", nowhere).returncode == 1

    def judge(*flags):
        return gpusight("incidents", "--exit-code", "--hub", hub.url, *flags)

    assert [judge("--place", place).returncode for place in ("rack-2", "rack-3")] == [0, 1]
    for flag, typed, meant in ("--place", "rakc-3", "rack-3"), ("--node", "sik", "sick"):
        done = judge(flag, typed)
        assert (done.returncode, done.stdout) == (3, "") and f"did you mean '{meant}'?" in done.stderr
    assert (incident["place"], incident["nearest_place"]) == (None, "rack-3")
    assert judge().stdout.splitlines()[1].split()[2:5] == ["reboot", "rack-3", "1"]
    assert hub.get("cluster")["incidents_unanswered"] == 1
    by_place = gpusight("reliability", "--by", "place", "--hub", hub.url).stdout
    assert "FAULTY" not in by_place and "did not answer for under ten minutes" in by_place

    refusal = hub.send("maintenance", {"nodes": "rack-3", "for": "1h"})[1]["error"]
    assert "'rack-3' (that is a place; give its nodes: sick)" in refusal
    for length, is_silenced in ("1h", True), ("0s", False):
        assert hub.send("maintenance", {"nodes": "sick", "for": length})[0] == 200
        assert hub.items("incidents")[0]["silenced"] == is_silenced

    day = time.strftime("%Y-%m-%d", time.localtime(time.time() + 9 * 86400))
    done = gpusight("silence", incident["id"], "--until", f"{day} 12:00", "--hub", hub.url)
    assert done.returncode == 0 and f"silenced until {day} 12:00: sick" in done.stderr
    assert codes() == {0}
    listed = gpusight("incidents", "--hub", hub.url).stdout
    assert incident["id"] in listed and " reboot " in listed and "[silenced]" in listed
    assert gpusight("repaired", incident["id"], "--hub", hub.url).returncode == 0
    hub.wait("incidents", 0)

    source.stop()
    hub.wait("sources?up=false", 1)
    assert codes() == {3}
