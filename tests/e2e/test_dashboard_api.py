"""What the API works out for the dashboard, and the terminal's view of the same."""

import collections
import getpass
import json

import pytest

from support import slurm
from support.base import eventually, gpusight
from support.hub import fetch


@pytest.fixture
def demo(start_hub):
    hub = start_hub("--demo", interval="1h")
    eventually(lambda: hub.items("sources?up=true"))
    return hub


def gpu(index, utilization, mib):
    labels = f'gpu="0",UUID="GPU-{index}",Hostname="g{index}"'
    return f"DCGM_FI_DEV_GPU_UTIL{{{labels}}} {utilization}\nDCGM_FI_DEV_FB_USED{{{labels}}} {mib}\n"


def test_loose_filters_searches_and_values_agree_with_the_whole_list(demo):
    [lost] = demo.items("incidents?kind=xid")
    assert sorted(f["kind"] for f in demo.items(f"findings?incident={lost['id']}")) == ["gpu_missing", "xid"]
    for period in "", "&from=0":
        route = f"workloads?limit=9999&fields=id,name,user,namespace{period}"
        whole = demo.items(route)
        assert demo.items(f"{route}&user.like=+NLP1+") == [job for job in whole if job["user"] == "nlp1"]
        assert demo.items(f"{route}&user=NLP1") == []
        assert demo.items(f"{route}&name.has=SERVE") == [job for job in whole if "serve" in job["name"]]
        counts = {row["value"]: row["count"] for row in demo.items(f"{route}&values=namespace")}
        assert counts == collections.Counter(job["namespace"] for job in whole)
        found = [job["name"] for job in demo.items(f"{route}&search=Fold-")]
        assert sorted(found) == sorted(job["name"] for job in whole if "fold-" in job["name"])
    assert [job["name"] for job in demo.items("workloads?search=re")][:2] == ["rerank", "render-farm"]
    assert [job["id"] for job in demo.items("workloads?from=0&search=41597")] == ["slurm:41597"]
    assert "field of text" in fetch(f"{demo.url}/api/v1/nodes?values=gpus")[2]


def test_devices_are_listed_as_the_cluster_counts_them(demo):
    counts = {row["value"]: row["count"] for row in demo.items("gpus?by=device&values=state")}
    assert counts == {state: demo.get("cluster")["gpus"][state] for state in counts} and len(counts) == 5
    heat = demo.get("heatmap")
    states = ["unknown", "busy", "idle", "unavailable", "free"]
    assert collections.Counter(states[int(digit)] for digit in heat["states"]) == counts
    [slices] = heat["slices"].values()
    listed = [each["state"] for each in demo.items("gpus?gpu_instance_id.min=0")]
    assert [states[state] for state, _, _ in slices] == listed and len(listed) == 4
    [sliced] = demo.items("gpus?by=device&node=demo-a100-02&index=4")
    assert sliced["holders"] == ["inference/rerank", "research/notebook-9"] and len(sliced["workloads"]) == 2


def test_the_terminal_gives_each_nodes_busy_and_idle_gpus(demo):
    lines = gpusight("nodes", "--hub", demo.url).stdout.splitlines()
    [header] = [line for line in lines if line.startswith("NODE ")]

    def shown(name, title):
        [line] = [line for line in lines if line.startswith(name)]
        return line[header.index(title) :][: len(title)].strip()

    for title, field in ("BUSY", "gpus_busy"), ("IDLE", "gpus_idle"):
        node = demo.items(f"nodes?sort=-{field}")[0]
        assert node[field] > 0 and shown(node["name"], title) == str(node[field])
        assert shown("demo-h100-05", title) == "-"


def test_a_finding_keeps_who_answered_it_and_how(demo):
    [found] = demo.items("findings?kind=xid")
    gpusight("silence", found["id"], "--for", "2h", "--hub", demo.url)
    gpusight("repaired", found["id"], "--by", "Ana", "--note", "reseated", "--hub", demo.url)
    first, second = demo.items(f"findings?state=all&id={found['id']}")[0]["answers"]
    assert (first["how"], first["by"], first["until"] - first["at"]) == ("silenced", getpass.getuser(), 7200)
    assert (second["how"], second["by"], second["note"]) == ("repaired", "Ana", "reseated")
    assert "reseated" in gpusight("findings", "--state", "closed", "--csv", "--hub", demo.url).stdout


def test_an_ended_jobs_instances_keep_their_own_means_and_peaks(tmp_path, played, exporter):
    first, second = exporter(gpu(1, 80, 4096)), exporter(gpu(2, 20, 1024))
    nodes = [slurm.NODE | {"NodeList": name, "Gres": "gpu:1"} for name in ("g1", "g2")]
    job = slurm.running(7, NodeList="g[1-2]", NumNodes=2, **{"tres-alloc": "gres/gpu=2"})
    hub = played({"sinfo": nodes, "squeue": [job]}, "--scrape", f"{first.address},{second.address}")
    eventually(lambda: hub.items("workloads?id=slurm:7&gpu_seconds.min=4"))
    slurm.answer(tmp_path, sinfo=nodes)

    hub.wait("workloads?id=slurm:7&state=ended", 1)

    def figures():
        card = json.loads(gpusight("job", "7", "--json", "--hub", hub.url).stdout)
        return [(one["name"], one["mean_utilization"], one["peak_memory_bytes"]) for one in card["instances"]]

    eventually(lambda: figures() == [("g1", 0.8, 4 * 2**30), ("g2", 0.2, 2**30)])


def test_a_stale_quota_is_marked_and_has_no_series_and_an_unread_count_is_not_zero(tmp_path, played):
    job = slurm.running(7, UserName="ana", QOS="normal", **{"tres-alloc": "gres/gpu=2"})
    hub = played({"squeue": [job], "sacctmgr qos": "Name|GrpTRES\nnormal|gres/gpu=16\n", "sacctmgr": ""})
    eventually(lambda: hub.metric("gpusight_quota_used") == [2])
    [user] = hub.items("users")
    assert (user["gpus"], user["idle_gpus"], user["processes"]) == (2, None, None)
    (tmp_path / "squeue.hangs").touch()
    eventually(lambda: hub.items("quotas?stale=true"))
    assert (
        hub.metric("gpusight_quota_used") == [] and "2 (stale)" in gpusight("quotas", "--hub", hub.url).stdout
    )
