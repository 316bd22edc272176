"""The Helm chart, rendered."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from tests.support.programs import program

ROOT = Path(__file__).parents[3]
CHART = ROOT / "helm" / "cairn"
SERVICES = ("gateway", "portal", "identity", "memory", "search", "embedder", "mirror", "comparer", "notifier")
COMPONENT = "app.kubernetes.io/component"


def run_client(name, *arguments, kubeconfig=os.devnull, stdin=None):
    """helm or kubectl, which must never find the developer's own cluster."""
    environment = {"KUBECONFIG": str(kubeconfig), "HOME": str(Path(kubeconfig).parent)}
    command = [program(name), *map(str, arguments)]
    return subprocess.run(command, input=stdin, env=environment, capture_output=True, text=True, timeout=900)


def values_file(name):
    return CHART / "ci" / f"{name}-values.yaml"


def template(base, **values):
    files = ["-f", values_file(base)] if base else []
    return run_client("helm", "template", "cairn", CHART, "-n", "cairn", *files, "-f", "-", stdin=json.dumps(values))


def documents(text):
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


class Release:
    def __init__(self, base, **values):
        ran = template(base, **values)
        assert ran.returncode == 0, ran.stderr
        self.text, self.objects = ran.stdout, documents(ran.stdout)

    def all(self, kind):
        return {each["metadata"]["name"]: each for each in self.objects if each["kind"] == kind}

    @property
    def pods(self):
        """Each workload's pod template, by component, but for the one that makes certificates."""
        workloads = self.all("Deployment") | {"migration": self.all("Job")["cairn-migration"]}
        return {each["metadata"]["labels"][COMPONENT]: each["spec"]["template"] for each in workloads.values()}

    @property
    def certificates_pod(self):
        return self.all("Job")["cairn-certificates"]["spec"]["template"]

    @property
    def admin_pod(self):
        return yaml.safe_load(self.all("ConfigMap")["cairn-admin"]["data"]["pod"])


def selects(labels, pod):
    return labels.items() <= pod["metadata"]["labels"].items()
