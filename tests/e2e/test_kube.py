"""A real API server, read as the chart's own service account."""

import json
from pathlib import Path

import pytest

from support.amd import exported, mi300x
from support.base import MIB, eventually, gpusight, holds, let_time_pass
from support.exporter import answer, series
from support.kube import CHART, Kube, container, template
from support.sshd import write_script

GPU = "nvidia.com/gpu"


@pytest.fixture
def kube(tmp_path, cleanup):
    made = Kube(tmp_path)
    cleanup(made.lab, "down")
    made.run("helm", "install", "gpusight", CHART, "--set", "agent.enabled=true")
    (tmp_path / "token").write_text(made.run("kubectl", "create", "token", "gpusight"))
    made.write_config(tokenFile="token")
    return made


def workload(hub, name, seconds=30, **expected):
    return eventually(
        lambda: holds(found := hub.get(f"workloads/k8s:default:{name}"), **expected) and found, seconds
    )


def test_the_chart_lints_and_nodes_count_physical_gpus(kube, start_hub):
    kube.run(
        "helm",
        "lint",
        "--strict",
        CHART,
        "--set",
        "agent.enabled=true,serviceMonitor.enabled=true,prometheusRule.enabled=true",
    )
    kube.node("ali", {"aliyun.com/gpu-mem": "32", "aliyun.com/gpu-count": "2"})
    kube.node("cpu", {"cpu": "4"})
    kube.node("dra", {"cpu": "4"})
    kube.node("mig", {"nvidia.com/mig-3g.20gb": "4"}, gpu_count="2")
    kube.node("off", {GPU: "2"}, ready="Unknown")
    kube.node("sick", {GPU: "8"}, {GPU: "7"})
    kube.node("sliced", {GPU: "8"}, gpu_count="2", gpu_replicas="4", gpu_memory="16000")
    kube.pod(
        "a",
        "ali",
        {"aliyun.com/gpu-mem": "4"},
        annotations={"scheduler.framework.gpushare.allocation": '{"0":{"1":4}}'},
    )
    kube.pod("m", "mig", {"nvidia.com/mig-3g.20gb": "1"})
    kube.pod("done", "sick", {GPU: "4"}, "Succeeded")
    kube.pod(
        "init",
        "sick",
        {GPU: "1"},
        "Pending",
        {
            "initContainers": [
                container({GPU: "1"}, "side", restartPolicy="Always"),
                container({GPU: "2"}, "first"),
            ]
        },
    )
    for n in range(3):
        kube.pod(f"s{n}", "sliced", {GPU: "1"})
    devices = [{"name": f"gpu-{n}"} for n in range(4)]
    kube.create(
        "resource.k8s.io/v1",
        "ResourceSlice",
        "s",
        dict(
            driver="gpu.nvidia.com",
            nodeName="dra",
            pool=dict(name="p", generation=1, resourceSliceCount=1),
            devices=devices,
        ),
        namespace=None,
    )
    given = {
        "allocation": {
            "devices": {"results": [dict(request="r", driver="gpu.nvidia.com", pool="p", device="gpu-2")]}
        }
    }
    kube.create(
        "resource.k8s.io/v1",
        "ResourceClaim",
        "c",
        {"devices": {"requests": [dict(name="r", exactly={"deviceClassName": "gpu.nvidia.com"})]}},
        given,
    )
    kube.pod("d", "dra", {}, spec={"resourceClaims": [dict(name="r", resourceClaimName="c")]})
    hub = start_hub("--kubeconfig", kube.config)
    nodes = {node["name"]: node for node in hub.wait("nodes", 6)}
    holds(
        nodes["ali"],
        gpus=2,
        gpus_allocated=1,
        gpu_mode="shared",
        memory_total_bytes=32768 * MIB,
        memory_allocated_bytes=4096 * MIB,
        role="worker",
        address="127.0.0.9",
    )
    holds(nodes["dra"], gpus=4, gpus_allocated=1)
    holds(nodes["mig"], gpus=2, gpus_allocated=1, gpu_mode="mig", healthy=True)
    holds(nodes["off"], status="down", healthy=False)
    holds(nodes["sick"], gpus=8, gpus_allocated=3, healthy=False, gpu_mode="exclusive")
    holds(
        nodes["sliced"],
        gpus=2,
        gpus_allocated=1,
        gpu_mode="shared",
        memory_total_bytes=32000 * MIB,
        healthy=True,
    )
    assert "not installed" in hub.items("sources")[1]["error"] and all(
        source["up"] for source in hub.items("sources")
    )


