"""Prices, statements, closing, groups and budgets, as an admin meets them."""

import csv
import io
import json
import re
import signal
import sqlite3
import threading
import time
from decimal import Decimal

import pytest

from support import slurm
from support.accounts import at, job
from support.base import eventually, faked_clock, gpusight, holds
from support.exporter import series

HOUR = 3600
NOVEMBER = at("2026-11-03T00:00Z")
JOBS = [
    job(1, at("2026-10-31T22:00Z"), at("2026-11-01T02:00Z"), 2),
    job(2, NOVEMBER, NOVEMBER + 10 * HOUR, user="ben", account="=speech", JobName="<script>\x1b[2J"),
    job(3, NOVEMBER, NOVEMBER + HOUR, node="a1"),
]
UTC = ["--timezone", "UTC"]


def amounts(hub, month):
    return {item["group"]: item["amount"] for item in hub.items(f"statements/{month}")}


def test_a_month_is_printed_in_every_form_closed_once_and_keeps_its_prices(books):
    hub = books.open(JOBS, "--price", "H100=€2", *UTC)

    def printed(*flags):
        return gpusight("statement", "--month", "2026-11", "--hub", hub.url, *flags).stdout

    text = printed()
    assert "2026-11: €28.00. 250% more than 2026-10, at €8.00." in text
    assert (
        "1.0 GPU-hours have no price" in text
        and re.search(r"run-3 \(slurm:3\) +1.0 +- +no price", text)
        and "\x1b" not in text
    )
    rows = list(csv.DictReader(io.StringIO(printed("--csv"))))
    assert [row["group"] for row in rows] == ["'=speech", "vision"]
    holds(
        rows[1],
        to="2026-12-01T00:00:00+00:00",
        gpu_hours="5.000000",
        unpriced_gpu_hours="1.000000",
        amount="8.00",
        currency="EUR",
    )
    assert len(printed("--csv", "--by", "job").splitlines()) == 4
    page = printed("--html")
    assert (
        "&lt;script&gt;" in page
        and "<svg" in page
        and not re.search(r"<script|href|src=|https?:|url\(", page)
    )
    assert (
        "speech" not in printed("--html", "--group", "vision")
        and json.loads(printed("--json", "--group", "vision"))["total"] == 8
    )

    done = gpusight("close", "last", "--hub", hub.url)
    assert "2026-11 is closed, at €28.00" in done.stdout and "no price" in done.stderr
    for month, cause in ("2026-11", "closed already"), ("2026-12", "has not ended"):
        done = gpusight("close", month, "--hub", hub.url)
        assert done.returncode == 1 and cause in done.stderr
    closed = printed("--json")
    hub = books.open(
        JOBS + [job(4, NOVEMBER, NOVEMBER + 3 * HOUR)], "--price", "H100=€50", "--groups", "new=ana", *UTC
    )
    assert printed("--json") == closed and hub.get("workloads/2")["cost"] == 20
    [late] = hub.items("statements/2026-12")
    holds(late, group="new", amount=6, adjustment=6, gpu_hours=0, adjustment_gpu_hours=3)


def test_focus_has_every_mandatory_column_and_marks_a_correction(books):
    mandatory = """BilledCost BillingAccountId BillingAccountName BillingCurrency BillingPeriodEnd
    BillingPeriodStart ChargeCategory ChargeDescription ChargePeriodEnd ChargePeriodStart ContractedCost
    EffectiveCost InvoiceIssuerName ListCost PricingQuantity PricingUnit ProviderName PublisherName
    ServiceCategory ServiceName""".split()
    flags = ["--price", "1.111", "--timezone", "Asia/Kolkata"]
    books.open(JOBS[1:], *flags).send("statements/2026-10/close")
    hub = books.open(JOBS + [job(4, at("2026-10-05T00:00Z"), at("2026-10-05T01:00Z"))], *flags)
    rows = list(csv.DictReader(io.StringIO(hub.text("/api/v1/statements/2026-11?format=focus"))))
    assert len(rows) == 4 and all(row[name] for row in rows for name in mandatory)
    assert sum(Decimal(row["BilledCost"]) for row in rows) == Decimal(
        str(hub.get("statements/2026-11")["total"])
    )
    [late] = [row for row in rows if row["ChargeClass"]]
    holds(
        late,
        ChargeClass="Correction",
        ResourceId="slurm:4",
        BilledCost="1.11",
        BillingPeriodStart="2026-10-31T18:30:00Z",
        ChargePeriodEnd="2026-10-31T18:30:00Z",
    )
    assert json.loads(late["Tags"]) == {"gpusight/group": "vision", "gpusight/user": "ana"}


