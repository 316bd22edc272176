"""The chart before a real kube-apiserver, in a namespace that enforces the `restricted` Pod Security level."""

import json

import pytest

from tests.support.apiserver import running_cluster
from tests.support.chart import CHART, Release, values_file
from tests.support.releases import release_or_skip
from tools.releases import COMMITS

APPLY = ("kubectl", "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")
# Stand-ins for other projects' definitions. They accept any fields.
FOREIGN_KINDS = {
    "ServiceMonitor": "monitoring.coreos.com",
    "PrometheusRule": "monitoring.coreos.com",
    "Issuer": "cert-manager.io",
    "Certificate": "cert-manager.io",
}


def as_list(objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)})


def core(kind, name, **metadata):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **metadata}}


def definition(kind, group):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    restricted = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        objects = [core("Namespace", name, labels=restricted) for name in ("cairn", "installed")]
        objects += [core("ServiceAccount", "default"), *map(definition, FOREIGN_KINDS, FOREIGN_KINDS.values())]
        cluster.run("kubectl", "create", "-f", "-", stdin=as_list(objects))
        cluster.run("kubectl", "wait", "--for=condition=Established", "--timeout=120s", "crd", "--all")
        yield cluster


def as_pod(name, template):
    """Admission only warns about a Deployment; it is a pod that it refuses."""
    spec = template["spec"] | {"serviceAccountName": "default"}
    return core("Pod", name, labels=template["metadata"]["labels"]) | {"spec": spec}


@pytest.mark.parametrize("values", ["minimal", "full"])
def test_the_server_accepts_every_object_and_admits_every_pod(cluster, values):
    release = Release(values)
    pods = [as_pod(name, pod) for name, pod in (release.pods | {"admin": release.admin_pod}).items()]
    accepted = cluster.run(*APPLY, stdin=f"{release.text}\n---\n{as_list(pods)}")
    assert accepted.count("created (server dry run)") == len(release.objects) + len(pods)


def test_the_server_would_notice_a_fault(cluster):
    pod = as_pod("gateway", Release("full").pods["gateway"])
    del pod["spec"]["securityContext"]["runAsNonRoot"]
    assert 'violates PodSecurity "restricted' in cluster.attempt(*APPLY, stdin=json.dumps(pod)).stderr
    pod["spec"]["volume"] = []
    assert 'unknown field "spec.volume"' in cluster.attempt(*APPLY, stdin=json.dumps(pod)).stderr


def test_an_upgrade_keeps_the_certificates(cluster):
    def helm(verb, *more):
        # With no controller, the migration's Job would never end.
        return cluster.run(
            "helm", verb, "team", CHART, "-n", "installed", "--no-hooks", "-f", values_file("minimal"), *more
        )

    def get(kind, name):
        return json.loads(cluster.run("kubectl", "-n", "installed", "get", kind, f"team-cairn-{name}", "-o", "json"))

    notes = helm("install")
    assert "kubectl -n installed exec team-cairn-admin -- cairn admin login-link acme admin" in notes
    assert "name: team-cairn-admin" in get("configmap", "admin")["data"]["pod"]
    before = get("secret", "search-tls")["data"]
    helm("upgrade", "--set", "services.search.replicas=5")
    assert get("deployment", "search")["spec"]["replicas"] == 5
    assert get("secret", "search-tls")["data"] == before


def test_the_last_released_chart_upgrades_with_its_values_and_certificates(cluster):
    old_chart = release_or_skip(max(COMMITS)).folder / "helm" / "cairn"

    def helm(verb, chart, *more):
        return cluster.run("helm", verb, "cairn-old", chart, "-n", "installed", "--no-hooks", *more)

    def certificate():
        return cluster.run("kubectl", "-n", "installed", "get", "secret/cairn-old-search-tls", "-o=jsonpath={.data}")

    helm("install", old_chart, "-f", old_chart / "ci" / "minimal-values.yaml")
    before = certificate()
    helm("upgrade", CHART, "--reset-then-reuse-values")
    assert certificate() == before
