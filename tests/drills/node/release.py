"""The chart on the node, in a namespace that enforces `restricted`, with a PostgreSQL outside the cluster."""

import asyncio
import json
from contextlib import asynccontextmanager

from tests.drills.node.programs import NODE, PODS
from tests.support.kubernetes.chart import COMPONENT, SERVICES
from tests.support.own_postgres import own_postgres

# In place of an ingress controller: copies of two Services, at addresses that are known before the install.
_FRONT = {"gateway": "10.96.0.11", "portal": "10.96.0.12"}


def core(kind, name, labels=None, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": labels or {}}, **fields}


class Installation:
    def __init__(self, cluster, namespace, postgres):
        self.cluster, self.namespace, self.postgres = cluster, namespace, postgres
        self.urls = {"mcp_url": f"http://{_FRONT['gateway']}:7700/mcp", "portal_url": f"http://{_FRONT['portal']}:7701"}

    async def run(self, name, *arguments, stdin=None):
        return await asyncio.to_thread(self.cluster.run, name, "-n", self.namespace, *arguments, stdin=stdin)

    async def create(self, *objects):
        await self.run("kubectl", "create", "-f", "-", stdin="".join(map(json.dumps, objects)))

    async def helm(self, verb, *arguments, **values):
        given = ["-f", "-"] if values else []
        await self.run("helm", verb, "cairn", *arguments, *given, "--wait", "--timeout=10m", stdin=json.dumps(values))

    async def install(self, tree, image):
        """With its own minimal values. It keeps the chart's replicas, probes and limits, and reserves less CPU."""
        chart, small = tree / "helm" / "cairn", {"resources": {"requests": {"cpu": "50m"}}}
        await self.helm(
            "install",
            *(chart, "-f", chart / "ci" / "minimal-values.yaml"),
            publicUrl=self.urls["mcp_url"].removesuffix("/mcp"),
            portalUrl=self.urls["portal_url"],
            image={"repository": image},
            ingress={"enabled": False},
            database={"port": self.postgres.port},
            networkPolicy={"database": {"to": [{"ipBlock": {"cidr": f"{NODE}/32"}}]}},
            defaults=small,
            services={"embedder": small},
        )
        for name, address in _FRONT.items():
            spec = json.loads(await self.run("kubectl", "get", "service", f"cairn-{name}", "-o", "json"))["spec"]
            await self.create(
                core("Service", name, spec={"clusterIP": address, "selector": spec["selector"], "ports": spec["ports"]})
            )
        await self.start_admin()

    async def start_admin(self):
        """As the install notes say."""
        await self.run("kubectl", "delete", "pod", "cairn-admin", "--ignore-not-found")
        pod = await self.run("kubectl", "get", "configmap", "cairn-admin", "-o", "jsonpath={.data.pod}")
        await self.run("kubectl", "create", "-f", "-", stdin=pod)
        await self.run("kubectl", "wait", "--for=condition=Ready", "--timeout=120s", "pod/cairn-admin")

    async def admin(self, *arguments):
        return (await self.run("kubectl", "exec", "cairn-admin", "--", "cairn", "admin", *arguments)).strip()

    async def pods(self):
        """Each service's, including those that are stopping."""
        found = {}
        for pod in json.loads(await self.run("kubectl", "get", "pods", "-o", "json"))["items"]:
            if (name := pod["metadata"].get("labels", {}).get(COMPONENT)) in SERVICES:
                found.setdefault(name, []).append(pod)
        return found

    async def settled(self):
        """Waits until every pod is ready and none is stopping. None may have crashed or met its memory limit."""
        await self.run("kubectl", "rollout", "status", "deployments", "--timeout=10m")
        async with asyncio.timeout(180):
            while True:
                pods = await self.pods()
                everyone = [pod for replicas in pods.values() for pod in replicas]
                if not any("deletionTimestamp" in pod["metadata"] for pod in everyone):
                    break
                await asyncio.sleep(2)
        assert not [each for pod in everyone for each in pod["status"]["containerStatuses"] if each["restartCount"]]
        return pods


def _reaching_postgres(postgres):
    labels, ports = {"kubernetes.io/service-name": "cairn-db-rw"}, [{"port": postgres.port}]
    yield core("Service", "cairn-db-rw", spec={"ports": ports})
    endpoints = {"addressType": "IPv4", "ports": ports, "endpoints": [{"addresses": [NODE]}]}
    yield core("EndpointSlice", "cairn-db-rw", labels, apiVersion="discovery.k8s.io/v1", **endpoints)
    yield core("Secret", "cairn-db-ca", stringData={"ca.crt": postgres.authority.pem.decode()})
    for login, password in postgres.passwords.items():
        yield core(
            "Secret", f"cairn-login-{login}", stringData={"username": f"cairn_{login}_login", "password": password}
        )


@asynccontextmanager
async def installed(cluster, namespace, tree, image):
    """`tree` has the chart, and the SQL that prepares PostgreSQL."""
    with own_postgres() as postgres:
        postgres.create(f"listen_addresses = '127.0.0.1,{NODE}'\nmax_connections = 200\n", tree)
        with (postgres.data / "pg_hba.conf").open("a") as file:
            file.write(f"hostssl cairn all {PODS} scram-sha-256\n")
        postgres.run("pg_ctl", "reload", "-D", postgres.data)
        release = Installation(cluster, namespace, postgres)
        await release.create(core("Namespace", namespace, {"pod-security.kubernetes.io/enforce": "restricted"}))
        try:
            await release.create(*_reaching_postgres(postgres))
            await release.install(tree, image)
            yield release
        finally:
            logs = ("logs", "--selector=app.kubernetes.io/name=cairn", "--prefix", "--tail=-1", "--ignore-errors")
            with (cluster.kubeconfig.parent / f"{namespace}.log").open("w") as log:
                for command in (("get", "pods,events", "-o", "wide"), logs):
                    log.write(cluster.attempt("kubectl", "-n", namespace, *command).stdout)
            await release.run("kubectl", "delete", "deployments,services,pods", "--all", "--grace-period=1")
