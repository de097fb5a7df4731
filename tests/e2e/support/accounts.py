"""A hub that has imported given jobs from a stand-in sacct, on a fixed date."""

import time
from datetime import datetime, timezone

from . import slurm
from .base import eventually, faked_clock

TODAY = datetime(2026, 12, 10, 12, tzinfo=timezone.utc).timestamp()
NODES = {"a1": "a100", "a2": "a100", "h1": "h100"}


def at(text):
    return int(datetime.fromisoformat(text).timestamp())


def job(number, start, end, gpus=1, node="h1", user="ana", account="vision", partition="main", **fields):
    return (
        dict(
            JobIDRaw=number,
            JobID=number,
            JobName=f"run-{number}",
            State="COMPLETED",
            Submit=start,
            Start=start,
            End=end,
        )
        | dict(
            NodeList=node, User=user, Account=account, Partition=partition, AllocTRES=f"cpu=1,gres/gpu={gpus}"
        )
        | fields
    )


def wait_for_backfill(hub):
    eventually(lambda: hub.items("sources?kind=backfill")[0]["progress"] == 1, 120)


class Books:
    def __init__(self, folder, start_hub):
        self.folder, self.start_hub, self.hub = folder, start_hub, None
        self.env = faked_clock(FAKETIME=f"{TODAY - time.time():+.0f}") | {"PATH": f"{folder}:/usr/bin:/bin"}
        slurm.install(folder)

    def open(self, jobs, *flags, backfill="110d"):
        """Stops the last hub, and starts one on its store."""
        if self.hub:
            self.hub.stop()
        nodes = [slurm.NODE | {"NodeList": name, "Gres": f"gpu:{kind}:8"} for name, kind in NODES.items()]
        slurm.answer(self.folder, sinfo=nodes, sacct=jobs or [])
        usual = ["--slurm", "--scrape-port", "1", "--data", self.folder / "data"]
        self.hub = self.start_hub(*usual, *["--backfill", backfill] * bool(jobs), *flags, env=self.env)
        if jobs:
            wait_for_backfill(self.hub)
        return self.hub
