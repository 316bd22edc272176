"""`make cluster-test` and `make kind-test`: the chart and the image on two nodes, with faults under load."""

import asyncio
import json
import os
import re

import pytest

from tests.cli.hooked_client import HookedClient
from tests.drills.kind import running_kind
from tests.drills.node.programs import running_nodes
from tests.drills.release import BROKER, IMAGE, RELEASED_IMAGE, core, installed, name_of, start_broker, until
from tests.drills.traffic import Report, new_traffic
from tests.support.instance import new_team, reaching
from tests.support.kubernetes.chart import CHART, ROOT, SERVICES
from tests.support.kubernetes.pods import do_the_main_job
from tests.support.skills import SCRIPT, approved_skill
from tests.support.workplace import Workplace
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
# Prints how far each worker has read the topic.
READERS = """
import os, sys
from kafka import KafkaConsumer, TopicPartition
topic, brokers = os.environ["CAIRN_KAFKA_TOPIC"], os.environ["CAIRN_KAFKA_BROKERS"]
for worker in sys.argv[1:]:
    group = KafkaConsumer(bootstrap_servers=brokers, group_id=f"{topic}.{worker}", enable_auto_commit=False)
    print(worker, sum(group.committed(TopicPartition(topic, each)) or 0 for each in group.partitions_for_topic(topic)))
    group.close()
"""
WORKERS = ("embedder", "mirror", "comparer", "notifier")
METRICS = "from urllib.request import urlopen; print(urlopen('http://127.0.0.1:9464/metrics').read().decode())"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    print(f"\nThe logs are in {folder}.")
    with (running_kind if os.environ.get("CAIRN_TEST_CLUSTER") == "kind" else running_nodes)(folder) as site:
        start_broker(site)
        yield site


@pytest.fixture(scope="module")
def report(site):
    with (site.cluster.kubeconfig.parent / "failed-calls.log").open("w") as failures:
        yield (report := Report(failures))
    print(f"\n\n{report.summary()}")


@pytest.fixture
def main_job(tmp_path, monkeypatch):
    """A note, a rule, a skill, a task and a table, each from one person to another."""

    async def run(release):
        async with reaching(release.urls, tmp_path, release.postgres.url("migration")) as cairn:
            await do_the_main_job(release, cairn)
            team = await new_team(await cairn.org("shop"))
            trigger = {"on": "command", "pattern": "^npm install", "action": "block"}
            await team.approved("Install with pnpm.", kind="convention", triggers=[trigger])
            await approved_skill(team, "deploy", more=SCRIPT)
            await cairn.reranker_loaded(team.reader, "pnpm")

            work = Workplace(tmp_path, team)
            with monkeypatch.context() as patch:
                patch.setenv("HOME", str(work.home))
                for name in [name for name in os.environ if name.startswith("XDG_") or name == "CLAUDE_CONFIG_DIR"]:
                    patch.delenv(name)
                await work.json("connect", "claude-code")
                await (agent := HookedClient(work, "claude-code")).start()
                assert "Install with pnpm." in (await agent.run("cd web && npm install")).refusal
                assert not (await agent.run("pnpm install")).refusal

                await work.json("skills", "sync")
                assert work.read(".claude/skills/deploy/scripts/run.sh").encode() == SCRIPT["scripts/run.sh"]

                work.write({"builds.csv": "name,seconds\napi,40\nweb,2\n"})
                await work.json("table", "import", "builds.csv", "--key", "name")
            total = await team.reader.call("table_query", table="builds", metric="sum", of="seconds")
            assert total["value"] == 42

            task = await team.note("Move the API to pnpm.", kind="task")
            claimed = await team.maintainers_agent.call("task_claim", id=task["id"])
            await team.maintainers_agent.call("task_report", claim=claimed["claim"]["id"], state="done")
            assert (await team.reader.read(task))["task_state"] == "done"

    return run


@pytest.fixture(scope="class")
async def release(site, tmp_path_factory):
    async with installed(site, "new", tmp_path_factory.mktemp("new"), ROOT, IMAGE) as release:
        yield release


@pytest.fixture(scope="class")
async def traffic(release, report):
    async with new_traffic(release, report) as traffic:
        await traffic.add_tasks_and_rows()
        yield traffic


