"""The chart before a real kube-apiserver, in a namespace that enforces the `restricted` Pod Security level."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from cairn_core.errors import SetupError
from cairn_server import certificates
from cairn_server.admin.commands import admin
from tests.support.kubernetes.apiserver import running_cluster
from tests.support.kubernetes.chart import CHART, Release, documents, values_file
from tests.support.releases import release_or_skip
from tools.releases import COMMITS

INSTANCE = "app.kubernetes.io/instance"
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
    others = {"admin": release.admin_pod, "certificates": Release("minimal").certificates_pod}
    pods = [as_pod(name, pod) for name, pod in (release.pods | others).items()]
    accepted = cluster.run(*APPLY, stdin=f"{release.text}\n---\n{as_list(pods)}")
    assert accepted.count("created (server dry run)") == len(release.objects) + len(pods)


def test_the_server_would_notice_a_fault(cluster):
    pod = as_pod("gateway", Release("full").pods["gateway"])
    del pod["spec"]["securityContext"]["runAsNonRoot"]
    assert 'violates PodSecurity "restricted' in cluster.attempt(*APPLY, stdin=json.dumps(pod)).stderr
    pod["spec"]["volume"] = []
    assert 'unknown field "spec.volume"' in cluster.attempt(*APPLY, stdin=json.dumps(pod)).stderr


def run_the_certificates_hook(cluster, release, folder, monkeypatch):
    """With no controller a Job never ends, so Helm skips the hooks. This runs the command under the hook's own Role."""
    name, kubectl = f"{release}-certificates", ("kubectl", "-n", "installed")
    rendered = documents(
        cluster.run("helm", "template", release, CHART, "-n", "installed", "-f", values_file("minimal"))
    )
    hook = {each["kind"]: each for each in rendered if each["metadata"]["name"] == name}
    (container,) = hook.pop("Job")["spec"]["template"]["spec"]["containers"]
    cluster.run(*kubectl, "apply", "-f", "-", stdin=as_list(hook.values()))
    server = json.loads(cluster.kubeconfig.read_text())["clusters"][0]["cluster"]
    shutil.copy(server["certificate-authority"], folder / "ca.crt")
    (folder / "namespace").write_text("installed")
    (folder / "token").write_text(cluster.run(*kubectl, "create", "token", name))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", server["server"].rpartition(":")[2])
    ran = CliRunner().invoke(admin, [*container["args"][1:], "--account", str(folder)], catch_exceptions=False)
    assert ran.exit_code == 0, ran.output


def certificates_of(cluster, release):
    listed = cluster.run("kubectl", "-n", "installed", "get", "secrets", "-l", f"{INSTANCE}={release}", "-o", "json")
    return {each["metadata"]["name"]: each["data"] for each in json.loads(listed)["items"]}


def test_the_hook_makes_certificates_keeps_them_and_touches_no_other_secret(cluster, tmp_path, monkeypatch):
    def helm(verb, *more):
        run_the_certificates_hook(cluster, "team-cairn", tmp_path, monkeypatch)
        return cluster.run(
            "helm", verb, "team-cairn", CHART, "-n", "installed", "--no-hooks", "-f", values_file("minimal"), *more
        )

    def get(kind, name):
        return json.loads(cluster.run("kubectl", "-n", "installed", "get", kind, f"team-cairn-{name}", "-o", "json"))

    notes = helm("install")
    assert "kubectl -n installed exec team-cairn-admin -- cairn admin login-link acme admin" in notes
    assert "name: team-cairn-admin" in get("configmap", "admin")["data"]["pod"]
    before = certificates_of(cluster, "team-cairn")
    helm("upgrade", "--set", "services.search.replicas=5")
    assert get("deployment", "search")["spec"]["replicas"] == 5
    assert certificates_of(cluster, "team-cairn") == before and len(before) == 7

    cluster.run("kubectl", "-n", "installed", "delete", "secret", "team-cairn-search-tls")
    run_the_certificates_hook(cluster, "team-cairn", tmp_path, monkeypatch)
    (authority,) = {files["ca.crt"] for files in certificates_of(cluster, "team-cairn").values()}
    assert authority != before["team-cairn-search-tls"]["ca.crt"]
    with pytest.raises(SetupError, match="answered 403"):
        certificates.ensure({"search": "cairn-login-migration"}, {}, tmp_path)


def test_the_last_released_chart_upgrades_with_its_values_and_certificates(cluster, tmp_path, monkeypatch):
    old_chart = release_or_skip(max(COMMITS)).folder / "helm" / "cairn"

    def helm(verb, chart, *more):
        return cluster.run("helm", verb, "cairn-old", chart, "-n", "installed", "--no-hooks", *more)

    helm("install", old_chart, "-f", old_chart / "ci" / "minimal-values.yaml")
    before = certificates_of(cluster, "cairn-old")
    run_the_certificates_hook(cluster, "cairn-old", tmp_path, monkeypatch)
    helm("upgrade", CHART, "--reset-then-reuse-values")
    assert certificates_of(cluster, "cairn-old") == before and before