def test_pods_roll_up_to_jobs_and_quotas_are_exact(kube, start_hub, exporter):
    for api, kind in [
        ("kubeflow.org/v1", "PyTorchJob"),
        ("kubeflow.org/v2beta1", "MPIJob"),
        ("scheduling.x-k8s.io/v1alpha1", "ElasticQuota"),
        ("scheduling.sigs.k8s.io/v1beta1", "ElasticQuotaTree"),
    ]:
        kube.define(api, kind)
    kube.define("kueue.x-k8s.io/v1beta1", "ClusterQueue", "Cluster")
    kube.node("n1", {GPU: "4"})
    torch = kube.create(
        "kubeflow.org/v1",
        "PyTorchJob",
        "bert",
        {
            "pytorchReplicaSpecs": {
                "Master": {"template": template({GPU: 1})},
                "Worker": {"replicas": 2, "template": template({GPU: 1})},
            }
        },
        annotations={"arena.kubeflow.org/username": "system:serviceaccount:x:ana"},
    )
    kube.pod("bert-0", "n1", {GPU: "1", "cpu": "100m"}, owner=torch, labels={"team": "nlp"})
    kube.pod(
        "bert-1",
        None,
        {GPU: "1"},
        "Pending",
        status={"conditions": [dict(type="PodScheduled", status="False", reason="Unschedulable")]},
        owner=torch,
    )
    kube.create(
        "kubeflow.org/v2beta1",
        "MPIJob",
        "later",
        {"mpiReplicaSpecs": {"Worker": {"replicas": 4, "template": template({GPU: 8})}}},
    )
    serving = dict(replicas=1, selector={"matchLabels": {"a": "b"}}, template=template({GPU: "1"}))
    kube.pod(
        "web-x",
        "n1",
        {GPU: "1", "cpu": "200m"},
        owner=kube.create(
            "apps/v1",
            "ReplicaSet",
            "web-1",
            serving,
            owner=kube.create("apps/v1", "Deployment", "web", serving),
        ),
    )
    kube.pod(
        "odd-0",
        "n1",
        {GPU: "1"},
        "Failed",
        owner=dict(apiVersion="x/v1", kind="Workflow", metadata=dict(name="odd", uid="1")),
    )
    scraped = exporter(
        series(3, "exporter-pod", {"pod": "bert-0", "namespace": "default"}, GPU_UTIL=80)
        + "".join(series(n, "exporter-pod", GPU_UTIL=0) for n in range(3))
    )
    port = {"containers": [container({}, ports=[{"containerPort": int(scraped.address.split(":")[1])}])]}
    kube.pod(
        "exporter", "n1", {}, spec=port, status={"podIP": "127.0.0.1"}, labels={"app": "nvidia-dcgm-exporter"}
    )
    kube.create(
        "v1",
        "ResourceQuota",
        "rq",
        {"hard": {f"requests.{GPU}": "8", "memory": "1Gi", "pods": "9"}},
        {"used": {f"requests.{GPU}": "2"}},
    )
    kube.create(
        "scheduling.x-k8s.io/v1alpha1",
        "ElasticQuota",
        "eq",
        dict(min={"cpu": "500m"}, max={"cpu": "1e3"}),
        {"used": {"cpu": "1500m"}},
    )
    kube.create(
        "scheduling.sigs.k8s.io/v1beta1",
        "ElasticQuotaTree",
        "t",
        {
            "root": dict(
                name="root",
                max={GPU: 16},
                children=[dict(name="leaf", min={"cpu": 1}, namespaces=["default"])],
            )
        },
    )
    flavors = [dict(name="h100", resources=[dict(name=GPU, nominalQuota=8, borrowingLimit=4)])]
    kube.create(
        "kueue.x-k8s.io/v1beta1",
        "ClusterQueue",
        "cq",
        dict(cohort="all", resourceGroups=[{"flavors": flavors}]),
        {"flavorsUsage": [dict(name="h100", resources=[dict(name=GPU, total="3")])]},
        namespace=None,
    )
    hub = start_hub("--kubeconfig", kube.config, "--group-label", "team")
    bert = workload(
        hub,
        "PyTorchJob:bert",
        state="running",
        user="ana",
        group="nlp",
        gpus_requested=3,
        gpus_allocated=1,
        utilization=0.8,
        reason="Unschedulable",
        nodes=["n1"],
    )
    assert [(pod["name"], pod["gpus"]) for pod in bert["instances"]] == [
        ("bert-0", ["GPU-exporter-pod-3"]),
        ("bert-1", []),
    ]
    workload(hub, "MPIJob:later", state="pending", gpus_requested=32, gpus_allocated=0)
    workload(hub, "Deployment:web", state="running", gpus_allocated=1)
    workload(hub, "Workflow:odd", state="failed")
    assert len(hub.items("workloads")) == 4 and {gpu["node"] for gpu in hub.items("gpus")} == {"n1"}
    assert [
        tuple(quota[key] for key in ("name", "resource", "min", "max", "used"))
        for quota in hub.items("quotas")
    ] == [
        ("cq", GPU, 8, 12, 3),
        ("eq", "cpu", 0.5, 1000, 1.5),
        ("leaf", "cpu", 1, None, 0.3),
        ("root", GPU, 0, 16, 2),
        ("rq", "memory", None, 2**30, None),
        ("rq", GPU, None, 8, 2),
    ]
    assert (
        hub.metric("gpusight_quota_used", name="cq") == [3]
        and "ClusterQueue" in gpusight("quotas", "--hub", hub.url).stdout
    )
    assert "PyTorchJob" in gpusight("jobs", "--kubeconfig", kube.config).stdout


