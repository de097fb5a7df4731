"""The guest as a real node of the lab's API server, whose scheduler and controllers run on the host."""

import json

from .base import LABS, eventually
from .vm import GPUS, NVML

ADDRESS = "10.0.2.15"
CONTAINERD = """
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/lab:1"
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "/etc/containerd/with-gpus.json"
options.SystemdCgroup = true
"""
NETWORK = {
    "cniVersion": "0.4.0",
    "name": "lab",
    "plugins": [
        {
            "type": "bridge",
            "isGateway": True,
            "hairpinMode": True,
            "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]},
        }
    ],
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupDriver": "systemd",
    "clusterDNS": [ADDRESS],
    "clusterDomain": "cluster.local",
    "runtimeRequestTimeout": "10m",
}


def add_driver_to_containers(vm):
    """As NVIDIA's runtime does."""
    spec = json.loads(vm.run("ctr oci spec"))
    spec["mounts"] += [
        dict(destination=path, source=path, type="bind", options=["rbind", "ro"])
        for path in (NVML, GPUS.rsplit("/", 1)[0])
    ]
    spec["process"]["env"] = [f"STANDIN_NVML={GPUS}"]
    vm.write("/etc/containerd/with-gpus.json", json.dumps(spec))


def join(vm, kube, spawn):
    port, config = int(kube.server.rsplit(":", 1)[1]), kube.folder / "kubeconfig"
    for program, *more in [
        ["kube-scheduler"],
        [
            "kube-controller-manager",
            f"--root-ca-file={kube.folder}/pki/ca.crt",
            "--node-monitor-grace-period=10m",
        ],
    ]:
        with open(kube.folder / f"log/{program}.log", "w") as log:
            spawn(
                program,
                f"--kubeconfig={config}",
                "--secure-port=0",
                "--leader-elect=false",
                *more,
                env=kube.env,
                stderr=log,
            )
    vm.lend(f"0.0.0.0:{port}", port)
    kube.apply(
        {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "addressType": "IPv4",
            "metadata": {"name": "lab", "labels": {"kubernetes.io/service-name": "kubernetes"}},
            "endpoints": [{"addresses": [ADDRESS]}],
            "ports": [{"name": "https", "port": port}],
        }
    )
    add_driver_to_containers(vm)
    vm.write("/etc/containerd/config.toml", CONTAINERD)
    vm.run("rm -f /etc/cni/net.d/*")
    vm.write("/etc/cni/net.d/lab.conflist", json.dumps(NETWORK))
    vm.write("/etc/kubeconfig", config.read_text())
    vm.write("/etc/kubelet.json", json.dumps(KUBELET))
    vm.put(LABS / "device-plugin", "/usr/local/bin/device-plugin")
    vm.run(
        """set -e
        modprobe -a br_netfilter nf_conntrack; sysctl -q net.ipv4.ip_forward=1
        mkdir -p /var/lib/kubelet/device-plugins /srv/volume
        systemctl start containerd; ctr -n k8s.io images import /opt/lab.tar
        systemd-run -u kubelet kubelet --kubeconfig /etc/kubeconfig --config /etc/kubelet.json \\
            --node-labels nvidia.com/gpu.present=true
        systemd-run -u kube-proxy kube-proxy --kubeconfig /etc/kubeconfig --cluster-cidr 10.244.0.0/24
        systemd-run -u dns dnsmasq -k --no-resolv --addn-hosts /etc/services.hosts --local=/local/"""
    )
    eventually(lambda: kube.read("node", "node1"), 300)
    vm.run(f"systemd-run -u device-plugin device-plugin {GPUS}")
    eventually(lambda: kube.read("node", "node1")["status"]["allocatable"]["nvidia.com/gpu"] == "4", 300)
    near = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["node1"]}]}
    kube.apply(
        {
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": {"name": "local"},
            "spec": {
                "capacity": {"storage": "20Gi"},
                "accessModes": ["ReadWriteOnce"],
                "local": {"path": "/srv/volume"},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [near]}},
            },
        }
    )


def name_service(vm, kube, name):
    """Does the cluster's DNS's work. Gives the service's address."""
    address = kube.read("service", name)["spec"]["clusterIP"]
    vm.write("/etc/services.hosts", f"{address} {name}.default.svc.cluster.local\n")
    vm.run("systemctl kill -s HUP dns")
    return address
