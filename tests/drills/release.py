"""The chart in a namespace that enforces `restricted`. Its broker is in the cluster, and its PostgreSQL beside it."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests.drills.outside import forwarding, outside_parties
from tests.support.kubernetes.apiserver import Cluster
from tests.support.kubernetes.chart import COMPONENT, SERVICES
from tests.support.own_postgres import own_postgres
from tools.releases import COMMITS

IMAGE = "localhost/cairn-test"
RELEASED_IMAGE = f"{IMAGE}-format-{max(COMMITS)}"
BROKER = "broker.events.svc:9092"


@dataclass
class Site:
    """All that the test knows of a cluster."""

    cluster: Cluster
    machine: str  # where pods reach this machine
    nodes: list[str]  # their addresses
    network: str  # which holds those addresses
    broker: Callable[[str], dict]  # the spec of a broker's pod, given the address to advertise


def core(kind, name, labels=None, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": labels or {}}, **fields}


def name_of(pod):
    return pod["metadata"]["name"]


async def until(check, what, timeout_s=600):
    """Seldom, since each check starts kubectl or asks a busy service."""
    deadline = time.monotonic() + timeout_s
    while not (value := await check()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        await asyncio.sleep(1.5)
    return value


def start_broker(site):
    labels, pod = {"app": "broker"}, site.broker(BROKER) | {"enableServiceLinks": False}
    pod["terminationGracePeriodSeconds"] = 1
    pod["containers"][0]["readinessProbe"] = {"tcpSocket": {"port": 9092}, "periodSeconds": 2}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    objects = [
        core("Namespace", "events"),
        core("Service", "broker", spec={"selector": labels, "ports": [{"port": 9092}]}),
        core("Deployment", "broker", apiVersion="apps/v1", spec=spec),
    ]
    site.cluster.run("kubectl", "-n", "events", "create", "-f", "-", stdin="".join(map(json.dumps, objects)))
    site.cluster.run("kubectl", "-n", "events", "rollout", "status", "deployment/broker", "--timeout=5m")


class Installation:
    def __init__(self, site, namespace, postgres, outside, stack):
        self.site, self.namespace, self.postgres, self.outside = site, namespace, postgres, outside
        # In place of an ingress controller, a load balancer on loopback sends to a port on each node.
        self._node_ports = {"gateway": [], "portal": []}
        gateway, portal = (stack.enter_context(forwarding("127.0.0.1", each)) for each in self._node_ports.values())
        self.urls = {"mcp_url": f"http://127.0.0.1:{gateway}/mcp", "portal_url": f"http://localhost:{portal}"}

    async def run(self, name, *arguments, stdin=None, namespace=None):
        command = (name, "-n", namespace or self.namespace, *arguments)
        return await asyncio.to_thread(self.site.cluster.run, *command, stdin=stdin)

    async def get(self, *what):
        return json.loads(await self.run("kubectl", "get", *what, "-o", "json"))

    async def create(self, *objects, namespace=None):
        await self.run("kubectl", "create", "-f", "-", stdin="".join(map(json.dumps, objects)), namespace=namespace)

    async def helm(self, verb, *arguments, **values):
        await self.run(
            "helm", verb, "cairn", *arguments, "-f", "-", "--wait", "--timeout=12m", stdin=json.dumps(values)
        )

    async def install(self, tree, image):
        """Over its own minimal values. So many pods share this machine that they reserve less, and may start slowly."""
        chart, small = tree / "helm" / "cairn", {"resources": {"requests": {"cpu": "50m"}}}
        machine = {"to": [{"ipBlock": {"cidr": f"{self.site.machine}/32"}}]}

        def namespace(name):
            return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}

        await self.helm(
            "install",
            *(chart, "-f", chart / "ci" / "minimal-values.yaml"),
            publicUrl=self.urls["mcp_url"].removesuffix("/mcp"),
            portalUrl=self.urls["portal_url"],
            image={"repository": image},
            settings={"CAIRN_WEBHOOK_NETWORKS": f"{self.site.machine}/32"},
            ingress={"enabled": False},
            database={"port": self.postgres.port},
            kafka={"brokers": BROKER, "securityProtocol": "PLAINTEXT", "topic": f"cairn.{self.namespace}"},
            mirror={"existingSecret": "cairn-git"},
            networkPolicy={
                "ingress": {"from": [namespace("ingress"), {"ipBlock": {"cidr": self.site.network}}]},
                "database": machine,
                "kafka": {"to": [namespace("events")], "ports": [9092]},
                "git": machine | {"ports": [urlsplit(self.outside.git_url).port]},
                "webhooks": machine | {"ports": [urlsplit(self.outside.webhook_url).port]},
            },
            defaults=small | {"probes": {"startup": {"failureThreshold": 300}}},
            services={name: small | {"replicas": 2} for name in SERVICES},
        )
        for name, targets in self._node_ports.items():
            spec = (await self.get("service", f"cairn-{name}"))["spec"]
            front = {"type": "NodePort", "selector": spec["selector"], "ports": spec["ports"][:1]}
            await self.create(core("Service", name, spec=front))
            (port,) = (await self.get("service", name))["spec"]["ports"]
            targets += [(node, port["nodePort"]) for node in self.site.nodes]
        await self.start_admin()

    async def start_admin(self):
        """As the install notes say."""
        await self.run("kubectl", "delete", "pod", "cairn-admin", "--ignore-not-found")
        pod = await self.run("kubectl", "get", "configmap", "cairn-admin", "-o", "jsonpath={.data.pod}")
        await self.run("kubectl", "create", "-f", "-", stdin=pod)
        await self.run("kubectl", "wait", "--for=condition=Ready", "--timeout=120s", "pod/cairn-admin")

    async def admin(self, *arguments):
        return (await self.run("kubectl", "exec", "cairn-admin", "--", "cairn", "admin", *arguments)).strip()

    async def python(self, pod, program, *arguments, namespace=None):
        return await self.run("kubectl", "exec", pod, "--", "python3", "-c", program, *arguments, namespace=namespace)

    async def ready(self, settled=False):
        """Waits for every replica, and returns each service's pods. If `settled`, also until none is stopping.

        None may have crashed or met its memory limit.
        """

        async def all_ready():
            items = (await self.get("deployments,pods"))["items"]
            wanted, found = {}, {name: [] for name in SERVICES}
            for item in items:
                if (name := item["metadata"].get("labels", {}).get(COMPONENT)) not in SERVICES:
                    continue
                if item["kind"] == "Deployment":
                    wanted[name] = [True] * item["spec"]["replicas"]
                    continue
                (status,) = item["status"].get("containerStatuses", [{}])
                assert not status.get("restartCount"), (name_of(item), status)
                if "deletionTimestamp" not in item["metadata"]:
                    found[name].append(item | {"ready": status.get("ready")})
                elif settled:
                    return None
            return {name: [pod["ready"] for pod in pods] for name, pods in found.items()} == wanted and found

        return await until(all_ready, "the pods")

    async def logs(self):
        """Of the pods that are there now. They are also kept beside the cluster's logs."""
        options = ("--selector=app.kubernetes.io/name=cairn", "--prefix", "--tail=-1", "--ignore-errors")
        logs = await self.run("kubectl", "logs", *options)
        state = await self.run("kubectl", "get", "pods,events", "-o", "wide")
        with (self.site.cluster.kubeconfig.parent / f"{self.namespace}.log").open("a") as file:
            file.write(state + logs)
        return logs


