"""All the services with Kafka's protocol, mutual TLS, metrics, JSON logs and every request traced."""

import json
import re
from dataclasses import dataclass

import pytest

from cairn_core.data_folder import DataFolder
from cairn_core.proofs import cookie_proof, token_proof
from cairn_db.operator import mirrors
from cairn_db.operator.logins import provision_logins
from cairn_server.serve import Service
from tests.support.certificates import Authority
from tests.support.clients import eventually
from tests.support.instance import Instance, Team, new_team, reaching
from tests.support.kubernetes.alerts import alerts, dashboard_queries
from tests.support.outside.collector import Collector, collecting
from tests.support.outside.git_remotes import Repository
from tests.support.replicas import Replica, free_address, started
from tests.system import test_main_job
from tools.mesh import kafka_settings, own_broker


@dataclass
class Observed:
    replicas: dict[str, Replica]
    collector: Collector
    instance: Instance
    team: Team

    async def whole_trace(self, body):
        """Writes until one trace has reached both workers, which first have to join their consumer groups."""
        earlier, writes = {span.trace_id for _, span in self.collector.spans()}, 0
        steps = {
            ("cairn-gateway", "POST /mcp"),
            ("cairn-gateway", "CreateMemory"),
            ("cairn-memory", "CreateMemory"),
            ("cairn-memory", "publish"),
            ("cairn-embedder", "consume EmbeddingConsumer"),
            ("cairn-mirror", "consume MirrorConsumer"),
        }

        async def arrived():
            nonlocal writes
            if (writes := writes + 1) % 30 == 1:
                await self.team.note(f"{body} {writes}")
            traces = {}
            for service, span in self.collector.spans():
                if span.trace_id not in earlier:
                    traces.setdefault(span.trace_id, []).append((service, span))
            for trace in traces.values():
                ids = {b""} | {span.span_id for _, span in trace}
                has_no_orphan = all(span.parent_span_id in ids for _, span in trace)
                if has_no_orphan and steps <= {(service, span.name) for service, span in trace}:
                    return trace
            return None

        return await eventually(arrived, 180)


@pytest.fixture(scope="module")
async def observed(tmp_path_factory, migrated_database):
    folder, url, authority = tmp_path_factory.mktemp("observed"), migrated_database(), Authority()
    DataFolder(folder / "data").open_lock("up").close()
    logins, broker = await provision_logins(url, DataFolder(folder / "data").key()), own_broker(folder)
    addresses = {f"{name}_address": free_address() for name in Service}
    urls = {
        "public_url": f"http://{addresses['gateway_address']}",
        "portal_url": f"http://{addresses['portal_address']}",
    }
    with collecting() as collector, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OTEL_BSP_SCHEDULE_DELAY", "200")
        shared = addresses | urls | kafka_settings(broker) | {"drain_s": 0, "sweep_s": 3600}
        shared |= {
            "otlp_endpoint": collector.url,
            "trace_sample_ratio": 1,
            "log_format": "json",
            "log_unsafe_text": None,
        }
        replicas = {
            name.value: Replica(
                name.value,
                folder,
                listen=addresses[f"{name}_address"],
                database_url=logins.get(name),
                tls_dir=authority.issue(folder / name, name),
                **shared,
            )
            for name in Service
        }
        try:
            if broker:
                await broker.start()
            reached_at = urls | {"mcp_url": f"{urls['public_url']}/mcp"}
            async with started(*replicas.values()), reaching(reached_at, folder / "data", url) as instance:
                for replica in replicas.values():
                    await replica.listening()
                team = await new_team(await instance.org("okapi"))
                await mirrors.add_mirror(instance.db, team.scope, str(Repository(folder / "memory.git").create().path))
                yield Observed(replicas, collector, instance, team)
        finally:
            if broker:
                await broker.kill()


async def test_one_trace_runs_from_the_mcp_call_to_the_embedder_and_the_mirror(observed):
    trace = await observed.whole_trace("Deploy on Mondays.")
    assert [span.name for _, span in trace if not span.parent_span_id] == ["POST /mcp"]
    assert {"cairn-memory", "cairn-embedder", "cairn-mirror"} <= {
        s for s, span in trace if span.name.startswith("SQL ")
    }


