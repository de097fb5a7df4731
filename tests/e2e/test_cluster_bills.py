"""Statements, budgets, capacity and history, for one cluster of several."""

import csv
import gzip
import io
import json
import sqlite3
import time
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from urllib.parse import quote

import pytest

from support import slurm
from support.accounts import TODAY, at, job
from support.base import eventually, faked_clock, gpusight, holds

HOUR = 3600
NOVEMBER, DECEMBER = at("2026-11-03T00:00Z"), at("2026-12-02T00:00Z")
PROXY = ["--auth-header", "X-User", "--auth-proxy", "127.0.0.1", "--admins", "boss", "--visibility", "own"]
STORES = Path(__file__).parents[1] / "stores"


def ran(number, hours, start=NOVEMBER, **fields):
    return job(number, start, start + hours * HOUR, node="g1", **fields)


@pytest.fixture
def clusters(site, tmp_path, start_hub):
    """Starts a hub on the Slurms of east and west, each with a node g1, in place of the last one."""
    hubs = []
    env = faked_clock(FAKETIME=f"{TODAY - time.time():+.0f}")
    for name in "east", "west":
        (tmp_path / f"{name}-commands").mkdir()
        slurm.install(folder := tmp_path / f"{name}-commands")
        site.add(name, login=f"export PATH={folder}:/usr/bin:/bin")

    def start(*flags, east={}, west={}):
        if hubs:
            hubs.pop().stop()
        slurm.answer(tmp_path / "east-commands", **east)
        slurm.answer(tmp_path / "west-commands", **west)
        hosts = ["--slurm-host=east=east", "--slurm-host=west=west", "--slurm-interval", "1s", *site.flags]
        usual = ["--scrape-port", "1", "--data", tmp_path / "data", "--timezone", "UTC"]
        hubs.append(start_hub(*hosts, *usual, *flags, env=env))
        return hubs[-1]

    return start


def amounts(hub, route):
    return {item["group"]: Decimal(str(item["amount"])) for item in hub.items(route)}


def wait_for_hours(hub, hours):
    eventually(
        lambda: hub.get("report?month=2026-11")["totals"]["gpu_seconds"] == pytest.approx(hours * HOUR), 60
    )


def test_statements_at_prices_by_cluster_and_qos_add_up_and_are_kept_by_closing(clusters, tmp_path):
    prices = tmp_path / "prices.csv"
    prices.write_text(
        "from,price,cluster,qos\n2026-01-01,1.004,,\n2026-01-01,2.004,west,\n2026-01-01,0.5,west,low\n"
    )
    jobs = dict(sacct=[ran(1, 1, QOS="normal"), ran(2, 4, QOS="low", account="speech")])
    hub = clusters("--prices", prices, "--backfill", "45d", east=jobs, west=jobs)
    wait_for_hours(hub, 10)
    eventually(lambda: hub.get("statements/2026-11")["complete"], 60)

    def check():
        whole = amounts(hub, "statements/2026-11")
        east, west = (amounts(hub, f"statements/2026-11?cluster={name}") for name in ("east", "west"))
        assert whole == {"vision": Decimal("3.01"), "speech": Decimal("6.02")}
        assert whole == {group: east[group] + west[group] for group in whole} and west["speech"] == 2
        costs = {row["key"]: row["cost"] for row in hub.items("report?month=2026-11&by=cluster")}
        assert costs == pytest.approx({"east": 5.02, "west": 4.004})

    check()
    assert hub.send("statements/2026-11/close")[0] == 200
    prices.write_text("from,price\n2026-01-01,100\n")
    eventually(lambda: "the prices were read again" in hub.log)
    check()


def test_a_wide_jobs_card_has_its_clusters_price_once_its_hours_are_summed(clusters, tmp_path):
    (tmp_path / "prices.csv").write_text("from,price,cluster\n2026-01-01,1,\n2026-01-01,2,west\n")
    nodes = [slurm.NODE | {"NodeList": f"g{number}"} for number in (1, 2, 3)]
    wide = job(1, NOVEMBER, NOVEMBER + 4 * HOUR, gpus=3, node="g[1-3]")
    flags = ["--prices", tmp_path / "prices.csv", "--backfill", "45d"]
    hub = clusters(*flags, west=dict(sinfo=nodes, sacct=[wide]))
    wait_for_hours(hub, 12)
    with closing(sqlite3.connect(f"file:{tmp_path}/data/gpusight.db?mode=ro", uri=True)) as store:
        eventually(lambda: store.execute("SELECT count(*) FROM run_sums").fetchall() == [(4,)], 60)
    [row] = hub.items("report?month=2026-11&by=workload")
    assert hub.get(f"workloads/{quote(row['key'], safe='')}")["cost"] == pytest.approx(24)


