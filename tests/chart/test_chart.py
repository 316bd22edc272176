"""What the chart renders, and what it refuses."""

import json
import subprocess
import tomllib
from importlib import import_module
from importlib.metadata import version

import pytest
import yaml

from cairn_runtime.settings import Settings
from cairn_server.serve import Service
from tests.support.kubernetes.chart import CHART, ROOT, SERVICES, Release, selects, template, values_file
from tests.support.programs import program

CALLS = {
    *((edge, "identity", 7710) for edge in ("gateway", "portal")),
    *((edge, "memory", 7711) for edge in ("gateway", "portal")),
    *((edge, "search", 7712) for edge in ("gateway", "portal")),
    ("search", "embedder", 7713),
}
WITH_DATABASE = ("migration", "identity", "memory", "search", "embedder", "mirror", "comparer", "notifier")
ALWAYS = {
    *CALLS,
    ("ingress", "gateway", 7700),
    ("ingress", "portal", 7701),
    ("notifier", "0.0.0.0/0", 443),
    *((pod, "postgres", 5432) for pod in WITH_DATABASE),
    *((pod, "dns", 53) for pod in (*SERVICES, "migration")),
}
WHEN_CONFIGURED = {
    *((pod, "kafka", 9093) for pod in ("memory", "embedder", "mirror", "comparer", "notifier")),
    *(("prometheus", pod, 9464) for pod in SERVICES),
    *((pod, "collector", 4317) for pod in SERVICES),
    ("identity", "192.0.2.10/32", 443),
    *(("notifier", "192.0.2.40/32", port) for port in (465, 587)),
    ("mirror", "192.0.2.20/32", 22),
    ("mirror", "192.0.2.20/32", 443),
    *((pod, "192.0.2.30/32", 443) for pod in ("embedder", "comparer")),
}
# Pods that are not the release's: their namespace and labels.
OTHERS = {
    "ingress": ("ingress", {}),
    "dns": ("kube-system", {"k8s-app": "kube-dns"}),
    "postgres": ("cairn", {"cnpg.io/cluster": "cairn-db"}),
    "kafka": ("cairn", {"strimzi.io/cluster": "events"}),
    "prometheus": ("monitoring", {"app.kubernetes.io/name": "prometheus"}),
    "collector": ("monitoring", {"app.kubernetes.io/name": "collector"}),
    "neighbour": ("cairn", {}),
    "another release": ("cairn", {"app.kubernetes.io/name": "cairn", "app.kubernetes.io/component": "gateway"}),
}
ANY_OTHER_PORT = 1


@pytest.fixture(scope="module")
def releases():
    return {name: Release(name) for name in ("minimal", "full")}


def allowed_connections(release):
    """Every (source, destination, port) with one end in the release, by the rules of NetworkPolicy."""
    policies = [policy["spec"] for policy in release.all("NetworkPolicy").values()]
    ours = {name: ("cairn", pod["metadata"]["labels"]) for name, pod in release.pods.items()}
    parties = ours | OTHERS | {"impostor": ("elsewhere", ours["gateway"][1])}
    rules = [rule for policy in policies for way in ("ingress", "egress") for rule in policy.get(way, [])]
    peers = [peer for rule in rules for peer in rule.get("to", []) + rule.get("from", [])]
    addresses = {peer["ipBlock"]["cidr"] for peer in peers if "ipBlock" in peer} | {"the internet"}
    ports = {port["port"] for rule in rules for port in rule.get("ports", [])} | {ANY_OTHER_PORT}

    def matches(selector, labels):
        assert set(selector) <= {"matchLabels"}
        return selector.get("matchLabels", {}).items() <= labels.items()

    def is_peer(peer, name):
        if "ipBlock" in peer or name in addresses:
            return peer.get("ipBlock", {}).get("cidr") == name
        namespace, labels = parties[name]
        in_namespace = peer.get("namespaceSelector", {"matchLabels": {"kubernetes.io/metadata.name": "cairn"}})
        return matches(in_namespace, {"kubernetes.io/metadata.name": namespace}) and matches(
            peer.get("podSelector", {}), labels
        )

    def permits(name, way, key, other, port):
        binding = [
            policy
            for policy in policies
            if way.title() in policy["policyTypes"] and is_peer({"podSelector": policy["podSelector"]}, name)
        ]
        return not binding or any(
            (not rule.get(key) or any(is_peer(peer, other) for peer in rule[key]))
            and (not rule.get("ports") or any(each["port"] == port for each in rule["ports"]))
            for policy in binding
            for rule in policy.get(way, [])
        )

    return {
        (source, target, port)
        for source in (*parties, *addresses)
        for target in (*parties, *addresses)
        for port in ports
        if (source in ours or target in ours)
        and permits(source, "egress", "to", target, port)
        and permits(target, "ingress", "from", source, port)
    }


