"""Tokens and their cost, from a real llama-server and from stand-ins."""

import time

import pytest
from support.base import eventually, holds, let_time_pass
from support.exporter import series
from support.inference import Vllm
from support.llama import Llama

PROXY = ["--auth-header", "X-User", "--auth-groups-header", "X-Groups", "--auth-proxy", "127.0.0.1"]
PRICE, WATTS = 3.6, 300


def pod(gpu, namespace, name):
    return series(gpu, labels={"namespace": namespace, "pod": name}, GPU_UTIL=90, POWER_USAGE=WATTS)


def expect(hub, name, **fields):
    eventually(lambda: holds(hub.get(f"services/{name}"), **fields))


@pytest.fixture
def vllm(cleanup):
    def start(*arguments, **options):
        made = Vllm(*arguments, **options)
        cleanup(made.stop)
        return made

    return start


def test_a_known_load_on_a_real_server_that_restarts_costs_what_a_plain_calculation_gives(
    tmp_path, start_hub, exporter
):
    gpus = exporter(pod(0, "ml", "chat") + pod(1, "ml", "chat"))

    def counted_seconds():
        return hub.get("services/chat")["counted_gpu_seconds"] or 0

    def wait_for_a_counted_scrape():
        before = counted_seconds()
        eventually(lambda: counted_seconds() > before)

    def serve_for_a_while(requests, prompt_tokens):
        """It was scraped before this, and the scrape that has these tokens comes after the time given."""
        read_at = time.monotonic()
        let_time_pass(2, "this is the time that is priced")
        seconds = time.monotonic() - read_at
        for _ in range(requests):
            llama.complete(prompt_tokens, 100)
        return seconds

    with Llama(tmp_path) as llama:
        llama.complete(30, 70)  # before the hub's time
        began_at = time.monotonic()
        flags = ["--scrape", gpus.address, "--price", f"H100={PRICE}", "--inference", f"chat={llama.url}"]
        hub = start_hub(*flags)
        expect(hub, "chat", generated_tokens=0, replicas=1, gpus=2)
        wait_for_a_counted_scrape()
        least_seconds = serve_for_a_while(3, 20)
        expect(hub, "chat", prompt_tokens=60, generated_tokens=300)

        llama.stop()
        expect(hub, "chat", replicas_read=0, requests_waiting=None, generated_tokens=300)
        down_at, counted_before = time.monotonic(), counted_seconds()
        held_before = hub.get("services/chat")["gpu_seconds"]
        eventually(lambda: hub.get("services/chat")["gpu_seconds"] > held_before + 4)
        down_seconds = time.monotonic() - down_at
        llama.start()
        expect(hub, "chat", replicas_read=1)
        eventually(lambda: counted_seconds() > counted_before)
        least_seconds += serve_for_a_while(5, 10)
        expect(hub, "chat", prompt_tokens=110, generated_tokens=800)

        (service,) = hub.items("services")
        seconds = service["counted_gpu_seconds"]
        # A slow machine only widens these bounds, which come from this test's clock alone.
        most_seconds = time.monotonic() - began_at - down_seconds
        least, most = (2 * each / 3600 * PRICE / 800 * 1e6 for each in (least_seconds, most_seconds))
        assert least < service["cost_per_million_tokens"] < most
        assert service["cost_per_million_tokens"] == pytest.approx(seconds / 3600 * PRICE / 800 * 1e6)
        assert service["joules_per_token"] == pytest.approx(seconds * WATTS / 800)
        assert service["cost"] == pytest.approx(service["gpu_seconds"] / 3600 * PRICE)
        holds(service, workload="k8s:ml:Pod:chat", first_token_p95_seconds=None, kv_cache_usage=None)
        holds(hub.items("report?by=group")[0], key="ml", prompt_tokens=110, generated_tokens=800)


def test_tokens_of_a_hubs_downtime_count_once(start_hub, exporter, vllm, tmp_path):
    server, gpus = vllm(engines=2), exporter(pod(0, "ml", "chat"))
    flags = ["--scrape", gpus.address, "--inference", f"chat={server.url}", "--data", tmp_path / "kept"]
    hub = start_hub(*flags)
    expect(hub, "chat", generated_tokens=0)
    server.serve(100, 40, requests=19, first_token_seconds=0.2)
    server.serve(100, 60, first_token_seconds=30, engine=1)
    expect(hub, "chat", generated_tokens=100, requests=20, first_token_p95_seconds=pytest.approx(0.25))
    hub.stop()
    server.serve(10, 5)
    hub = start_hub(*flags)
    expect(hub, "chat", prompt_tokens=210, generated_tokens=105, model=server.model)
    assert len(hub.items("services")) == 1


def test_a_member_sees_only_their_own_services_running_or_ended(start_hub, exporter, vllm):
    own, other = vllm("open-model"), vllm("zqmodel")
    gpus = exporter(pod(0, "vision", "chat") + pod(1, "zqlab", "zqbot"))
    names = ["--inference", f"chat={own.url}", "--inference", f"zqbot={other.url}"]
    hub = start_hub("--scrape", gpus.address, *names, *PROXY, token="secret")
    member = hub.seen_with({"X-User": "ana", "X-Groups": "vision"})
    for name, server in ("chat", own), ("zqbot", other):
        expect(hub, name, generated_tokens=0)
        server.serve(10, 7)
        expect(hub, name, generated_tokens=7)

    def check():
        assert [item["model"] for item in member.items("services")] == ["open-model"]
        for route in "services?format=csv", "services?by=gpu_model", "services?values=model", "sources":
            assert "zq" not in member.text(f"/api/v1/{route}")
        assert member.status("services/zqbot") == member.status("services/k8s:zqlab:Pod:zqbot") == 404
        assert member.get("report")["totals"]["generated_tokens"] == 7

    check()
    gpus.body = series(0, GPU_UTIL=0) + series(1, GPU_UTIL=0)
    hub.wait("services?running=false", 2)
    check()
    holds(hub.get("services/zqbot"), generated_tokens=7, replicas=1, replica_list=[], requests_waiting=None)


def test_a_bad_question_is_refused(start_hub):
    hub = start_hub("--demo")
    assert hub.status("services?by=node") == hub.status("services?since=soon") == 400
    assert hub.status("services/nothing") == 404
