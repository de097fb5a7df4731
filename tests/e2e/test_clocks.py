"""A wrong clock loses nothing."""

import time

import pytest

from support.base import eventually, faked_clock, wait_for_more
from support.exporter import series


@pytest.fixture
def set_clock(tmp_path):
    def set_to(offset):
        (tmp_path / "next").write_text(offset + "\n")
        (tmp_path / "next").rename(tmp_path / "clock")

    set_to("+0")
    return set_to


@pytest.fixture
def faked_hub(exporter, start_hub, tmp_path, set_clock):
    node = exporter(series(GPU_UTIL=50, labels={"pod": "p", "namespace": "n"}))
    env = faked_clock(FAKETIME_TIMESTAMP_FILE=str(tmp_path / "clock"), FAKETIME_NO_CACHE="1")
    return lambda *flags: start_hub("--scrape", node.address, "--data", tmp_path / "data", *flags, env=env)


def billed(hub, period="from=0&to=4000000000"):
    return hub.get(f"report?{period}")["totals"]["gpu_seconds"] or 0


def points_before(hub, end):
    series = hub.items(f"history?metric=utilization&step=1&from={int(end) - 100}&to={int(end)}")
    return [point for one in series for point in one["points"]]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_clock_two_years_ahead_for_a_moment_deletes_nothing(faked_hub, set_clock, restarts):
    began, hub = time.time(), faked_hub()
    eventually(lambda: billed(hub) > 4)
    end = time.time() - 1
    points = points_before(hub, end)
    for days, readings in ((730, 9), (0, 6)):
        if restarts:
            hub.stop()
        set_clock(f"+{days}d")
        hub = faked_hub() if restarts else hub
        ahead_seconds = days * 86400 if restarts else 0  # a running hub doubts the step for a minute
        eventually(lambda: abs(hub.stored_until() - time.time() - ahead_seconds) < 60)
        hub.wait_for_readings(readings)
    assert points and points_before(hub, end) == points
    assert 7 < billed(hub) < time.time() - began


@pytest.mark.parametrize("has_run_before", [False, True])
def test_a_start_thirty_days_ahead_leaves_no_time_in_the_future(faked_hub, set_clock, has_run_before):
    began = time.time()
    if has_run_before:
        hub = faked_hub()
        eventually(lambda: billed(hub) > 1)
        hub.stop()
    set_clock("+30d")
    hub = faked_hub()
    hub.wait_for_readings(10)
    set_clock("+0")
    eventually(lambda: hub.items("workloads")[0]["started_at"] < time.time())
    eventually(lambda: billed(hub, f"from={int(time.time()) + 60}&to=4000000000") == 0)
    assert 5 < billed(hub) < time.time() - began
    assert hub.items("workloads")[0]["gpu_seconds"] < time.time() - began


@pytest.mark.parametrize("from_the_start", [False, True])
def test_remote_write_goes_on_after_a_clock_that_was_ahead(faked_hub, set_clock, receiver, from_the_start):
    far = receiver()
    set_clock("+1d" if from_the_start else "+0")
    faked_hub("--remote-write", far.url)
    eventually(lambda: far.requests)
    # A step back is doubted for 5 s, which is at most 17 writes.
    for offset, writes in (("+1d", 5), ("+0", 25)):
        set_clock(offset)
        wait_for_more(far.requests, writes)


def test_runs_with_the_clock_right_three_days_behind_and_right_bill_only_themselves(faked_hub, set_clock):
    began, hub = time.time(), faked_hub()
    eventually(lambda: billed(hub) > 3)
    end = time.time() - 1
    points = points_before(hub, end)
    for offset in ("-3d", "+0"):
        before = billed(hub)
        hub.stop()
        set_clock(offset)
        hub = faked_hub()
        eventually(lambda: billed(hub) > before + 2)
    assert points and points_before(hub, end) == points
    assert 7 < billed(hub) < time.time() - began
    assert billed(hub, f"from=0&to={int(began) - 1}") == 0
