"""A member's pages and totals are right where nearly all of the past is other people's."""

import gzip
import json
import random
import sqlite3
import time

import pytest

from support.base import ROOT
from support.hub import Hub

JOBS = 6000
START = int(time.time()) - 3 * 86400
PROXY = ["--auth-header", "X-User", "--auth-groups-header", "X-Groups", "--auth-proxy", "127.0.0.1"]
OWNERS = [("ana", "vision"), ("ana", "speech"), ("ben", "vision"), (None, "vision"), ("vision", "ana")]


def waste_of(job):
    details = {"severity": "warning", "summary": "It is idle", "action": "End it.", "subject": job["id"]}
    details |= {"id": f"f{job['n']}", "since": job["at"], "closed_at": job["at"] + 5, "group": job["group"]}
    return details | {
        "workload": job["id"],
        "workloads": [job["id"]],
        "users": [job["user"]] * bool(job["user"]),
    }


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    """The rows are put into a store of a released format, whose tables stay as they are."""
    folder, dice = tmp_path_factory.mktemp("past"), random.Random(1)
    (folder / "none.txt").touch()
    (folder / "gpusight.db").write_bytes(gzip.decompress((ROOT / "tests/stores/3.db.gz").read_bytes()))
    jobs = []
    for n in range(1000, 1000 + JOBS):
        user, group = dice.choice(OWNERS) if dice.random() < 0.05 else ("zed", "lab")
        name = dice.choice(["sweep", "big-sweep", "bert"])
        jobs.append(dict(n=n, id=f"slurm:{n}", name=name, user=user, group=group, at=START + 10 * n))
    with sqlite3.connect(folder / "gpusight.db") as store:
        details = json.dumps({"scheduler": "slurm", "state": "succeeded", "nodes": ["g1"]})
        store.executemany(
            "INSERT INTO runs VALUES (:n, :id, :at, NULL, :name, :user, :group, :at, :at + 5, :more, NULL)",
            [job | {"more": details} for job in jobs],
        )
        store.executemany(
            "INSERT INTO findings VALUES ('f' || :n, 'idle', NULL, :at, :at + 5, :details, NULL, :id)",
            [job | {"details": json.dumps(waste_of(job))} for job in jobs],
        )
    store.close()
    hub = Hub(folder, "--scrape-file", folder / "none.txt", "--data", folder, *PROXY)
    yield hub, jobs[::-1]
    hub.stop()


@pytest.mark.parametrize("user, group", [("ana", "vision"), ("ana", ""), ("cy", "vision"), ("cy", "")])
def test_a_members_pages_are_full_and_their_totals_are_their_own(past, user, group):
    hub, jobs = past
    member = hub.seen_with({"X-User": user, "X-Groups": group})
    theirs = [job for job in jobs if job["user"] == user or job["group"] == group]

    def check(query, field, expected):
        for offset in 0, 30:
            page = member.get(f"{query}&from={START}&limit=20&offset={offset}")
            assert page["total"] == len(expected), query
            assert [item[field] for item in page["items"]] == [
                job["id"] for job in expected[offset:][:20]
            ], query

    def having(key, *values):
        return [job for value in values for job in theirs if job[key] == value]

    check("workloads?sort=-ended_at", "id", theirs)
    check("workloads?sort=ended_at", "id", theirs[::-1])
    check("workloads?user=ben", "id", having("user", "ben"))
    check("workloads?user=zed", "id", [])
    check("workloads?group=speech", "id", having("group", "speech"))
    check("workloads?name=bert", "id", having("name", "bert"))
    check("workloads?search=sweep", "id", having("name", "sweep", "big-sweep"))
    check("workloads?search=1003", "id", having("n", 1003))
    check("findings?kind=idle", "workload", theirs)
    check("events?kind=job_ended", "workload", theirs)
    check("events?kind=job_ended&node=g1", "workload", theirs)
    check("events?kind=finding_opened", "workload", theirs)