def test_changes_show_at_once_and_a_restart_loses_and_doubles_nothing(kube, start_hub, tmp_path):
    credential = {
        "status": {
            "token": (tmp_path / "token").read_text().strip(),
            "expirationTimestamp": "2020-01-01T00:00:00Z",
        }
    }
    write_script(tmp_path / "plugin", f"echo $MARK >> {tmp_path}/runs; echo '{json.dumps(credential)}'")
    kube.node("n1", {GPU: "4"})
    hub = start_hub(
        "--kubeconfig", kube.write_config(exec=dict(command="./plugin", env=[dict(name="MARK", value="x")]))
    )
    hub.wait("nodes", 1)
    for name in ("stays", "goes"):
        kube.pod(name, "n1", {GPU: "1"})
        started_at = workload(hub, f"Pod:{name}", 2, state="running")["started_at"]
    kube.lab("restart")
    kube.delete_pod("goes")
    kube.pod("goes", "n1", {GPU: "2"})
    workload(hub, "Pod:goes", gpus_allocated=2)
    workload(hub, f"Pod:goes@{started_at}", state="ended")
    eventually(lambda: holds(hub.get("cluster")["workloads"], running=2, ended=1))
    assert hub.get("cluster")["gpus"]["allocated"] == 3 and (tmp_path / "runs").read_text().count("x") > 1
    kube.run(
        "kubectl",
        "patch",
        "clusterrole",
        "gpusight-default",
        "--type=json",
        "-p",
        '[{"op": "remove", "path": "/rules/1"}]',
    )
    again = start_hub("--kubeconfig", kube.config)
    assert (
        "grant list and watch" in again.source_error("cronjobs.batch") and len(again.items("workloads")) == 2
    )


def test_a_default_group_leaves_a_pod_in_its_namespace(kube, start_hub):
    kube.node("n1", {GPU: "4"})
    for user in "ana", "ben":
        kube.pod(user, "n1", {GPU: "1"}, labels={"owner": user})
    groups = ["--groups", "vision=ana", "--default-groups", "speech=ben"]
    hub = start_hub("--kubeconfig", kube.config, "--user-label", "owner", *groups)
    hub.wait("workloads", 2)
    workload(hub, "Pod:ana", user="ana", group="vision")
    workload(hub, "Pod:ben", user="ben", group="default")


def test_an_object_nested_too_deeply_is_refused_alone(kube, start_hub):
    kube.define("kubeflow.org/v1", "PyTorchJob")
    spec = {"pytorchReplicaSpecs": {"Worker": {"replicas": 1, "template": template({GPU: "1"})}}}
    kube.create("kubeflow.org/v1", "PyTorchJob", "flat", spec)
    kube.create("kubeflow.org/v1", "PyTorchJob", "deep", spec | {"x": json.loads("[" * 70 + "]" * 70)})
    hub = start_hub("--kubeconfig", kube.config)
    workload(hub, "PyTorchJob:flat", state="pending")
    (note,) = hub.items("sources?q=limit+of+64")
    assert note["error"].startswith("deep is not read") and len(hub.items("workloads")) == 1
    kube.send("PATCH", "/apis/kubeflow.org/v1/namespaces/default/pytorchjobs/deep", {"spec": {"x": None}})
    workload(hub, "PyTorchJob:deep", state="pending", gpus_requested=1)
    assert hub.items("sources?q=limit+of+64") == []