async def test_the_main_job_through_separate_services(observed, chromium):
    main_job = test_main_job.test_a_teammate_learns_why_and_an_outsider_learns_nothing
    await main_job(observed.instance, await observed.instance.org(), chromium, "auto")


async def test_each_metric_of_an_alert_or_the_dashboard_is_in_a_real_scrape(observed):
    await observed.team.reader.search(query="deploy")
    scraped = [sample for replica in observed.replicas.values() for sample in await replica.samples()]
    queries = " ".join([*(alert["expr"] for alert in alerts()), *dashboard_queries()])
    named = set(re.findall(r"\b(?:cairn|process)_\w+", queries))
    assert len(named) > 10
    assert named - {sample.name for sample in scraped} == set()
    queues = {queue for choice in re.findall(r'queue=~?"([^"]+)"', queries) for queue in choice.split("|")}
    assert queues == {sample.labels["queue"] for sample in scraped if sample.name == "cairn_backlog"}
    assert {sample.labels["component"] for sample in scraped if sample.name == "cairn_ready" and sample.value} == set(
        Service
    )


async def test_nothing_of_a_tenant_is_in_a_log_a_span_or_a_metric(observed):
    team, word = observed.team, "xylophone"
    link = await team.org.link("rui")
    person = await observed.instance.person().sign_in(link)
    memory = await team.approved(f"The {word} is tuned.", title=word, tags=[word])
    await team.reader.search(query=word, scope=team.scope)
    await team.reader.refusal("memory_get", id=word)
    await team.reader.post("resources/read", {"uri": f"cairn://{word}"})
    await team.reader.post("tools/call", {"name": [word], "arguments": word})
    await team.reader.post(f"notifications/{word}")
    await team.reader.with_headers({"Host": word, "traceparent": word}).post("ping")
    await person.get(f"/{word}", q=word)
    await person.http.request("PATCH", f"/reviews/{word}")
    await observed.whole_trace(word)

    private = [
        word,
        team.org.name,
        "wren",
        memory["id"],
        link.rpartition("/")[2],
        person.cookie,
        cookie_proof(person.cookie),
    ]
    private += [text for agent in (team.writer, team.reader) for text in (agent.token, token_proof(agent.token))]
    reported = [str(request) for request in list(observed.collector.requests)]
    for replica in observed.replicas.values():
        reported += [
            replica.log.replace(str(replica.settings["tls_dir"].parent), ""),
            (await replica.private("/metrics")).text,
        ]
    assert [text for text in private if any(text in report for report in reported)] == []
    assert any(span.name.startswith("POST /sign-in/{") for _, span in observed.collector.spans())


async def test_a_stopped_worker_shows_in_the_backlog_and_in_a_log_line_of_the_trace(observed):
    team, memory_service = observed.team, observed.replicas["memory"]

    async def backlog():
        return {s.labels["queue"]: s.value for s in await memory_service.samples() if s.name == "cairn_backlog"}

    async def is_worked_off():
        return not any((await backlog()).values())

    await eventually(is_worked_off)
    for name in ("embedder", "mirror"):
        assert await observed.replicas[name].stop() == 0
    await team.writer.ask_review(await team.note("Nobody embeds this."))
    waiting = await backlog()
    assert waiting["embedder"] == waiting["mirror"] > 0
    assert waiting["reviews"] == 1
    assert await memory_service.metric("cairn_backlog_age_seconds", queue="embedder") > 0

    assert (await team.reader.search(query="embeds"))["degraded"]
    lines = {name: [json.loads(line) for line in each.log.splitlines()] for name, each in observed.replicas.items()}
    complaint = [line for line in lines["search"] if "EmbedQuery failed" in line["message"]][-1]
    assert complaint["service"] == "cairn-search"

    async def its_trace_arrived():
        return any(
            (span.name, span.trace_id.hex()) == ("POST /mcp", complaint["trace_id"])
            for _, span in observed.collector.spans()
        )

    await eventually(its_trace_arrived)
    assert [line for logged in lines.values() for line in logged if "exception" in line] == []