def test_network_policies_allow_the_architecture_and_nothing_else(releases):
    assert allowed_connections(releases["minimal"]) == ALWAYS
    assert allowed_connections(releases["full"]) == ALWAYS | WHEN_CONFIGURED
    without = Release("full", networkPolicy={"enabled": False})
    assert ("the internet", "identity", ANY_OTHER_PORT) in allowed_connections(without)


def test_a_pod_that_is_found_through_dns_outlives_a_cached_answer(releases):
    cached_s, calls_in_flight_s = 30, 20
    for name in {target for _, target, _ in CALLS}:
        spec = releases["minimal"].all("Deployment")[f"cairn-{name}"]["spec"]
        pod = spec["template"]["spec"]
        linger_s = pod["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"]
        assert cached_s < linger_s < pod["terminationGracePeriodSeconds"] - calls_in_flight_s


def secrets_of(pod):
    variables = [each.get("valueFrom", {}) for each in pod["spec"]["containers"][0]["env"]]
    return {source["secretKeyRef"]["name"] for source in variables if "secretKeyRef" in source} | {
        volume["secret"]["secretName"] for volume in pod["spec"]["volumes"] if "secret" in volume
    }


def test_each_pod_holds_only_its_own_secrets(releases):
    database, kafka = {"cairn-db-ca"}, {"cairn-db-ca", "events-cluster-ca-cert"}
    assert {name: secrets_of(pod) - {f"cairn-{name}-tls"} for name, pod in releases["full"].pods.items()} == {
        "gateway": set(),
        "portal": set(),
        "identity": {*database, "cairn-identity-db", "cairn-oidc", "company-authority"},
        "memory": {*kafka, "cairn-login-memory", "cairn-kafka-memory"},
        "search": {*database, "cairn-login-search"},
        "embedder": {*kafka, "cairn-login-embedder", "cairn-kafka-embedder", "cairn-models"},
        "mirror": {*kafka, "cairn-login-mirror", "cairn-kafka-mirror", "cairn-git"},
        "comparer": {*kafka, "cairn-login-comparer", "cairn-kafka-comparer"},
        "notifier": {*kafka, "cairn-login-notifier", "cairn-kafka-notifier", "cairn-mail"},
        "migration": {*database, "cairn-migration-db"},
    }


def test_all_that_the_migration_needs_is_made_before_it(releases):
    release = releases["full"]
    hooks = {
        (each["kind"], each["metadata"]["name"]): int(notes.get("helm.sh/hook-weight", 0))
        for each in release.objects
        if (notes := each["metadata"].get("annotations", {})).get("helm.sh/hook") == "pre-install,pre-upgrade"
    }
    assert hooks == {
        ("ServiceAccount", release.pods["migration"]["spec"]["serviceAccountName"]): -1,
        ("Secret", "cairn-migration-db"): -1,
        ("NetworkPolicy", "cairn-migration"): -1,
        ("Job", "cairn-migration"): 1,
    }


def test_each_rendering_is_the_same_and_holds_no_key(releases):
    release = releases["minimal"]
    assert release.text == Release("minimal").text and not release.all("Secret")
    assert "automountServiceAccountToken: true" not in releases["full"].text
    assert release.text.count("automountServiceAccountToken: true") == 1
    narrowed = Release("minimal", networkPolicy={"apiServer": {"to": [{"ipBlock": {"cidr": "192.0.2.1/32"}}]}})
    for each, wanted in ((release, {"ports"}), (narrowed, {"ports", "to"})):
        (rule,) = each.all("NetworkPolicy")["cairn-certificates"]["spec"]["egress"]
        assert set(rule) == wanted and rule["ports"]


def test_each_service_scales_on_its_own(releases):
    release = releases["full"]
    scalers = {each["spec"]["scaleTargetRef"]["name"]: each for each in release.all("HorizontalPodAutoscaler").values()}
    assert {name: each["spec"]["maxReplicas"] for name, each in scalers.items()} == {
        f"cairn-{name}": 12 if name == "gateway" else 6 for name in SERVICES if name != "mirror"
    }
    fixed = {name: each["spec"]["replicas"] for name, each in release.all("Deployment").items() if name not in scalers}
    assert fixed == {"cairn-mirror": 1}
    assert not any("replicas" in release.all("Deployment")[name]["spec"] for name in scalers)
    assert len(releases["minimal"].all("PodDisruptionBudget")) == len(SERVICES)
    assert "cairn-mirror" not in release.all("PodDisruptionBudget")
    assert len({pod["spec"]["serviceAccountName"] for pod in release.pods.values()}) == len(SERVICES) + 1


