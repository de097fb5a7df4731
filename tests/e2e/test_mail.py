"""What a relay's refusals do to mail, on aiosmtpd."""

import ssl
import subprocess

import pytest
from aiosmtpd.controller import Controller

from support.base import eventually, free_port, gpusight
from support.exporter import series


class Relay:
    def __init__(self, refusals):
        self.refusals, self.delivered = refusals, []

    async def handle_MAIL(self, server, session, envelope, address, options):
        if "MAIL" in self.refusals:
            return self.refusals["MAIL"]
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        refusal = self.refusals.get("RCPT") or self.refusals.get(address)
        if not refusal:
            envelope.rcpt_tos.append(address)
        return refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if "DATA" in self.refusals:
            return self.refusals["DATA"]
        self.delivered += envelope.rcpt_tos
        return "250 OK"


@pytest.fixture
def start_relay(cleanup):
    def start(refusals, **options):
        relay = Relay(refusals)
        server = Controller(relay, "127.0.0.1", free_port(), **options)
        server.start()
        cleanup(server.stop)
        relay.flags = ["--smtp", f"127.0.0.1:{server.port}", "--mail-domain", "example.org"]
        return relay

    return start


def idle_jobs(*users):
    text = ""
    for index, user in enumerate(users):
        where = f'UUID="GPU-node-a-{index}",Hostname="node-a",pid="{index + 5}"'
        owner = f'scheduler="slurm",workload="{index + 1}",workload_key="{index + 1}",workload_user="{user}"'
        text += series(index, GPU_UTIL=0) + f"gpusight_process_info{{{where},{owner}}} 1\n"
    return text


def test_a_refused_sender_is_a_finding_and_the_mail_is_kept(start_relay, exporter, start_hub):
    relay = start_relay({"MAIL": "550 5.1.1 who are you"})
    limits = ["--idle-after", "1s", "--threshold", "monitor.after=1s"]
    hub = start_hub("--scrape", exporter(idle_jobs("ana")).address, *limits, *relay.flags)
    said = "refused mail from gpusight@example.org: 550 5.1.1 who are you"
    eventually(lambda: any(said in f["summary"] for f in hub.items("findings?kind=monitor")))
    assert said in hub.log
    relay.refusals = {}
    eventually(lambda: relay.delivered == ["ana@example.org"])


def test_only_a_refusal_of_one_mailbox_is_taken_for_that(start_relay, exporter):
    relay, node = start_relay({}), exporter(series(GPU_UTIL=0))
    for command, reply, is_of_mailbox in [
        ("RCPT", "550 relay not permitted", False),
        ("RCPT", "550 5.7.1 not from this host", False),
        ("RCPT", "450 4.2.1 later", False),
        ("DATA", "550 message rejected", False),
        ("DATA", "552 5.2.2 mailbox full", True),
    ]:
        relay.refusals = {command: reply}
        said = gpusight("check", "--scrape", node.address, "--send-test", *relay.flags).stdout
        assert ("refused the address" if is_of_mailbox else f"refused the mail: {reply}") in said


def test_a_relay_may_want_starttls_and_a_missing_mailbox_is_logged_and_holds_nobody_up(
    start_relay, exporter, start_hub, tmp_path
):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=relay"
    subprocess.run([*making.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    missing = {
        "ana@example.org": "550 5.1.1 User unknown in relay recipient table",
        "block@example.org": "550 no such user <block@example.org>",
    }
    relay = start_relay(missing, tls_context=tls, require_starttls=True)
    node = exporter(idle_jobs("ana", "block", "cy"))
    hub = start_hub("--scrape", node.address, "--idle-after", "1s", *relay.flags)
    eventually(lambda: relay.delivered == ["cy@example.org"])
    for address, reply in missing.items():
        eventually(lambda: f"{address} is dropped: the server refused the address: {reply}" in hub.log)
    assert hub.log.count("is dropped") == len(missing)
    assert hub.items("findings?kind=monitor") == []