@pytest.mark.replays
def test_a_kill_while_closing_leaves_the_month_closed_or_open(books, tmp_path):
    many = [job(number, NOVEMBER + 60 * number, NOVEMBER + 60 * number + HOUR) for number in range(1, 3001)]
    hub = books.open(many, "--price", "1", *UTC, backfill="40d")
    for delay in (0.002, 0.01, 0.02, 0.04, 0.08, 0.2, 2, 20):
        killer = threading.Timer(delay, hub.stop, [signal.SIGKILL])
        killer.start()
        try:
            hub.send("statements/2026-11/close")
        except OSError:
            pass
        killer.cancel()
        killer.join()
        hub = books.open(None, "--price", "1", *UTC)
        statement = hub.get("statements/2026-11")
        assert statement["total"] == 3000 and hub.items("statements/2026-12") == []
        with sqlite3.connect(tmp_path / "data/gpusight.db") as store:
            assert store.execute("SELECT count(*) FROM billed").fetchone()[0] == 3000 * statement["closed"]
        store.close()
        if statement["closed"]:
            return
    pytest.fail("it was never closed")


def test_regrouping_moves_the_open_months_alone_and_can_be_undone(books):
    flags = ["--price", "1", "--timezone", "Asia/Kolkata"]
    across = [job(1, at("2026-10-31T17:00Z"), at("2026-10-31T21:00Z"))]
    books.open(across, *flags).send("statements/2026-10/close")
    hub = books.open(across, *flags, "--groups", "new=ana")
    assert amounts(hub, "2026-11") == {"vision": 2.5}
    assert "Moved 2.5 GPU-hours, of 1 " in gpusight("regroup", "--hub", hub.url).stdout
    assert amounts(hub, "2026-11") == {"new": 2.5}
    assert [(row["key"], row["cost"]) for row in hub.items("report?by=group&month=2026-10")] == [
        ("vision", 1.5)
    ]
    hub = books.open(across, *flags)
    assert amounts(hub, "2026-11") == {"new": 2.5}
    hub.send("groups/apply")
    assert amounts(hub, "2026-11") == {"vision": 2.5}


def test_a_running_job_of_a_user_with_no_group_leaves_its_past_behind(played, tmp_path):
    (tmp_path / "hub.yml").write_text("price: 1\n")
    hub = played(
        {"squeue": [slurm.running(1, UserName="ana", **{"tres-alloc": "gres/gpu=1"})]},
        "--config",
        tmp_path / "hub.yml",
    )
    before = eventually(lambda: hub.items("report?by=group"))[0]
    (tmp_path / "hub.yml").write_text("groups: {vision: ana}\n")
    hub.process.send_signal(signal.SIGHUP)
    rows = {row["key"]: row for row in hub.wait("report?by=group", 2)}
    assert rows["(no group)"]["gpu_seconds"] >= before["gpu_seconds"] and "vision" in rows


def test_forgetting_takes_a_name_out_of_a_closed_month_and_keeps_its_figures(books, tmp_path):
    hub = books.open(
        [job(1, NOVEMBER, NOVEMBER + HOUR, user="zebedee", account="zebedee")], "--price", "1", backfill="40d"
    )
    hub.send("statements/2026-11/close")
    alias = hub.send("users/zebedee/forget")[1]["alias"]
    assert amounts(hub, "2026-11") == {alias: 1} and amounts(hub, "2026-12") == {}
    hub.stop()
    assert b"zebedee" not in (tmp_path / "data/gpusight.db").read_bytes()