def test_replicas_are_spread_also_over_nodes_that_have_no_zone(releases):
    """The scheduler applies a pod's spread constraints only to nodes that have the labels of them all."""
    pods = releases["full"].pods
    for name in SERVICES:
        (nodes,) = pods[name]["spec"]["topologySpreadConstraints"]
        (apart,) = pods[name]["spec"]["affinity"]["podAntiAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"]
        for term, key in ((nodes, "kubernetes.io/hostname"), (apart["podAffinityTerm"], "topology.kubernetes.io/zone")):
            assert term["topologyKey"] == key
            assert [other for other in pods if selects(term["labelSelector"]["matchLabels"], pods[other])] == [name]
    assert "nodeAffinity" in pods["embedder"]["spec"]["affinity"]


def test_services_and_monitors_each_select_one_workload(releases):
    release = releases["full"]
    for name in SERVICES:
        service = release.all("Service")[f"cairn-{name}"]
        assert [each for each, pod in release.pods.items() if selects(service["spec"]["selector"], pod)] == [name]
        assert (service["spec"].get("clusterIP") == "None") == (name not in ("gateway", "portal"))
        wanted = release.all("ServiceMonitor")[f"cairn-{name}"]["spec"]["selector"]["matchLabels"]
        assert [each for each in release.all("Service").values() if selects(wanted, each)] == [service]
    (ingress,) = release.all("Ingress").values()
    assert {rule["host"]: rule["http"]["paths"][0]["backend"]["service"] for rule in ingress["spec"]["rules"]} == {
        "mcp.example.com": {"name": "cairn-gateway", "port": {"name": "http"}},
        "cairn.example.com": {"name": "cairn-portal", "port": {"name": "http"}},
    }


def test_an_optional_worker_is_off_without_its_login(releases):
    def names(release):
        return {each["metadata"]["name"] for each in release.objects}

    values = yaml.safe_load(values_file("minimal").read_text())
    del values["database"]["logins"]["comparer"]
    without = Release(None, **values)
    assert names(releases["minimal"]) - names(without) == {"cairn-comparer"}
    assert "comparer" not in without.pods


def test_the_portal_is_released_on_its_own(releases):
    before, after = releases["full"], Release("full", services={"portal": {"imageTag": "next"}})
    (changed,) = [new for old, new in zip(before.objects, after.objects, strict=True) if old != new]
    assert (changed["kind"], changed["metadata"]["name"]) == ("Deployment", "cairn-portal")
    assert after.pods["portal"]["spec"]["containers"][0]["image"] == "registry.example.com/cairn:next"


@pytest.mark.parametrize(
    ("base", "values", "named"),
    [
        (None, {}, "publicUrl portalUrl repository host migration mirror"),
        ("full", {"replicas": 3}, "replicas"),
        ("full", {"caps": {"storage": "plenty"}}, "storage"),
        ("full", {"services": {"serach": {}}}, "serach"),
        ("full", {"services": {"search": {"autoscaling": {"maxReplica": 3}}}}, "maxReplica"),
        ("full", {"publicUrl": "https://example.com/mcp"}, "publicUrl"),
        ("full", {"portalUrl": "https://mcp.example.com"}, "different hosts"),
        ("full", {"database": {"host": "db sslmode=disable"}}, "host"),
        ("full", {"database": {"logins": {"search": {"password": "beside a Secret"}}}}, "logins/search"),
        ("full", {"tls": {"source": "existing", "secrets": {"gateway": "a"}}}, "portal embedder"),
        ("full", {"kafka": {"securityProtocol": "SASL_SSL"}}, "kafka.saslMechanism"),
        ("full", {"networkPolicy": {"database": {"to": []}}}, "networkPolicy.database.to"),
        ("full", {"networkPolicy": {"git": {"to": [{"podselector": {}}]}}}, "podselector"),
        ("full", {"networkPolicy": {"smtp": {"to": []}}}, "networkPolicy.smtp.to"),
        ("full", {"networkPolicy": {"git": {"ports": None}}}, "ports"),
        ("minimal", {"networkPolicy": {"webhooks": {"to": []}}}, "networkPolicy.webhooks.to"),
        ("minimal", {"kafka": {"brokers": "kafka:9093"}}, "networkPolicy.kafka.to"),
    ],
)
def test_bad_values_are_refused_by_name(base, values, named):
    ran = template(base, **values)
    assert ran.returncode != 0
    assert [word for word in named.split() if word not in ran.stderr] == [], ran.stderr


def known_settings():
    for module in ("cairn_server.replica", *(service.app_module for service in Service)):
        import_module(module)
    kinds = [Settings]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return {f"CAIRN_{name.upper()}" for kind in kinds for name in kind.model_fields}


