"""A real kube-apiserver and its etcd, on loopback. By itself it has no node or controller, and runs nothing."""

import json
import secrets
import subprocess
import time
from contextlib import contextmanager

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.kubernetes.chart import run_client
from tests.support.programs import program
from tools.processes import free_port

_PATH = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
_ON_LOOPBACK = {"bind_address": "127.0.0.1", "advertise_address": "127.0.0.1", "endpoint_reconciler_type": "none"}


class Cluster:
    def __init__(self, kubeconfig):
        self.kubeconfig = kubeconfig

    def attempt(self, *command, stdin=None):
        return run_client(*command, kubeconfig=self.kubeconfig, stdin=stdin)

    def run(self, *command, stdin=None):
        ran = self.attempt(*command, stdin=stdin)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout


@contextmanager
def started(folder, name, path=None, **flags):
    arguments = [f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items()]
    with (
        (folder / f"{name}.log").open("w") as log,
        subprocess.Popen([path or program(name), *arguments], env=_PATH, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def running_cluster(folder, port=None, **flags):
    flags = flags or _ON_LOOPBACK
    for name in ("etcd", "kube-apiserver", "kubectl"):  # before ports are chosen, since a download takes time
        program(name)
    etcd_port, peer_port, port = free_port(), free_port(), port or free_port()
    etcd, peer = f"http://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{peer_port}"
    token, key = secrets.token_hex(16), folder / "accounts.key"
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    key.write_bytes(
        ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
    )
    url = f"https://{flags['advertise_address']}:{port}"
    server = {"server": url, "certificate-authority": str(folder / "apiserver.crt")}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "cairn"}}],
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    cluster = Cluster(folder / "kubeconfig")
    with (
        started(
            folder,
            "etcd",
            unsafe_no_fsync="true",
            data_dir=folder / "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
        ),
        started(
            folder,
            "kube-apiserver",
            etcd_servers=etcd,
            secure_port=port,
            cert_dir=folder,
            token_auth_file=folder / "tokens.csv",
            authorization_mode="RBAC",
            service_cluster_ip_range="10.96.0.0/24",
            service_account_issuer=server["server"],
            service_account_key_file=key,
            service_account_signing_key_file=key,
            **flags,
        ) as apiserver,
    ):
        deadline = time.monotonic() + 300
        while cluster.attempt("kubectl", "get", "--raw", "/readyz").returncode:
            is_hopeful = apiserver.poll() is None and time.monotonic() < deadline
            assert is_hopeful, (folder / "kube-apiserver.log").read_text()[-3000:]
            time.sleep(0.3)
        yield cluster
