"""`make kind-test`: two workers of kind, with its own network plugin and Apache Kafka. It needs Docker on Linux."""

import json
import os
import subprocess
import tomllib
from contextlib import contextmanager
from ipaddress import ip_network

import yaml

from tests.drills.release import IMAGE, RELEASED_IMAGE, Site
from tests.support.kubernetes.apiserver import Cluster
from tests.support.kubernetes.chart import ROOT
from tools.releases import COMMITS, released


def _run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def _build(name, tree):
    _run("make", "image", f"IMAGE={name}", cwd=tree)
    return f"{name}:{tomllib.loads((tree / 'pyproject.toml').read_text())['project']['version']}"


def _kafka(address):
    """The spec of its pod, with the image and the settings of compose.yaml."""
    kafka = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["kafka"]
    variables = kafka["environment"] | {"KAFKA_ADVERTISED_LISTENERS": f"PLAINTEXT://{address}"}
    env = [{"name": name, "value": str(value)} for name, value in variables.items()]
    return {"containers": [{"name": "broker", "image": kafka["image"], "env": env}]}


@contextmanager
def running_kind(folder):
    name, kubeconfig = f"cairn-test-{os.getpid()}", folder / "kubeconfig"
    images = _build(IMAGE, ROOT), _build(RELEASED_IMAGE, released(max(COMMITS)).folder)
    nodes = [{"role": role} for role in ("control-plane", "worker", "worker")]
    config = json.dumps({"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": nodes})
    own, workers = ("--name", name, "--kubeconfig", kubeconfig), (f"{name}-worker", f"{name}-worker2")
    _run("kind", "create", "cluster", *own, "--config=-", input=config)
    try:
        _run("kind", "load", "docker-image", *images, "--name", name, "--nodes", ",".join(workers))
        (cluster := Cluster(kubeconfig)).run(
            "kubectl", "wait", "--for=condition=Ready", "--timeout=5m", "nodes", "--all"
        )
        links = [
            node["NetworkSettings"]["Networks"]["kind"] for node in json.loads(_run("docker", "inspect", *workers))
        ]
        network = ip_network((links[0]["IPAddress"], links[0]["IPPrefixLen"]), strict=False)
        yield Site(cluster, links[0]["Gateway"], [link["IPAddress"] for link in links], str(network), _kafka)
    finally:
        _run("kind", "delete", "cluster", *own)
