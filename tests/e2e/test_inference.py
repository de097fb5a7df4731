"""How a server that --inference names is asked."""

import json
import signal

import pytest

from support.base import eventually, free_port, gpusight
from support.exporter import answer, series
from support.inference import Vllm

PROXY = ["--auth-header", "X-User", "--auth-groups-header", "X-Groups", "--auth-proxy", "127.0.0.1"]


@pytest.fixture
def vllm(cleanup):
    server = Vllm()
    cleanup(server.stop)
    return server


@pytest.fixture
def gpus(exporter):
    return exporter(series(labels={"hpc_job": "7"}, GPU_UTIL=90))


def test_it_is_asked_for_its_metrics_alone_on_a_kept_socket_with_no_proxy_or_token(
    vllm, gpus, exporter, start_hub, tmp_path
):
    proxy = exporter()
    (tmp_path / "token").write_text("for-exporters")
    gpus.authorization = "Bearer for-exporters"
    flags = ["--scrape", gpus.address, "--scrape-token-file", tmp_path / "token"]
    hub = start_hub(*flags, "--inference", f"slurm:7={vllm.address}", env={"http_proxy": proxy.address})
    eventually(lambda: len(vllm.paths) >= 5)
    hub.wait_until_up(vllm.address)
    assert set(vllm.paths) == {"/metrics"} and vllm.connections == 2
    assert vllm.last_authorization is None and proxy.paths == []


def test_a_redirect_is_not_followed_at_first_or_later(vllm, gpus, exporter, start_hub):
    elsewhere = exporter(vllm.page())
    redirect = vllm.raw = answer(307, f"Location: http://{elsewhere.address}/metrics")
    hub = start_hub("--scrape", gpus.address, "--inference", f"slurm:7={vllm.url}")
    assert "redirect" in hub.source_error(vllm.address)
    vllm.raw = None
    hub.wait_until_up(vllm.address)
    vllm.raw = redirect
    assert "redirect" in hub.source_error(vllm.address)
    assert elsewhere.paths == []
    assert hub.items(f"sources?name={gpus.address}")[0]["up"] and hub.get("cluster")["sources_failing"] == 0


@pytest.mark.parametrize(
    "raw, advice",
    [
        (answer(501), "--metrics"),
        (answer(401), "--inference-token-file"),
        (answer(200), "no metrics of an inference server"),
        (lambda out: out.write(b"HTTP/1.1 200 OK\r\n\r\n" + b"other 1\n" * 2_200_000), "16 MiB"),
    ],
)
def test_check_says_how_to_mend_a_server(raw, advice, vllm, gpus):
    flags = ["check", "--scrape", gpus.address, "--inference", f"slurm:7={vllm.url}"]
    done = gpusight(*flags)
    assert done.returncode == 0 and "Inference servers read: 1 of 1." in done.stdout
    vllm.raw = raw
    done = gpusight(*flags)
    assert done.returncode == 1 and "Inference servers read: 0 of 1." in done.stdout and advice in done.stdout


def test_its_own_token_is_sent(vllm, gpus, tmp_path):
    (tmp_path / "key").write_text("secret\n")
    vllm.authorization = "Bearer secret"
    flags = ["--inference", f"slurm:7={vllm.url}", "--inference-token-file", tmp_path / "key"]
    assert gpusight("check", "--scrape", gpus.address, *flags).returncode == 0


@pytest.mark.parametrize(
    "values, advice",
    [
        (["http://127.0.0.1:1/metrics"], "WORKLOAD=URL"),
        (["http://127.0.0.1:1/metrics?a=b"], "WORKLOAD=URL"),
        (["slurm:7="], "WORKLOAD=URL"),
        (["slurm:7=ftp://127.0.0.1"], "http://"),
        (["slurm:7=127.0.0.1:1/metrics?model=large"], "load that model"),
        (["slurm:7=127.0.0.1:1", "slurm:8=http://127.0.0.1:1/metrics"], "one workload"),
    ],
)
def test_a_mistake_is_refused(values, advice, gpus):
    done = gpusight("check", "--scrape", gpus.address, *(f"--inference={value}" for value in values))
    assert done.returncode == 2 and advice in done.stderr


def test_a_config_names_servers_and_is_read_again(vllm, gpus, start_hub, tmp_path):
    config, absent = tmp_path / "hub.yml", f"127.0.0.1:{free_port()}"
    config.write_text(json.dumps({"scrape": gpus.address, "inference": {"slurm:7": [absent]}}))
    hub = start_hub("--config", config)
    assert "cannot connect" in hub.source_error(absent)
    config.write_text(json.dumps({"scrape": gpus.address, "inference": {"slurm:7": [vllm.url]}}))
    hub.process.send_signal(signal.SIGHUP)
    hub.wait_until_up(vllm.address)
    assert [line["name"] for line in hub.items("sources?kind=inference")] == [vllm.address]


def test_a_member_is_not_told_where_it_is(vllm, gpus, start_hub):
    vllm.raw = answer(501)
    flags = ["--scrape", gpus.address, "--inference", f"slurm:7={vllm.url}"]
    hub = start_hub(*flags, *PROXY, "--admins", "root")
    member = hub.seen_with({"X-User": "ben"})
    eventually(lambda: member.items("sources?kind=inference")[0]["error"])
    assert vllm.address not in member.text("/api/v1/sources")
    assert member.items(f"sources?name={vllm.address}") == []


def test_check_fails_for_a_server_whose_workload_does_not_exist(vllm, gpus):
    done = gpusight("check", "--scrape", gpus.address, "--inference", f"slurm:8={vllm.url}")
    assert done.returncode == 1 and "slurm:8" in done.stdout
    assert "Sources working: 2 of 3." in done.stdout


def test_a_listing_with_no_hub_reads_it(vllm, gpus):
    vllm.set(waiting=3)
    done = gpusight("services", "--scrape", gpus.address, "--inference", f"slurm:7={vllm.url}", "--json")
    [service] = json.loads(done.stdout)["items"]
    assert (service["workload"], service["model"], service["requests_waiting"]) == ("slurm:7", vllm.model, 3)