class TestNewInstall:
    async def test_the_main_job_passes(self, release, main_job):
        for name, pods in (await release.ready()).items():
            assert len({pod["spec"]["nodeName"] for pod in pods}) == 2, f"Both replicas of {name} are on one node."
        await main_job(release)
        assert "Traceback" not in await release.logs()

    async def test_the_policies_refuse_all_but_the_architectures_calls(self, site, release):
        """A service's first replica calls each other service's second."""
        pods = await release.ready()
        targets = {name: (pods[name][1]["status"]["podIP"], port) for name, port in PORTS.items()}
        targets["metrics"] = (pods["mirror"][1]["status"]["podIP"], 9464)
        targets |= {"postgres": (site.machine, release.postgres.port), "broker": BROKER.split(":")}
        callers = {name: (release.namespace, name_of(pod)) for name, (pod, _) in pods.items()}
        gateway = pods["gateway"][0]
        idle = {"name": "idle", "image": gateway["spec"]["containers"][0]["image"]}
        idle["command"] = ["python3", "-c", "import time; time.sleep(3600)"]
        for space in ("ingress", "elsewhere"):
            await release.create(core("Namespace", space))
            await until(lambda s=space: release.run("kubectl", "get", "sa", "-o=name", namespace=s), "an account")
            pod = core("Pod", "idle", gateway["metadata"]["labels"], spec={"containers": [idle]})
            await release.create(pod, namespace=space)
            await release.run("kubectl", "wait", "--for=condition=Ready", "--timeout=120s", "pod/idle", namespace=space)
            callers[space] = (space, "idle")

        async def reached_by(caller):
            space, pod = callers[caller]
            return set((await release.python(pod, CONNECT, json.dumps(targets), namespace=space)).split())

        assert dict(zip(callers, await asyncio.gather(*map(reached_by, callers)), strict=True)) == {
            **{name: {"postgres", "broker"} for name in callers},  # no policy of the chart's guards these two
            "ingress": {"gateway", "portal", "postgres", "broker"},
            "gateway": {"identity", "memory", "search"},
            "portal": {"identity", "memory", "search"},
            "identity": {"postgres"},
            "search": {"embedder", "postgres"},
        }
        # It is the policy that refuses: without it, the same calls get through.
        anything = {"podSelector": {}, "ingress": [{}], "egress": [{}]}
        await release.create(core("NetworkPolicy", "allow-all", apiVersion="networking.k8s.io/v1", spec=anything))

        async def reaches_everything():
            return await reached_by("notifier") == set(targets)

        await until(reaches_everything, "the policy to allow all", 60)
        await release.run("kubectl", "delete", "networkpolicy", "allow-all")

    async def test_no_call_fails_while_every_pod_is_deleted(self, release, traffic):
        """As a drain of the nodes does: the second replicas go as soon as the first ones' successors are ready."""
        before = await release.ready()
        async with traffic.during("Deleting every pod"):
            for pods in zip(*before.values(), strict=True):
                await release.run("kubectl", "delete", "pod", *map(name_of, pods), "--wait=false")
                await release.ready()
            after = await release.ready(settled=True)
        assert not [name for name in SERVICES if {*map(name_of, before[name])} & {*map(name_of, after[name])}]

    async def test_no_call_fails_while_the_broker_is_stopped(self, release, traffic):
        async def broker(*arguments):
            return await release.run("kubectl", *arguments, namespace="events")

        async def has_stopped():
            return not await broker("get", "pods", "-o=name")

        async with traffic.during("Stopping the broker"):
            await broker("scale", "deployment/broker", "--replicas=0")
            try:
                await until(has_stopped, "the broker to stop")
                await traffic.goes_on()
                (newest,) = await traffic.sql("SELECT max(key) FROM memories WHERE kind = 'fact'")
                await until(
                    lambda: traffic.sql(f"SELECT 1 FROM vectors WHERE memory_key = {newest}"), "polling to find it"
                )
                assert await traffic.sql("SELECT 1 FROM outbox"), "Nothing waits for the broker, so it was not in use."
            finally:
                await broker("scale", "deployment/broker", "--replicas=1")
            await until(lambda: traffic.sql("SELECT 1 WHERE NOT EXISTS (SELECT FROM outbox)"), "the outbox to empty")

            # Polling would hide a worker that no longer listens.
            async def offsets():
                lines = await release.python("deployment/cairn-memory", READERS, *WORKERS)
                return {worker: int(offset) for worker, offset in map(str.split, lines.splitlines())}

            async def all_read_on():
                return all(offset > first[worker] for worker, offset in (await offsets()).items())

            first = await offsets()
            await until(all_read_on, "each worker to read from the broker again", 120)

    async def test_calls_are_told_to_retry_while_postgresql_restarts(self, release, traffic):
        """It stops as in a crash, and starts again once a call has failed."""

        async def has_failed():
            return traffic.failures

        async with traffic.during("Restarting PostgreSQL", may_fail_with=["unavailable"]):
            await asyncio.to_thread(release.postgres.crash)
            try:
                await until(has_failed, "a call to fail")
            finally:
                await asyncio.to_thread(release.postgres.start)
            await release.ready()

    async def test_no_call_fails_while_the_gateway_and_search_scale(self, release, traffic):
        served = {
            "gateway": r'cairn_http_requests_total{[^}]*route="[^"]*mcp[^}]*} [1-9]',
            "search": r'cairn_rpc_served_total{[^}]*method="[^"]*Search"[^}]*} [1-9]',
        }

        async def scale(replicas):
            await release.run(
                "kubectl", "scale", "deployment", "cairn-gateway", "cairn-search", f"--replicas={replicas}"
            )
            return await release.ready(settled=True)

        async with traffic.during("Scaling to 4 and to 1"):
            pods = await scale(4)
            for name, pattern in served.items():
                for pod in pods[name]:

                    async def has_served(pod=pod, pattern=pattern):
                        return re.search(pattern, await release.python(name_of(pod), METRICS))

                    await until(has_served, f"{name_of(pod)} to get calls", 180)
            await scale(1)

    async def test_the_workers_have_missed_nothing(self, traffic):
        await traffic.workers_catch_up()


async def test_an_upgrade_from_the_last_release_loses_no_write(site, report, main_job, tmp_path):
    async with (
        installed(site, "upgraded", tmp_path, released(max(COMMITS)).folder, RELEASED_IMAGE) as release,
        new_traffic(release, report) as traffic,
    ):
        async with traffic.during(f"Upgrading from format {max(COMMITS)}", may_fail_with=["unavailable"]):
            await release.helm("upgrade", CHART, "--reset-then-reuse-values", image={"repository": IMAGE})
            pods = [pod for replicas in (await release.ready(settled=True)).values() for pod in replicas]
            assert {pod["spec"]["containers"][0]["image"].split(":")[0] for pod in pods} == {IMAGE}
        await release.start_admin()
        await traffic.workers_catch_up()
        await main_job(release)