def test_every_rendered_variable_is_a_setting_and_keeps_its_text():
    clients = {
        name: {"username": name, "passwordSecret": name}
        for name in ("memory", "embedder", "mirror", "comparer", "notifier")
    }
    awkward = 'a "b": {c}\n- d # e'
    release = Release(
        "full",
        kafka={"securityProtocol": "SASL_SSL", "saslMechanism": "SCRAM-SHA-512", "clients": clients},
        oidc={"clientId": awkward},
        telemetry={"traceSampleRatio": 0},
        services={"identity": {"env": [{"name": "CAIRN_RATE_LIMIT", "value": "7"}]}},
    )
    names = {each["name"] for pod in release.pods.values() for each in pod["spec"]["containers"][0]["env"]}
    assert names - known_settings() == {"POD_IP", "PGUSER", "PGPASSWORD", "PGSSLROOTCERT"}
    variables = release.pods["identity"]["spec"]["containers"][0]["env"]
    values = {each["name"]: each.get("value") for each in variables}
    assert len(values) == len(variables)
    assert (values["CAIRN_OIDC_CLIENT_ID"], values["CAIRN_RATE_LIMIT"]) == (awkward, "7")
    assert json.loads(values["CAIRN_OIDC_GROUP_GRANTS"])["platform"][0]["cascade"] is True
    assert (values["CAIRN_MAX_REQUEST_BYTES"], values["CAIRN_TRACE_SAMPLE_RATIO"]) == ("4194304", "0")


def variables_of(release, service):
    return {each["name"]: each.get("value") for each in release.pods[service]["spec"]["containers"][0]["env"]}


def test_caps_are_off_until_they_are_set(releases):
    capped = Release("minimal", caps={"callsPerSecond": 500, "storage": "5GiB"})
    for service, name, value in (("gateway", "RATE", "500"), ("memory", "STORAGE", "5GiB")):
        assert variables_of(capped, service)[f"CAIRN_ORG_{name}_LIMIT"] == value
        assert f"CAIRN_ORG_{name}_LIMIT" not in variables_of(releases["minimal"], service)


def test_a_service_is_told_the_cores_that_it_is_given():
    cpu = {"search": {"requests": {"cpu": "2500m"}}, "portal": {"requests": {"cpu": 2}, "limits": {"cpu": 4}}}
    release = Release("minimal", services={name: {"resources": resources} for name, resources in cpu.items()})
    assert [variables_of(release, name)["CAIRN_CORES"] for name in ("gateway", *cpu)] == ["1", "3", "4"]


def test_alerts_and_dashboard_are_shipped_unchanged(releases):
    release = releases["full"]
    alerts = yaml.safe_load((CHART / "files" / "alerts.yaml").read_text())
    assert release.all("PrometheusRule")["cairn-alerts"]["spec"] == alerts
    dashboard = release.all("ConfigMap")["cairn-dashboard"]
    assert dashboard["data"]["cairn.json"] == (CHART / "files" / "dashboard.json").read_text()
    assert dashboard["metadata"]["labels"]["grafana_dashboard"] == "1"


def test_package_image_and_chart_have_one_version(releases):
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert (chart["version"], chart["appVersion"]) == (wanted, wanted), "run `make version`"
    assert version("cairn") == wanted
    images = {pod["spec"]["containers"][0]["image"] for pod in releases["minimal"].pods.values()}
    assert images == {f"registry.example.com/cairn:{wanted}"}
    build = subprocess.check_output(["make", "--dry-run", "image", "IMAGE=cairn"], cwd=ROOT, text=True)
    assert f"--build-arg VERSION={wanted} --tag cairn:{wanted} " in build


def test_compose_accepts_its_file_and_publishes_only_the_edges(tmp_path):
    (tmp_path / "pyproject.toml").touch()
    subprocess.run(["make", "-s", "-f", ROOT / "make" / "kube.mk", "PYTHON=python3", ".env"], cwd=tmp_path, check=True)
    command = [program("docker-compose"), "-f", ROOT / "compose.yaml", "--project-directory", tmp_path, "config"]
    services = json.loads(subprocess.check_output([*command, "--format=json"], env={"HOME": tmp_path}))["services"]
    assert set(services) == {*SERVICES, "migration", "postgres", "kafka"}
    published = {(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", [])}
    assert published == {("gateway", "127.0.0.1"), ("portal", "127.0.0.1")}
    variables = {name for each in SERVICES for name in services[each]["environment"]}
    assert variables - known_settings() == {"PGUSER", "PGPASSWORD"}
    passwords = {name: each["environment"].get("PGPASSWORD") for name, each in services.items()}
    assert {name: password for name, password in passwords.items() if password} == {
        name: services["postgres"]["environment"][f"{name.upper()}_PASSWORD"] for name in WITH_DATABASE
    }