def test_from_outside_exporters_are_read_through_the_proxy_and_errors_are_retried(
    receiver, start_hub, tmp_path
):
    pod = dict(
        metadata=dict(uid="1", name="e", namespace="ops", labels={"app": "nvidia-dcgm-exporter"}),
        spec={"nodeName": "n1"},
        status=dict(phase="Running", podIP="192.0.2.1"),
    )

    def answer(request):
        tries = sum(earlier.path == request.path for earlier in server.requests)
        if request.path == "/api/v1/namespaces/ops/pods/e:9400/proxy/metrics":
            return 200 if request.headers["Authorization"] == "Bearer t" else 401, series(GPU_UTIL=5)
        if "watch=true" in request.path:
            let_time_pass(0.3, "a watch lasts a while before it fails")
            return 200, json.dumps({"type": "ERROR", "object": {"code": 410}}) + "\n"
        if "/pods?" in request.path and "continue" not in request.path:
            return 200 if tries else 429, json.dumps({"items": [], "metadata": {"continue": "next"}})
        return 200, json.dumps(
            {"items": [pod] * ("/pods?" in request.path and tries < 6), "metadata": {"resourceVersion": "1"}}
        )

    server = receiver(answer)
    (tmp_path / "k").write_text(
        "current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"
        f"clusters: [{{name: k, cluster: {{server: '{server.url}'}}}}]\n"
        "users: [{name: u, user: {token: t}}]"
    )
    hub = start_hub("--kube", env={"KUBECONFIG": f"/nowhere:{tmp_path}/k"})
    assert hub.wait("gpus", 1)[0]["node"] == "n1"
    hub.wait("gpus", 0)