def test_the_clusters_statements_add_up_to_the_cent_and_are_kept_by_closing(clusters):
    # An hour costs 1.004, so rounding each cluster by itself would lose one of vision's cents.
    flags = ["--price", "1.004", "--backfill", "45d", "--budgets", "*=100", *PROXY]
    east = [ran(1, 1), ran(2, 5, user="zed", account="speech"), ran(3, 10, DECEMBER)]
    west = [ran(1, 1, user="ben"), ran(3, 20, DECEMBER)]
    hub = clusters(*flags, east=dict(sacct=east), west=dict(sacct=west))
    admin, ben = hub.seen_with({"X-User": "boss"}), hub.seen_with({"X-User": "ben"})
    wait_for_hours(admin, 7)
    eventually(lambda: admin.get("statements/2026-11")["complete"], 60)
    expected = {
        "": {"speech": Decimal("5.02"), "vision": Decimal("2.01")},
        "cluster=east": {"speech": Decimal("5.02"), "vision": Decimal("1.01")},
        "cluster=west": {"vision": Decimal("1.00")},
    }
    for is_closed in False, True:
        assert {asked: amounts(admin, f"statements/2026-11?{asked}") for asked in expected} == expected
        holds(admin.get("statements/2026-11?cluster=east"), total=6.03, cluster="east", closed=is_closed)
        assert admin.status("statements/2026-11?cluster=West") == 404 == admin.status("budgets?cluster=north")
        [own] = ben.items("statements/2026-11?cluster=west")
        assert own["amount"] == 1 and sum(own["daily_gpu_hours"]) == 1
        holds(ben.get("statements/2026-11?cluster=east"), total=0, items=[], seen_by="ben")
        assert admin.send("statements/2026-11/close?cluster=east")[0] == 400
        assert admin.send("statements/2026-11/close")[0] == (409 if is_closed else 200)
    assert admin.status("statements/2026-11?cluster=east&cluster=west") == 400
    page = ben.text("/api/v1/statements/2026-11?cluster=east&format=html")
    assert "only what ben may see" in page and "No GPU was held" not in page and "2026-11 in east" in page
    spent = {name: admin.items(f"budgets?cluster={name}")[0]["spent"] for name in ("east", "west")}
    assert spent == pytest.approx({"east": 10.04, "west": 20.08})

    files = [f"/api/v1/statements/2026-11?cluster=west&format={form}" for form in ("json", "csv", "focus")]
    closed = [admin.text(path) for path in files]
    late = dict(sacct=west + [ran(4, 3, user="ben")])
    hub = clusters("--price", "7", "--backfill", "50d", "--budgets", "*=100", west=late)
    wait_for_hours(hub, 10)
    assert [hub.text(path) for path in files] == closed
    adjusted = {name: hub.items(f"statements/2026-12?cluster={name}")[0] for name in ("east", "west")}
    holds(adjusted["east"], adjustment=0, amount=70, previous_amount=1.01)
    holds(adjusted["west"], adjustment=3.01, amount=143.01, previous_amount=1)
    assert hub.get("statements/2026-12")["total"] == 213.01

    def printed(*words):
        return gpusight(*words, "--hub", hub.url, "--cluster", "west").stdout

    assert "2026-11 in west: $1.00." in printed("statement", "--month", "2026-11")
    [row] = csv.DictReader(io.StringIO(printed("statement", "--month", "2026-11", "--csv")))
    holds(row, cluster="west", amount="1.00")
    [charge] = csv.DictReader(io.StringIO(hub.text(files[2])))
    assert hub.get("users/ben/traces")["clusters"] == ["west"]
    holds(charge, BillingAccountId="west", BillingAccountName="west", x_Cluster="west")
    assert json.loads(printed("budgets", "--json"))["items"][0]["spent"] == 143.01

    assert hub.send("users/zed/forget")[0] == 200
    forgotten = hub.text("/api/v1/statements/2026-11?cluster=east")
    assert "zed" not in forgotten and json.loads(forgotten)["total"] == 6.03


def test_a_hub_of_one_cluster_keeps_its_closed_month_once(books, tmp_path):
    jobs = [job(1, NOVEMBER, NOVEMBER + HOUR)]
    hub = books.open(jobs, "--price", "2", "--cluster", "lab", "--timezone", "UTC", backfill="45d")
    assert hub.send("statements/2026-11/close")[0] == 200
    assert hub.get("statements/2026-11?cluster=lab") == hub.get("statements/2026-11") | {"cluster": "lab"}
    with sqlite3.connect(tmp_path / "data/gpusight.db") as store:
        kept = store.execute("SELECT document FROM cluster_statements WHERE cluster = 'lab'").fetchall()
    store.close()
    assert kept == [(None,)]


def test_a_field_that_is_not_named_as_visible_stays_out_of_a_members_statement(books, tmp_path):
    flags = ["--price", "2", "--timezone", "UTC"]
    hub = books.open([job(1, NOVEMBER, NOVEMBER + HOUR)], *flags, backfill="45d")
    assert hub.send("statements/2026-11/close")[0] == 200
    hub.stop()
    places = ["$", "$.items[0]", "$.items[0].users[0]", "$.items[0].users[0].jobs[0]"]
    with sqlite3.connect(tmp_path / "data/gpusight.db") as store:
        for place in places:
            store.execute("UPDATE statements SET document = json_set(document, ?, 'zqnew')", [f"{place}.new"])
    store.close()
    hub = books.open(None, *flags, *PROXY)
    assert hub.seen_with({"X-User": "boss"}).text("/api/v1/statements/2026-11").count("zqnew") == len(places)
    own = hub.seen_with({"X-User": "ana"}).text("/api/v1/statements/2026-11")
    assert "zqnew" not in own and "slurm:1" in own and json.loads(own)["total"] == 2


