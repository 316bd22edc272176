"""Starts a control plane and two nodes. It runs only under `confined.py offline`.

Each node is confined once more, so it has its own network, cgroups, containerd, kubelet and kube-proxy.
"""

import json
import os
import resource
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from string import Template

from tests.drills.node.confined import confined
from tests.drills.node.policies import enforcing_policies
from tests.drills.node.supplies import ARCHIVES, CACHE, PAUSE
from tests.drills.release import IMAGE, Site
from tests.support.kubernetes.apiserver import running_cluster, started
from tests.support.programs import program
from tools.broker import tansu_program

MACHINE, NETWORK, PODS, DNS = "10.200.0.1", "10.200.0.0/24", "10.244.0.0/16", "10.96.0.10"
# Each node's address, and its pods'.
NODES = {"node-1": ("10.200.0.11", "10.244.1.0/24"), "node-2": ("10.200.0.12", "10.244.2.0/24")}
_STORE = CACHE / "containerd"


def _filled(name, **values):
    return Template(Path(__file__).with_name(name).read_text()).substitute(values)


def _written(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def wait_until(holds, what, timeout_s=180):
    deadline = time.monotonic() + timeout_s
    while not holds():
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.5)


def _ip(commands, *options):
    subprocess.run(["ip", *options, "-batch", "-"], input="\n".join(commands), text=True, check=True)


def _make_network():
    """A bridge joins the nodes and the control plane, which has no other link. So no packet has a way out."""
    is_confined = os.statvfs("/proc/sys").f_flag & os.ST_RDONLY and socket.if_nameindex() == [(1, "lo")]
    assert is_confined, "Run this through `make cluster-test`: it would change the host."
    routes = {name: f"route add {pods} via {address}" for name, (address, pods) in NODES.items()}
    _ip(["link add nodes up type bridge", f"address add {MACHINE}/24 dev nodes", *routes.values()])
    for name, (address, _) in NODES.items():
        _ip([f"netns add {name}", f"link add {name} up master nodes type veth peer name eth0 netns {name}"])
        own = ["link set eth0 up", f"address add {address}/24 dev eth0", f"route add default via {MACHINE}"]
        _ip([*own, *(route for other, route in routes.items() if other != name)], "-netns", name)


def _containerd_config(folder, root):
    return _written(folder / "containerd.toml", _filled("containerd.toml", folder=folder, root=root, pause=PAUSE))


def _unpack_images(folder):
    """Into a store that is kept between runs, and that no pod runs on."""
    record, archives = _STORE / "archives", sorted(path.name for path in ARCHIVES.iterdir())
    unpacked = record.read_text().split() if record.exists() else []
    if unpacked != archives:
        with started(folder, "containerd", shutil.which("containerd"), config=_containerd_config(folder, _STORE)):
            wait_until(Path("/run/containerd/containerd.sock").exists, f"containerd, whose log is in {folder}")
            for name in sorted({*archives} - {*unpacked}):
                subprocess.run(["ctr", "--namespace=k8s.io", "images", "import", ARCHIVES / name], check=True)
        record.write_text("\n".join(archives))


def _copy_images(root):
    """With hard links, but for the databases: containerd changes no other file in place."""
    shutil.rmtree(root, ignore_errors=True)  # what an interrupted run left
    subprocess.run(["cp", "--archive", "--link", _STORE, root], check=True)
    for database in root.glob("*/*.db"):
        database.unlink()
        shutil.copy(_STORE / database.relative_to(root), database)


def _kubelet_config(folder):
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "clusterDNS": [DNS],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "volumePluginDir": str(folder / "volume-plugins"),
        # It asks for no kernel setting, limit or priority that it was not given.
        "protectKernelDefaults": True,
        "oomScoreAdj": 0,
        "maxOpenFiles": resource.getrlimit(resource.RLIMIT_NOFILE)[1],
        "makeIPTablesUtilChains": False,
        "failSwapOn": False,
        # The host's disk may be nearly full, and a collected image could not be pulled again.
        "evictionHard": {"memory.available": "100Mi"},
        "imageGCHighThresholdPercent": 100,
    }
    return _written(folder / "kubelet.json", config)


@contextmanager
def _node(name, folder, kubeconfig):
    (address, pods), root = NODES[name], CACHE / name
    ranges = {"type": "host-local", "subnet": pods, "routes": [{"dst": "0.0.0.0/0"}]}
    network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": ranges}]}
    _containerd_config(folder, root)
    _kubelet_config(folder)
    _written(folder / "cni" / "pods.conflist", network)
    command = [Path(__file__).with_name("node.sh"), name, address, kubeconfig, Path(program("kubelet")).parent]
    try:
        _copy_images(root)
        with confined("offline", command, name, namespace=name, cwd=folder):
            yield
    finally:
        subprocess.run(["rm", "-rf", "--one-file-system", root, folder / "kubelet"], check=True)


def _tansu(address):
    """The spec of its pod. The program is mounted from the node."""
    container = {
        "name": "broker",
        "image": PAUSE,
        "command": ["/tansu", "broker", "--silent", f"--advertised-listener-url=tcp://{address}"],
        "volumeMounts": [{"name": "program", "mountPath": "/tansu", "readOnly": True}],
    }
    return {"containers": [container], "volumes": [{"name": "program", "hostPath": {"path": str(tansu_program())}}]}


@contextmanager
def running_nodes(folder):
    """Each program's log is in `folder`."""
    _make_network()
    _unpack_images(folder)
    with ExitStack() as stack:
        start = stack.enter_context
        # On the usual port, which the chart's policy lets the certificates' hook reach.
        addresses = {"advertise_address": MACHINE, "kubelet_preferred_address_types": "InternalIP"}
        cluster = start(running_cluster(folder, port=6443, **addresses))
        alone = {"kubeconfig": cluster.kubeconfig, "leader_elect": "false", "secure_port": 0}
        start(started(folder, "kube-controller-manager", root_ca_file=folder / "apiserver.crt", **alone))
        start(started(folder, "kube-scheduler", **alone))
        for name in NODES:
            start(_node(name, folder / name, cluster.kubeconfig))
        start(enforcing_policies(cluster, PODS, NODES))
        wait_until(lambda: cluster.run("kubectl", "get", "nodes").split().count("Ready") == len(NODES), "the nodes")
        dns = _filled("dns.yaml", address=DNS, image=f"{IMAGE}:{version('cairn')}", program=program("coredns"))
        cluster.run("kubectl", "create", "-f", "-", stdin=dns)
        cluster.run("kubectl", "-n", "kube-system", "wait", "--for=condition=Ready", "--timeout=180s", "pod/coredns")
        yield Site(cluster, MACHINE, [address for address, _ in NODES.values()], NETWORK, _tansu)
