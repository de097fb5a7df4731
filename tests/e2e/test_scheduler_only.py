"""What people are told by a new hub that has only a scheduler's word."""

import re
import time

from support import slurm
from support.base import eventually, gpusight, holds
from support.slurm import NODE, running

ONE_GPU = {"tres-alloc": "gres/gpu=1"}


def printed(hub, *arguments):
    return gpusight(*arguments, "--hub", hub.url).stdout


def test_the_tables_say_what_is_closed_and_what_is_not_read(played):
    hub = played({"sinfo": [NODE, NODE | dict(NodeList="g2", StateLong="reserved")]})
    assert {node["name"]: node["closed"] for node in hub.items("nodes")} == {"g1": False, "g2": True}
    assert printed(hub, "nodes").endswith("The scheduler keeps g2 closed to ordinary jobs (idle+reserved)\n")
    assert "only a scheduler reports" in printed(hub, "gpus")
    assert re.search("INDEXES +FREE MEMORY +FREE", printed(hub, "free"))


def test_capacity_says_that_its_record_is_short_and_that_jobs_are_hidden(played, tmp_path):
    now = int(time.time())
    waiting = dict(JobID=2, JobArrayID=2, State="PENDING", Reason="Resources", SubmitTime=now, NumNodes=1)
    hub = played({"squeue": [waiting | ONE_GPU]})
    hub.wait_until_stored(now + 2)
    queue = [waiting | ONE_GPU, running(1, SubmitTime=now, **ONE_GPU)]
    slurm.answer(tmp_path, squeue=queue)

    def words():
        return " ".join(hub.get("capacity")["totals"]["verdicts"])

    eventually(lambda: "Jobs waited for" in words() and "In a replay" in words())
    holds(hub.get("capacity")["totals"], needed_gpus=1, in_service_gpus=8)
    said = words()
    assert re.search(
        r"covers only \d+ s of the period asked for, which is too short to size a cluster by", said
    )
    assert "Can't tell whether the 8 in service now are enough." in said and "is within" not in said
    assert "utilization is not read" in said and "% of that" not in said and "hidden" not in said

    slurm.answer(tmp_path, sinfo=[NODE | dict(GresUsed="gpu:h100:3(IDX:0-2)")], squeue=queue)
    eventually(lambda: "hidden from the hub are not replayed, and their waits are not in" in words())
