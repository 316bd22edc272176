"""Programs from conda-forge that tests need, fetched once for each user."""

import asyncio
import fcntl
import shutil
from concurrent.futures import ThreadPoolExecutor

from rattler.exceptions import SolverError

from cairn_runtime.settings import CacheSettings
from cairn_server.local.programs import install_from_conda_forge
from tests.conftest import missing

_PACKAGES = {
    "helm": "kubernetes-helm 4.*",
    "kubectl": "kubernetes-client 1.34.*",
    **dict.fromkeys(
        ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy"),
        "kubernetes-server 1.34.*",
    ),
    "coredns": "coredns",
    "etcd": "etcd",
    "sops": "go-sops 3.*",
    "age-keygen": "age",
    "vault": "vault",
    "node": "nodejs 22.*",
    "docker-compose": "docker-compose",
}


def program(name):
    cache = CacheSettings().cache_dir / "test-programs"
    prefix = cache / _PACKAGES[name].replace(" ", "-").removesuffix(".*")
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "install.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                with ThreadPoolExecutor(1) as thread:  # the caller may be inside an event loop
                    thread.submit(
                        asyncio.run, install_from_conda_forge([_PACKAGES[name]], prefix, cache / "downloads")
                    ).result()
            except SolverError:
                missing(f"conda-forge has no {_PACKAGES[name]} for this platform")
            (prefix / "complete").touch()
    return str(prefix / "bin" / name)
