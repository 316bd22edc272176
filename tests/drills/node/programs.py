"""Starts a control plane and one node. It runs only under `confined.py offline`."""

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

from tests.drills.node.policies import enforcing_policies
from tests.drills.node.supplies import ARCHIVES, IMAGE, PAUSE
from tests.support.kubernetes.apiserver import running_cluster, started
from tests.support.programs import program

NODE, PODS, SERVICES, DNS = "10.200.0.1", "10.244.0.0/24", "10.96.0.0/24", "10.96.0.10"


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


def _make_network():
    """A bridge with no ports holds the node's address, so no packet has a way out."""
    is_confined = os.statvfs("/proc/sys").f_flag & os.ST_RDONLY and socket.if_nameindex() == [(1, "lo")]
    assert is_confined, "Run this through `make cluster-test`: it would change the host."
    socket.sethostname("node")
    commands = f"link add node up type bridge\naddress add {NODE}/32 dev node\nroute add {SERVICES} dev node\n"
    subprocess.run(["ip", "-batch", "-"], input=commands, text=True, check=True)


@contextmanager
def _containerd(folder):
    addresses = {"type": "host-local", "subnet": PODS, "routes": [{"dst": "0.0.0.0/0"}]}
    network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]}
    _written(folder / "cni" / "pods.conflist", network)
    config = _written(folder / "containerd.toml", _filled("containerd.toml", folder=folder, pause=PAUSE))
    with started(folder, "containerd", shutil.which("containerd"), config=config):
        wait_until(Path("/run/containerd/containerd.sock").exists, f"containerd, whose log is in {folder}")
        for archive in sorted(ARCHIVES.iterdir()):
            subprocess.run(["ctr", "--namespace=k8s.io", "images", "import", archive], check=True)
        yield


def _kubelet(folder, kubeconfig):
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
    file = _written(folder / "kubelet.json", config)
    return started(folder, "kubelet", config=file, kubeconfig=kubeconfig, root_dir=folder / "kubelet", node_ip=NODE)


def _kube_proxy(folder, kubeconfig):
    # At zero it leaves these alone. The size of the table of connections is the whole host's.
    untouched = {"max_per_core": 0, "tcp_timeout_established": "0s", "tcp_timeout_close_wait": "0s"}
    flags = {f"conntrack_{name}": value for name, value in untouched.items()}
    return started(folder, "kube-proxy", kubeconfig=kubeconfig, proxy_mode="nftables", oom_score_adj=0, **flags)


@contextmanager
def running_node(folder):
    """Each program's log is in `folder`."""
    _make_network()
    with ExitStack() as stack:
        start = stack.enter_context
        stack.callback(subprocess.run, ["rm", "-rf", "--one-file-system", folder / "containerd"], capture_output=True)
        start(_containerd(folder))
        # On the usual port, which the chart's policy lets the certificates' hook reach.
        addresses = {"advertise_address": NODE, "kubelet_preferred_address_types": "InternalIP"}
        cluster = start(running_cluster(folder, port=6443, **addresses))
        alone = {"kubeconfig": cluster.kubeconfig, "leader_elect": "false", "secure_port": 0}
        start(started(folder, "kube-controller-manager", root_ca_file=folder / "apiserver.crt", **alone))
        start(started(folder, "kube-scheduler", **alone))
        start(_kubelet(folder, cluster.kubeconfig))
        start(_kube_proxy(folder, cluster.kubeconfig))
        start(enforcing_policies(cluster, PODS))
        dns = _filled("dns.yaml", address=DNS, image=f"{IMAGE}:{version('cairn')}", program=program("coredns"))
        cluster.run("kubectl", "create", "-f", "-", stdin=dns)
        cluster.run("kubectl", "-n", "kube-system", "wait", "--for=condition=Ready", "--timeout=180s", "pod/coredns")
        yield cluster