def _reaching_postgres(postgres, machine):
    labels, ports = {"kubernetes.io/service-name": "cairn-db-rw"}, [{"port": postgres.port}]
    yield core("Service", "cairn-db-rw", spec={"ports": ports})
    endpoints = {"addressType": "IPv4", "ports": ports, "endpoints": [{"addresses": [machine]}]}
    yield core("EndpointSlice", "cairn-db-rw", labels, apiVersion="discovery.k8s.io/v1", **endpoints)
    yield core("Secret", "cairn-db-ca", stringData={"ca.crt": postgres.authority.pem.decode()})
    for login, password in postgres.passwords.items():
        yield core(
            "Secret", f"cairn-login-{login}", stringData={"username": f"cairn_{login}_login", "password": password}
        )


@asynccontextmanager
async def installed(site, namespace, folder, tree, image):
    """`tree` has the chart, and the SQL that prepares PostgreSQL."""
    async with AsyncExitStack() as stack:
        postgres = stack.enter_context(own_postgres())
        postgres.create(f"listen_addresses = '127.0.0.1,{site.machine}'\nmax_connections = 300\n", tree)
        with (postgres.data / "pg_hba.conf").open("a") as file:
            file.write("hostssl cairn all all scram-sha-256\n")
        postgres.run("pg_ctl", "reload", "-D", postgres.data)
        outside = await stack.enter_async_context(outside_parties(folder, site.machine))
        release = Installation(site, namespace, postgres, outside, stack)
        await release.create(core("Namespace", namespace, {"pod-security.kubernetes.io/enforce": "restricted"}))
        at_once = ("--all", "--grace-period=1", "--wait=false")
        stack.push_async_callback(release.run, "kubectl", "delete", "deployments,replicasets,pods", *at_once)
        stack.push_async_callback(release.logs)
        git = core("Secret", "cairn-git", stringData=outside.git_secrets)
        await release.create(git, *_reaching_postgres(postgres, site.machine))
        await release.install(tree, image)
        yield release
