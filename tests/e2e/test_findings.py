"""Findings as people and receivers meet them."""

import json

from aiosmtpd.controller import Controller

from support.alertmanager import Alertmanager
from support.base import DATA, eventually, free_port, gpusight, holds, needs_data
from support.exporter import series
from support.hub import fetch

NO_WAIT = [f"--threshold={kind}.after=0s" for kind in ("thermal", "power_brake", "pcie", "nvlink", "fabric")]


def test_a_real_alertmanager_gets_a_finding_and_its_resolution(exporter, start_hub, spawn, tmp_path):
    node, manager = exporter(series(ROW_REMAP_FAILURE=1)), Alertmanager(tmp_path, spawn)
    hub = start_hub("--scrape", node.address, "--alertmanager", manager.address)
    eventually(lambda: "will try again" in hub.log)
    manager.start()

    def alerts():
        return manager.alerts("row_remap")

    holds(eventually(alerts)[0]["labels"], kind="row_remap", severity="critical", node="node-a")
    assert not hub.items("nodes")[0]["healthy"] and hub.metric("gpusight_findings", kind="row_remap") == [1]
    assert any("CLOCKS_EVENT_REASONS" in advice for advice in hub.items("nodes")[0]["unchecked"])
    node.body = series(ROW_REMAP_FAILURE=0)
    eventually(
        lambda: alerts() == []
        and hub.items("findings?since=1h&kind=row_remap")[0]["state"] == "closed"
        and hub.items("nodes")[0]["healthy"]
    )


def test_a_rack_going_down_is_one_message_and_a_restart_repeats_nothing(
    exporter, receiver, start_hub, tmp_path
):
    rack, slack = exporter("".join(series(host=f"<!channel>{n}", GPU_UTIL=0) for n in range(40))), receiver()
    flags = ["--scrape", rack.address, "--webhook", slack.url + "/secret-path", "--data", tmp_path / "data"]
    hub = start_hub(*flags)
    hub.wait("nodes", 40)
    rack.stop()
    text = json.loads(eventually(lambda: slack.requests)[0].body)["text"]
    assert "40 node_down findings" in text and "<" not in text
    ids = {finding["id"] for finding in hub.items("findings")}
    hub.wait_until_told()
    hub.stop()
    hub = start_hub(*flags)
    hub.source_error(rack.address)
    hub.wait_for_ticks(6)  # the three periods after which a node is down
    hub.wait_until_told()
    assert (
        ids <= {finding["id"] for finding in hub.items("findings")}
        and len(slack.requests) == 1
        and "secret-path" not in hub.log
    )


def test_a_finding_is_acknowledged_and_silenced_and_sets_the_exit_code(exporter, start_hub):
    node = exporter(series(ECC_DBE_VOL_TOTAL=2))
    assert gpusight("findings", "--scrape", node.address, "--exit-code").returncode == 1
    hub = start_hub("--scrape", node.address)
    finding = hub.wait("findings", 1)[0]
    assert (
        finding["evidence"] == {"uncorrected_errors": 2}
        and fetch(f"{hub.url}/api/v1/findings/{finding['id']}/ack", method="POST")[0] == 415
    )
    assert gpusight("ack", finding["id"], "--note", "RMA 12", "--hub", hub.url).returncode == 0
    listed = gpusight("findings", "--exit-code", "--hub", hub.url)
    assert listed.returncode == 1 and "RMA 12" in listed.stdout and "reset the GPU" in listed.stdout
    gpusight("silence", finding["id"], "--for", "2s", "--hub", hub.url)
    assert gpusight("findings", "--exit-code", "--hub", hub.url).returncode == 0
    eventually(lambda: not hub.items("findings")[0]["silenced"])


def test_the_owner_of_an_idle_workload_gets_one_mail(exporter, start_hub, cleanup):
    class Mailbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(envelope)
            return "250 OK"

    def text(utilization):
        owner = 'scheduler="slurm",workload="w",workload_key="7",workload_user="ana"'
        return (
            series(GPU_UTIL=utilization)
            + f'gpusight_process_info{{UUID="GPU-node-a-0",Hostname="node-a",pid="5",{owner}}} 1\n'
        )

    mailbox, node = Mailbox(), exporter(text(0))
    server = Controller(mailbox, "127.0.0.1", free_port())
    server.start()
    cleanup(server.stop)
    hub = start_hub(
        "--scrape",
        node.address,
        "--idle-after",
        "1s",
        "--smtp",
        f"127.0.0.1:{server.port}",
        "--mail-domain",
        "example.org",
    )
    assert (
        eventually(lambda: mailbox)[0].rcpt_tos == ["ana@example.org"]
        and b"job 7 (ana) has held 1 GPU idle" in mailbox[0].content
        and f"{hub.url}/#/findings/{hub.items('findings')[0]['id']}".encode() in mailbox[0].content
    )
    for utilization in (90, 0):
        node.body = text(utilization)
        hub.wait("findings", int(not utilization))
    hub.wait_until_told()
    assert len(mailbox) == 1


@needs_data
def test_no_recording_of_a_healthy_gpu_raises_a_finding(exporter, site, start_hub):
    scrapes = [exporter(path.read_text()).address for path in (DATA / "nvidia/scrapes").glob("*.prom")]
    hosts = [
        site.add(f"h{n}", recording=path).name
        for n, path in enumerate((DATA / "nvidia/nvidia-smi").glob("*.txt"))
    ]
    hub = start_hub(
        "--scrape", ",".join(scrapes), "-H", ",".join(hosts), *site.flags, *NO_WAIT, interval="5s"
    )
    eventually(lambda: all(source["last_seen_at"] for source in hub.items("sources")), 120)
    hub.wait_for_first_tick()
    hub.wait_for_ticks()
    assert len(hosts) > 3 and [finding["summary"] for finding in hub.items("findings")] == []