def test_capacity_and_history_are_of_the_cluster_that_is_asked_for(clusters, tmp_path):
    def running(gpus):
        return slurm.running(1, StartTime=int(TODAY) - 60, **{"tres-alloc": f"gres/gpu={gpus}"})

    hub = clusters(east=dict(squeue=[running(1)]), west=dict(squeue=[running(3)]))
    expected = {"": (16, 4), "cluster=east": (8, 1), "cluster=west": (8, 3), "cluster=north": (0, None)}

    def capacity(asked):
        totals = hub.get(f"capacity?{asked}")["totals"]
        return totals["gpus"], totals["demand_peak_gpus"]

    def allocated(asked):
        items = hub.items(f"history?metric=gpus_allocated&stat=max&{asked}")
        return {item["labels"].get("cluster"): item["points"][-1][1] for item in items}

    eventually(lambda: {asked: capacity(asked) for asked in expected} == expected, 20)
    eventually(lambda: allocated("cluster=east&cluster=west") == {"east": 1, "west": 3})
    assert allocated("") == {None: 4} and allocated("cluster=north") == {}
    assert (
        allocated("node=g1@west&cluster=west") == {None: 3} and allocated("node=g1@west&cluster=east") == {}
    )
    assert hub.items("history?metric=workloads_running&cluster=west")[0]["points"][-1][1] == 1
    assert hub.status("history?metric=quota_used&cluster=east") == 400
    assert hub.status("capacity?cluster=east&cluster=west") == 400
    printed = gpusight("capacity", "--hub", hub.url, "--cluster", "west", "--json").stdout
    assert json.loads(printed)["totals"]["demand_peak_gpus"] == 3

    # A scheduler that is silent stops only its own cluster's record.
    slurm.answer(tmp_path / "west-commands", sinfo=None, squeue=None)
    eventually(lambda: hub.get("capacity?cluster=west")["totals"]["waiting_gpus"] is None, 20)
    slurm.answer(tmp_path / "east-commands", squeue=[running(6)])
    eventually(lambda: capacity("cluster=east") == (8, 6), 20)


def test_what_an_earlier_release_kept_for_the_whole_hub_is_not_passed_off_as_a_clusters(start_hub, tmp_path):
    (tmp_path / "data").mkdir()
    (path := tmp_path / "data/gpusight.db").write_bytes(gzip.decompress((STORES / "3.db.gz").read_bytes()))
    with sqlite3.connect(path) as store:
        store.execute("DELETE FROM demand")
        figures = [NOVEMBER // HOUR, "*", 5, NOVEMBER, NOVEMBER + HOUR, HOUR, 5, *[5 * HOUR] * 3, 0, 0, 0]
        store.execute(f"INSERT INTO demand VALUES ({', '.join('?' * len(figures))})", figures)
    store.close()
    (tmp_path / "none.txt").write_text("# no targets\n")
    hub = start_hub("--scrape-file", tmp_path / "none.txt", "--data", tmp_path / "data", "--cluster", "lab")
    period = f"from={NOVEMBER}&to={NOVEMBER + HOUR}"
    assert hub.get(f"capacity?{period}")["totals"]["demand_peak_gpus"] == 5
    own = hub.get(f"capacity?{period}&cluster=lab")["totals"]
    assert own["demand_peak_gpus"] is None
    assert any(verdict.startswith("Can't tell this cluster's demand before") for verdict in own["verdicts"])
    done = gpusight("statement", "--month", "2026-11", "--cluster", "lab", "--hub", hub.url)
    assert done.returncode != 0 and "closed by an earlier release" in done.stderr and not done.stdout


def test_the_clusters_statements_add_up_with_credits_in_them(clusters):
    east, west = [ran(1, 1), ran(2, 5, account="speech")], [ran(1, 1)]
    hub = clusters("--price", "1.004", "--backfill", "45d", east=dict(sacct=east), west=dict(sacct=west))
    wait_for_hours(hub, 7)
    eventually(lambda: hub.get("statements/2026-11")["complete"], 60)
    for order in [
        {"workload": "slurm:west/1"},
        {"group": "speech", "amount": 2, "to_group": "vision"},
        {"group": "speech", "amount": 0.5, "cluster": "west"},
    ]:
        status, reply = hub.send("credits", order | {"note": "why", "month": "2026-11"})
        assert status == 200, reply

    def check():
        whole = amounts(hub, "statements/2026-11")
        east, west = (amounts(hub, f"statements/2026-11?cluster={name}") for name in ("east", "west"))
        assert whole == {"vision": Decimal("3.01"), "speech": Decimal("2.52")}
        assert whole == {group: east[group] + west[group] for group in whole}
        assert west == {"vision": 0, "speech": Decimal("-0.5")}

    check()
    assert hub.send("statements/2026-11/close")[0] == 200
    check()
