"""`make cluster-test`: the chart and the image on a real node."""

import asyncio
import json

import pytest

from tests.drills.node.programs import NODE, running_node
from tests.drills.node.release import core, installed
from tests.drills.node.supplies import IMAGE, RELEASED_IMAGE
from tests.drills.node.traffic import steady_traffic
from tests.support.clients import eventually
from tests.support.instance import reaching
from tests.support.kubernetes.chart import CHART, ROOT, SERVICES
from tests.support.kubernetes.pods import do_the_main_job
from tools.releases import COMMITS, released

# Prints the names that it can connect to. A policy drops packets, so anything but silence is a fault.
CONNECT = """
import json, socket, sys
from concurrent.futures import ThreadPoolExecutor
def connect(name, address):
    try:
        socket.create_connection(tuple(address), 5).close()
        print(name + " ", end="")
    except TimeoutError:
        pass
targets = json.loads(sys.argv[1])
list(ThreadPoolExecutor(len(targets)).map(connect, targets, targets.values()))
"""
PORTS = {"gateway": 7700, "portal": 7701, "identity": 7710, "memory": 7711, "search": 7712, "embedder": 7713}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    print(f"\nThe logs are in {folder}.")
    with running_node(folder) as cluster:
        yield cluster


async def new_writer(release):
    """With the commands of the release that was installed. Returns what `steady_traffic` needs."""
    await release.admin("scope", "create", "busy")
    await release.admin("user", "create", "busy", "wren")
    await release.admin("grant", "busy", "wren", "writer")
    return release.urls["mcp_url"], await release.admin("token", "create", "busy", "wren"), "busy"


async def main_job(release, folder):
    async with reaching(release.urls, folder, release.postgres.url("migration")) as cairn:
        await do_the_main_job(release, cairn)
        developer = await (await cairn.org("acme")).token("dev")
        await cairn.reranker_loaded(developer, "PostgreSQL")


def name_of(pod):
    return pod["metadata"]["name"]


@pytest.fixture(scope="class")
async def release(cluster):
    async with installed(cluster, "new", ROOT, IMAGE) as release:
        yield release


class TestNewInstall:
    async def test_the_main_job_passes(self, release, tmp_path):
        await main_job(release, tmp_path)
        pods = await release.settled()
        assert set(pods) == set(SERVICES)
        for pod, *_ in pods.values():
            assert "Traceback" not in await release.run("kubectl", "logs", name_of(pod))

    async def test_the_policies_refuse_all_but_the_architectures_calls(self, cluster, release):
        pods = {name: pod for name, (pod, *_) in (await release.settled()).items()}
        targets = {name: (pods[name]["status"]["podIP"], port) for name, port in PORTS.items()}
        targets |= {"metrics": (pods["mirror"]["status"]["podIP"], 9464), "postgres": (NODE, release.postgres.port)}
        callers = {name: (release.namespace, name_of(pod)) for name, pod in pods.items()}
        idle = {"name": "idle", "image": pods["gateway"]["spec"]["containers"][0]["image"]}
        idle["command"] = ["python3", "-c", "import time; time.sleep(3600)"]
        for space in ("ingress", "elsewhere"):
            await release.create(core("Namespace", space))
            await eventually(lambda s=space: asyncio.to_thread(cluster.run, "kubectl", "-n", s, "get", "sa", "-o=name"))
            pod = core("Pod", "idle", pods["gateway"]["metadata"]["labels"], spec={"containers": [idle]})
            cluster.run("kubectl", "-n", space, "create", "-f", "-", stdin=json.dumps(pod))
            cluster.run("kubectl", "-n", space, "wait", "--for=condition=Ready", "--timeout=120s", "pod/idle")
            callers[space] = (space, "idle")

        async def reached_by(caller):
            space, pod = callers[caller]
            others = {name: target for name, target in targets.items() if target[0] != own_address(caller)}
            command = ("kubectl", "-n", space, "exec", pod, "--", "python3", "-c", CONNECT, json.dumps(others))
            return set((await asyncio.to_thread(cluster.run, *command)).split())

        def own_address(caller):
            return caller in pods and pods[caller]["status"]["podIP"]

        assert dict(zip(callers, await asyncio.gather(*map(reached_by, callers)), strict=True)) == {
            **{name: {"postgres"} for name in callers},  # no policy of the chart's guards an outside server
            "ingress": {"gateway", "portal", "postgres"},
            "gateway": {"identity", "memory", "search"},
            "portal": {"identity", "memory", "search"},
            "search": {"embedder", "postgres"},
        }
        # It is the policy that refuses: without it, the same calls get through.
        await release.create(
            core(
                "NetworkPolicy",
                "allow-all",
                apiVersion="networking.k8s.io/v1",
                spec={"podSelector": {}, "ingress": [{}], "egress": [{}]},
            )
        )

        async def reaches_everything():
            return await reached_by("notifier") == set(targets)

        await eventually(reaches_everything)
        await release.run("kubectl", "delete", "networkpolicy", "allow-all")

    async def test_no_call_fails_while_every_pod_is_deleted(self, release):
        """As a drain of nodes does: a service's second replica goes as soon as the first one's successor is ready."""

        async def replace(name, replicas):
            for pod in replicas:
                await release.run("kubectl", "delete", "pod", name_of(pod), "--wait=false")
                await asyncio.sleep(2)  # for the Deployment's status to show it
                ready = f"--for=jsonpath={{.status.readyReplicas}}={len(replicas)}"
                await release.run("kubectl", "wait", ready, "--timeout=5m", f"deployment/cairn-{name}")

        before = await release.settled()
        async with steady_traffic("Deleting every pod", *await new_writer(release)):
            for name, replicas in before.items():
                await replace(name, replicas)
            after = await release.settled()
        assert not [name for name in SERVICES if {*map(name_of, before[name])} & {*map(name_of, after[name])}]


async def test_an_upgrade_from_the_last_release_loses_no_write(cluster, tmp_path):
    async with installed(cluster, "upgraded", released(max(COMMITS)).folder, RELEASED_IMAGE) as release:
        async with steady_traffic("Upgrading", *await new_writer(release), may_be_unavailable=True):
            await release.helm("upgrade", CHART, "--reset-then-reuse-values", image={"repository": IMAGE})
            pods = [pod for replicas in (await release.settled()).values() for pod in replicas]
            assert {pod["spec"]["containers"][0]["image"].split(":")[0] for pod in pods} == {IMAGE}
        await release.start_admin()
        await main_job(release, tmp_path)