def test_the_price_file_is_read_again_and_a_mistake_keeps_the_last_good_one(books, tmp_path):
    path = tmp_path / "prices.csv"
    path.write_text("from,price\n2026-01-01,1\n")
    hub = books.open(JOBS, "--prices", path, *UTC)
    hub.send("statements/2026-10/close")
    path.write_text("Tarifs\r\nFROM;PRICE\r\n2026-01-01;2,00\r\n2026-11-02;3,00\r\n", encoding="utf-16")
    eventually(lambda: hub.get("statements/2026-11")["total"] == 41)
    assert hub.get("workloads/1")["cost"] == 4 * 1 + 4 * 2
    path.write_text("from,price\n\n03/04/2026,9\n")
    assert (
        "line 3: '03/04/2026' is ambiguous"
        in eventually(lambda: hub.items("findings?kind=monitor"))[0]["summary"]
    )
    assert hub.get("statements/2026-11")["total"] == 41 and hub.get("cluster")["prices_error"]
    done = gpusight("check", "--demo", "--prices", path)
    assert done.returncode == 2 and "prices.csv: line 3" in done.stderr
    path.write_text("from,price\n2026-01-01,1\n")
    hub.wait("findings?kind=monitor", 0)


def test_a_forecast_past_its_budget_is_told_once_and_electricity_is_priced(exporter, start_hub, tmp_path):
    text = "".join(
        series(gpu, labels={"pod": "p", "namespace": group}, GPU_UTIL=50, POWER_USAGE=360)
        for gpu, group in enumerate(["big", "small"])
    )
    flags = [
        "--scrape",
        exporter(text).address,
        "--price",
        "36",
        "--budgets",
        "big=1000000,*=100,spare=5",
        "--threshold",
        "over_budget.after=1s",
        "--energy-price",
        "0,20",
        "--carbon-intensity",
        "500",
        "--data",
        tmp_path / "data",
        *UTC,
    ]
    env = faked_clock(FAKETIME=f"{at('2026-11-21T00:00Z') - time.time():+.0f}")
    hub = start_hub(*flags, env=env)
    [found] = hub.wait("findings", 1)
    holds(found, kind="over_budget", group="small", severity="warning", node=None)
    rows = {row["group"]: row for row in hub.items("budgets")}
    assert (
        rows["small"]["forecast"] == pytest.approx(36 * 24 * 10, rel=0.05) and 0 < rows["small"]["spent"] < 1
    )
    holds(rows["spare"], budget=5, spent=0, forecast=0)
    assert re.search(r"small +\$100.00", gpusight("budgets", "--hub", hub.url).stdout)
    used = hub.get("report")["electricity"]
    holds(used, cost=used["energy_joules"] / 3.6e6 * 0.2, co2_kilograms=used["energy_joules"] / 3.6e6 * 0.5)
    assert re.search(
        "kg of CO2. That covers the GPUs alone",
        gpusight("report", "--from", "2026-11-01", "--hub", hub.url).stdout,
    )
    hub.stop()
    hub = start_hub(*flags, env=env)
    hub.wait_for_readings(5)  # longer than over_budget.after
    assert [(one["id"], one["state"]) for one in hub.items("findings?state=all")] == [(found["id"], "open")]


@pytest.mark.replays
def test_a_reports_page_names_the_largest_waste_and_what_to_do():
    page = gpusight("report", "--demo", "--html", "--since", "3d").stdout
    assert re.search(r"The largest waste</h2>\s*<ol>\s*<li><b>.*<br>.*release them", page)
    assert "the period before" in page and "Simulated" in page and "the GPUs alone" in page


@pytest.mark.parametrize(
    "words,message",
    [
        (["statement", "--demo", "--csv", "--html"], "cannot both"),
        (["statement", "--month", "13"], "not a month"),
        pytest.param(
            ["statement", "--demo", "--by", "team"], "a group, a user or a job", marks=pytest.mark.replays
        ),
        (["check", "--demo", "--timezone", "Europe/Pari"], "such as Europe/Paris"),
        (["check", "--demo", "--budgets", "vision=5,000"], "not a budget"),
    ],
)
def test_a_mistake_gets_its_fix(words, message):
    done = gpusight(*words)
    assert done.returncode == 2 and message in done.stderr