@pytest.mark.long
def test_fifty_thousand_pods_fit_in_a_hundred_mib(receiver, start_hub, tmp_path):
    def answer(request):
        start = int(request.path.split("continue=")[1]) if "continue=" in request.path else 0
        # Only the pods are measured. With a list of nodes, their 2,048 nodes would be in the picture too.
        if "/nodes?" in request.path:
            return 403, "{}"
        if "watch=true" in request.path:
            return let_time_pass(5, "a quiet watch stays open") or (200, "")
        pods = [
            dict(
                metadata=dict(
                    uid=f"{n:036}",
                    name=f"worker-{n}",
                    namespace="ml",
                    managedFields=["x" * 3000],
                    creationTimestamp="2026-01-01T00:00:00Z",
                ),
                spec=template({"cpu": 1} | ({GPU: 1} if n < 16384 else {}))["spec"]
                | {"nodeName": f"n{n // 8}"},
                status={"phase": "Running"},
            )
            for n in range(start, start + 200 * ("/pods?" in request.path))
        ]
        return 200, json.dumps(
            {"items": pods, "metadata": {"continue": str(start + 200) if pods and start < 49800 else ""}}
        )

    (tmp_path / "k").write_text(
        "current-context: c\ncontexts: [{name: c, context: {cluster: k}}]\n"
        f"clusters: [{{name: k, cluster: {{server: '{receiver(answer).url}'}}}}]"
    )
    hub = start_hub("--kubeconfig", tmp_path / "k", interval="1s")
    eventually(lambda: hub.get("cluster")["workloads"]["running"] == 16384, 90)
    hub.wait_for_ticks(4)
    assert int(Path(f"/proc/{hub.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) < 100 * 1024


def test_virtual_gpus_are_parts_of_the_real_ones(kube, start_hub, exporter):
    listed = [
        dict(id=f"GPU-new-{n}", count=10, devmem=80000, type="NVIDIA H100", health=True) for n in (0, 1)
    ]
    registers = {
        "hami": (
            "hami.io/node-nvidia-register",
            "GPU-hami-0,10,81559,100,NVIDIA-NVIDIA H100,0,true:",
            GPU,
            1,
        ),
        "new": ("hami.io/node-nvidia-register", json.dumps(listed), GPU, 2),
        "volcano": (
            "volcano.sh/node-vgpu-register",
            "GPU-v,10,16000,NVIDIA-T4,true:",
            "volcano.sh/vgpu-number",
            1,
        ),
    }
    for name, (key, text, resource, gpus) in registers.items():
        kube.node(name, {resource: str(10 * gpus)}, annotations={key: text})
    kube.pod("a", "hami", {GPU: 1, "nvidia.com/gpucores": 25, "nvidia.com/gpumem": 20000})
    kube.pod("b", "new", {GPU: 2, "nvidia.com/gpumem-percentage": 10})
    kube.pod(
        "c", "new", {GPU: 1}, annotations={"hami.io/vgpu-devices-allocated": "GPU-new-1,NVIDIA,40000,0:;"}
    )
    kube.pod("d", "volcano", {"volcano.sh/vgpu-number": 1, "volcano.sh/vgpu-memory": 4000})
    seen = exporter("".join(series(n, host, GPU_UTIL=9) for host, n in (("hami", 0), ("new", 0), ("new", 1))))
    hub = start_hub("--kubeconfig", kube.config, "--scrape", seen.address)
    for name, share, mib in (("a", 0.25, 20000), ("b", 0.2, 16000), ("c", 0.5, 40000), ("d", 0.25, 4000)):
        workload(hub, f"Pod:{name}", gpu_share=share, memory_requested_bytes=float(mib * MIB))
    hub.wait_for_readings(4)
    assert [(node["gpus"], node["gpu_mode"], node["healthy"]) for node in hub.items("nodes")] == [
        (gpus, "shared", True) for *_, gpus in registers.values()
    ]
    assert hub.items("gpus?workload=k8s:default:Pod:c")[0]["uuid"] == "GPU-new-1"


def test_a_count_that_may_be_shares_raises_no_alarm_and_a_lost_gpu_still_does(kube, start_hub, exporter):
    kube.node("a30", {"nvidia.com/mig-1g.6gb": "4"}, gpu_product="NVIDIA-A30")
    kube.node("gke", {GPU: "3"}, more={"cloud.google.com/gke-max-shared-clients-per-gpu": "3"})
    kube.node("lost", {GPU: "4"})
    kube.node("unsaid", {GPU: "4"})
    kube.pod("slice", "a30", {"nvidia.com/mig-1g.6gb": 1})
    for name in "ab":
        kube.pod(name, "unsaid", {GPU: 1})
    gpus = {"gke": 1, "lost": 3, "unsaid": 1}
    seen = exporter("".join(series(n, host, GPU_UTIL=9) for host in gpus for n in range(gpus[host])))
    hub = start_hub("--kubeconfig", kube.config, "--scrape", seen.address)
    holds(hub.wait("findings", 1)[0], kind="gpu_missing", node="lost")
    assert [(node["gpus"], node["gpu_mode"]) for node in hub.items("nodes?healthy=true")] == [
        (1, "mig"),
        (1, "shared"),
        (1, "shared"),
    ]
    for name, share in (("slice", 0.25), ("a", 0.5), ("b", 0.5)):
        workload(hub, f"Pod:{name}", gpu_share=share)


def test_any_number_of_nodes_whose_names_begin_alike_join_their_exporters(kube, start_hub, exporter):
    names = [f"10.0.0.{n}" for n in range(70)] + [f"gpu.rack{n}.lab" for n in range(70)]
    for name in names:
        kube.node(name, {GPU: "2"})
    seen = exporter("".join(series(n, name, GPU_UTIL=0) for name in names for n in range(2)))
    hub = start_hub("--kubeconfig", kube.config, "--scrape", seen.address)
    hub.wait("nodes?role=worker", 140)
    hub.wait("gpus", 280)
    assert (hub.get("cluster")["nodes"]["total"], hub.get("cluster")["gpus"]["total"]) == (140, 280)


def test_the_agent_leaves_a_node_whose_driver_the_operator_is_upgrading(kube):
    pod = kube.send("GET", "/apis/apps/v1/namespaces/default/daemonsets/gpusight-agent")["spec"]["template"][
        "spec"
    ]
    [term] = pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][
        "nodeSelectorTerms"
    ]
    wanted = [f"{key}={value}" for key, value in pod["nodeSelector"].items()]
    wanted += [
        f"{e['key']} {e['operator'].lower()} ({','.join(e['values'])})" for e in term["matchExpressions"]
    ]
    states = {"managed": "true", "paused": "paused-for-driver-upgrade", "plain": None}
    for name, state in states.items():
        deployed = {"operator-validator": state, "dcgm-exporter": "false"} if state else {}
        more = {f"nvidia.com/gpu.deploy.{part}": value for part, value in deployed.items()}
        kube.node(name, {GPU: "1"}, more=more, gpu_present="true")
    chosen = kube.run("kubectl", "get", "nodes", "-o", "name", "-l", ",".join(wanted))
    assert chosen.split() == ["node/managed", "node/plain"]


def test_a_cordoned_node_that_goes_dark_pages_nobody(kube, start_hub):
    for name in ("cordoned", "lost"):
        kube.node(name, {GPU: "2"}, ready="Unknown")
    kube.run("kubectl", "cordon", "cordoned")
    hub = start_hub("--kubeconfig", kube.config)
    eventually(lambda: hub.items("findings?node=lost&severity=critical"))
    assert hub.items("findings?node=cordoned&severity=warning&severity=critical") == []


def test_pods_and_jobs_that_end_in_each_way_get_their_cause(kube, start_hub):
    def exited(code, reason="Error", at="2026-01-01T00:00:00Z"):
        state = {"terminated": {"exitCode": code, "reason": reason, "finishedAt": at}}
        return {
            "containerStatuses": [
                dict(name="c", image="i", imageID="i", ready=False, restartCount=0, state=state)
            ]
        }

    def disrupted(reason):
        return exited(137) | {"conditions": [dict(type="DisruptionTarget", status="True", reason=reason)]}

    endings = {
        "none": ("Succeeded", exited(0, "Completed")),
        "application": ("Failed", exited(1)),
        "host-memory": ("Failed", exited(137, "OOMKilled")),
        "time-limit": ("Failed", exited(137) | {"reason": "DeadlineExceeded"}),
        "preempted": ("Failed", disrupted("PreemptionByScheduler")),
        "hardware": ("Failed", disrupted("DeletionByTaintManager")),
        "unknown": ("Failed", exited(137)),
    }
    for name in "n1", "n2":
        kube.node(name, {GPU: "8"})
    for name, (phase, status) in endings.items():
        kube.pod(name, "n1", {GPU: "1"}, phase, status=status)
    kube.pod("evicted", "n1", {GPU: "1"}, "Failed", status={"reason": "Evicted"})
    kube.pod("deleted", "n1", {GPU: "1"})
    owner = {"apiVersion": "example.org/v1", "kind": "Training", "metadata": {"name": "wide", "uid": "u-1"}}
    kube.pod("wide-0", "n1", {GPU: "1"}, "Failed", status=exited(1, at="2026-01-01T00:01:00Z"), owner=owner)
    kube.pod("wide-1", "n2", {GPU: "1"}, "Failed", status=exited(2), owner=owner)
    hub = start_hub("--kube", "--kubeconfig", kube.config)
    for name in endings:
        workload(hub, f"Pod:{name}", cause=name.replace("-", "_"))
    workload(hub, "Pod:evicted", cause="preempted")
    assert "exit code 2, first on n2" in workload(hub, "Training:wide", cause="application")["verdict"]
    kube.delete_pod("deleted")
    workload(hub, "Pod:deleted", cause="cancelled")


def test_the_queue_gives_the_schedulers_and_kueues_reasons(kube, start_hub):
    kube.define("kueue.x-k8s.io/v1beta1", "Workload")
    kube.node("k1", {GPU: "2", "cpu": "8"}, gpu_product="NVIDIA-H100")
    refusal = dict(type="PodScheduled", status="False", reason="Unschedulable", message="Insufficient gpu")
    kube.pod("wide", None, {GPU: "4"}, "Pending", status={"conditions": [refusal]})
    spec = template({GPU: "3"})
    spec["spec"]["restartPolicy"] = "Never"
    job = kube.create("batch/v1", "Job", "queued", {"suspend": True, "template": spec})
    no_quota = dict(type="QuotaReserved", status="False", reason="Pending", message="insufficient quota")
    kube.create("kueue.x-k8s.io/v1beta1", "Workload", "job-queued", {}, {"conditions": [no_quota]}, owner=job)
    hub = start_hub("--kube", "--kubeconfig", kube.config)
    workload(hub, "Job:queued", state="pending", reason="Kueue Pending: insufficient quota")
    [pod] = eventually(lambda: hub.get("queue")["pods"])
    assert holds(pod, name="wide", gpus=4) and "Insufficient gpu" in pod["reason"]
    assert sorted(reason["gpus"] for reason in hub.get("queue")["reasons"]) == [3, 4]
    holds(hub.items("capacity")[0], gpus=2, waiting_gpus=7, stranded_gpus=2)
    holds(hub.items("free")[0], scheduler="kubernetes", selector="nvidia.com/gpu.product=NVIDIA-H100")


def test_amd_nodes_pods_quotas_and_exporters_are_found(kube, start_hub, exporter):
    named = {"amd.com/gpu.product-name": "AMD_Instinct_MI300X_OAM", "amd.com/gpu.vram": "192G"}
    kube.node("whole", {"amd.com/gpu": "2"}, more=named)
    kube.node("split", {"amd.com/gpu": "16"}, more=named | {"amd.com/compute-memory-partition": "cpx_nps4"})
    kube.node("mixed", {"amd.com/cpx_nps4": "8", "amd.com/spx_nps1": "1"}, more=named)
    for node, resource in [("whole", "gpu"), ("split", "gpu"), ("mixed", "cpx_nps4")]:
        kube.pod(node, node, {f"amd.com/{resource}": 1})
    kube.create(
        "v1",
        "ResourceQuota",
        "q",
        {"hard": {"requests.amd.com/gpu": "4"}},
        {"hard": {"requests.amd.com/gpu": "4"}, "used": {"requests.amd.com/gpu": "2"}},
    )
    own = exporter(
        exported(
            [mi300x(0), mi300x(1, busy=50, used=2**33, holder={"pod": "whole", "namespace": "default"})],
            "whole",
        )
    )
    port = {"containerPort": int(own.address.split(":")[1])}
    kube.pod(
        "e",
        "whole",
        {},
        spec={"containers": [container({}, ports=[port])]},
        status={"podIP": "127.0.0.1"},
        labels={"app": "amdgpu-metrics-exporter"},
    )
    hub = start_hub("--kubeconfig", kube.config)
    assert [gpu["workloads"] for gpu in hub.wait("gpus", 2)] == [[], ["k8s:default:Pod:whole"]]
    assert [(node["gpus"], node["gpu_mode"]) for node in hub.items("nodes")] == [
        (2, "mig"),
        (2, "mig"),
        (2, "exclusive"),
    ]
    for name, share in (("whole", 1), ("split", 0.125), ("mixed", 0.125)):
        workload(hub, f"Pod:{name}", gpu_share=share)
    holds(hub.items("quotas")[0], resource="amd.com/gpu", max=4, used=2)


def add_pod_labelled_as_exporter(kube, scraped):
    port = {"containers": [container({}, ports=[{"containerPort": int(scraped.address.split(":")[1])}])]}
    kube.node("n1", {GPU: "1"})
    kube.pod("mine", "n1", {}, spec=port, status={"podIP": "127.0.0.1"}, labels={"app": "my-dcgm-exporter"})


def test_a_pod_that_only_calls_itself_an_exporter_is_not_sent_the_token(kube, exporter, start_hub, tmp_path):
    scraped = exporter(series(0, "n1", GPU_UTIL=5))
    add_pod_labelled_as_exporter(kube, scraped)
    (tmp_path / "scrape-token").write_text("for-the-real-ones")
    start_hub("--kubeconfig", kube.config, "--scrape-token-file", tmp_path / "scrape-token")
    eventually(lambda: len(scraped.paths) > 1)
    assert scraped.last_authorization is None


def test_a_pod_that_only_calls_itself_an_exporter_cannot_send_the_hub_elsewhere(kube, exporter, start_hub):
    scraped, elsewhere = exporter(""), exporter(series(0, "n1", GPU_UTIL=5))
    scraped.raw = answer(307, f"Location: http://{elsewhere.address}/metrics")
    add_pod_labelled_as_exporter(kube, scraped)
    hub = start_hub("--kubeconfig", kube.config)
    eventually(lambda: any("a redirect" in (source["error"] or "") for source in hub.items("sources")))
    assert elsewhere.paths == []
