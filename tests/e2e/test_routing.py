"""Who is told what."""

import json

import pytest
from aiosmtpd.controller import Controller

from support.accounts import at, job
from support.alertmanager import Alertmanager
from support.base import eventually, free_port, gpusight, holds
from support.exporter import series


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(envelope)
        return "250 OK"


@pytest.fixture
def mailbox(cleanup):
    letters = Mailbox()
    server = Controller(letters, "127.0.0.1", free_port())
    server.start()
    cleanup(server.stop)
    letters.flags = ["--smtp", f"127.0.0.1:{server.port}", "--mail-from", "gpus@example.org"]
    return letters


def told(webhook, path, key="findings"):
    return [
        one for sent in webhook.requests if sent.path == path for one in json.loads(sent.body).get(key, [])
    ]


def test_hardware_goes_to_the_operators_and_waste_to_its_team(
    exporter, receiver, mailbox, start_hub, tmp_path
):
    node = exporter(
        series(0, "rack1", ROW_REMAP_FAILURE=1)
        + series(0, "rack2", {"pod": "a", "namespace": "vision"}, GPU_UTIL=0, FB_USED=900)
        + series(0, "rack3", {"pod": "b", "namespace": "speech"}, GPU_UTIL=0, FB_USED=900)
    )
    hook = receiver()
    (tmp_path / "hub.yaml").write_text(
        f"""
webhook: {hook.url}/all
route:
  - {{kind: health, mail: ops@example.org}}
  - {{kind: [waste], group: Vision, webhook: "{hook.url}/vision"}}
  - {{severity: critical, webhook: "{hook.url}/pager"}}
  - {{node: "rack[2-3]", webhook: "{hook.url}/racks"}}
"""
    )
    hub = start_hub(
        "--config", tmp_path / "hub.yaml", "--scrape", node.address, "--idle-after", "1s", *mailbox.flags
    )
    expected = {"/all": "123", "/vision": "2", "/pager": "1", "/racks": "23"}

    def racks():
        return {path: "".join(sorted(one["node"][-1] for one in told(hook, path))) for path in expected}

    eventually(lambda: racks() == expected and mailbox)
    hub.wait_until_told()
    [letter] = mailbox
    assert racks() == expected and letter.rcpt_tos == ["ops@example.org"]
    assert b"rack1" in letter.content and b"idle" not in letter.content


def test_a_route_gives_the_job_behind_a_fault_an_alert_of_its_own(exporter, spawn, start_hub, tmp_path):
    pod = {"pod": "p", "namespace": "vision"}
    node = exporter(series(0, "a", pod, GPU_UTIL=90, XID_ERRORS=0))
    manager = Alertmanager(tmp_path, spawn).start()
    flags = ["--alertmanager", manager.address, "--route", f"kind=waste alertmanager={manager.address}"]
    start_hub("--scrape", node.address, "--idle-after", "1s", *flags).wait("report?by=node", 1)
    node.body = series(0, "a", pod, GPU_UTIL=0, XID_ERRORS=79)
    [fault], [job] = (eventually(lambda: manager.alerts(kind)) for kind in ("xid", "idle"))
    holds(job["labels"], kind="idle", group="vision", incident=fault["labels"]["incident"])


def test_each_group_gets_last_weeks_digest_once(books, receiver, mailbox):
    hook, monday = receiver(), at("2026-11-30T00:00Z")
    jobs = [job(1, monday - 3600, monday + 7200, 2), job(2, monday, monday + 3600, account="speech")]
    flags = ["--timezone", "UTC", "--price", "2", *mailbox.flags]
    flags += [
        "--route",
        f"kind=digest webhook={hook.url}/",
        "--route",
        "kind=digest group=speech mail=s@example.org",
    ]
    books.open(jobs, *flags)
    eventually(lambda: len(told(hook, "/", "digests")) == 2 and mailbox)
    [vision] = [one for one in told(hook, "/", "digests") if one["group"] == "vision"]
    holds(vision, gpu_seconds=14400, cost=8, idle_gpu_seconds=None, largest_offender=None)
    books.hub.wait_until_told()
    hub = books.open(None, *flags)
    hub.wait_for_ticks(4)  # the first would start a worker on the digests
    hub.wait_until_told()
    [letter] = mailbox
    assert len(told(hook, "/", "digests")) == 2 and b"vision" not in letter.content
    assert b"The week of speech, 2026-11-30 to 2026-12-06" in letter.content


def test_a_digest_names_the_largest_offender(receiver, start_hub):
    hook = receiver()
    hub = start_hub("--demo", "--route", f"kind=digest webhook={hook.url}/")
    digests = eventually(lambda: told(hook, "/", "digests"), 120)
    digest = max(digests, key=lambda one: one["idle_gpu_seconds"] or 0)
    week = f"from={digest['from']}&to={digest['to']}&group={digest['group']}"
    worst = hub.items(f"report?by=workload&{week}&sort=-idle_gpu_seconds")[0]
    holds(
        digest["largest_offender"], workload=worst["key"], idle_gpu_seconds=float(worst["idle_gpu_seconds"])
    )


def test_check_sends_a_test_message_and_names_the_receiver_that_refuses(exporter, receiver, mailbox):
    good, bad = receiver(), receiver(lambda request: (404, ""))
    flags = ["check", "--scrape", exporter(series(GPU_UTIL=0)).address, "--webhook", good.url, *mailbox.flags]
    flags += ["--route", "kind=xid mail=ops@example.org"]
    assert gpusight(*flags).returncode == 0 and not good.requests and not mailbox
    assert gpusight(*flags, "--send-test").returncode == 0 and len(good.requests) == len(mailbox) == 1
    done = gpusight(*flags, "--send-test", "--webhook", bad.url + "/secret")
    assert done.returncode == 1 and "404" in done.stdout and "secret" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "route, cause",
    [
        ("kind=idel webhook=127.0.0.1:1", "such as idle"),
        ("kind=idle", "leads nowhere"),
        ("team=a webhook=127.0.0.1:1", "no 'team'"),
        ("mail=ops@example.org", "--smtp"),
    ],
)
def test_a_wrong_route_is_refused_with_its_cause(route, cause):
    done = gpusight("hub", "--demo", "--listen", "127.0.0.1:0", "--route", route)
    assert done.returncode == 2 and cause in done.stderr
