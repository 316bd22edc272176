"""Models that are slow, away, fussy or replaced (promises 6 and 8)."""

import asyncio
import random
import string

import pytest

from cairn_db.operator import status
from tests.support.clients import eventually
from tests.support.instance import CAIRN, environment, new_team, reaching, running_instance, stop
from tests.support.outside.model_server import model_server
from tools.processes import free_port


@pytest.fixture(scope="module")
async def ollama(tmp_path_factory, migrated_database):
    async with model_server(background=0.6, max_tokens=256) as server:
        data = tmp_path_factory.mktemp("ollama") / "data"
        async with running_instance(data, migrated_database(), embedder="ollama", ollama_url=server.url) as cairn:
            yield server, cairn


@pytest.fixture
async def fussy(ollama):
    server, cairn = ollama
    return server, cairn, await new_team(await cairn.org())


async def test_e5_the_floor_belongs_to_the_model_and_nomic_gets_its_prefixes(fussy):
    server, cairn, team = fussy
    memory = await team.note("Deployments drain connections first.")
    await cairn.embedded()
    assert await team.reader.found("drain connections", mode="vector") == [memory["id"]]
    silence = await team.reader.search(query="sourdough starter")
    assert (silence["results"], silence["mode"], silence.get("degraded")) == ([], "hybrid", None)
    assert {"search_document: Deployments drain connections first.", "search_query: sourdough starter"} <= {
        *server.texts
    }
    assert server.models == {"nomic-embed-text"}


async def test_a_provider_gets_a_new_text_only_once_it_has_passed_the_secret_scan(fussy):
    server, cairn, team = fussy
    rule = await team.note("Harbour cranes stop lifting during storms.")
    await cairn.embedded()
    made = await team.writer.create(body="Storms: harbour cranes.", scope=team.scope)
    assert (made["similar"][0]["id"], made.get("degraded")) == (rule["id"], None)
    assert "search_query: Storms: harbour cranes." in server.texts

    key = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
    assert (await team.writer.refusal("memory_create", body=f"Cranes use {key}", scope=team.scope))[
        "error"
    ] == "secret_detected"
    await team.note("Written after the refusal.")
    await cairn.embedded()
    assert not [text for text in server.texts if key in text]


async def test_e2_refused_chunks_are_split_until_all_is_embedded(fussy):
    server, cairn, team = fussy
    numbers = [str(number) for number in range(100_000, 114_000)]
    await team.note(" ".join(numbers))
    after = await team.note("Written after the table.")
    await cairn.embedded()
    assert set(numbers) <= set(" ".join(server.texts).split())
    assert (await team.reader.found("written after table", mode="vector"))[0] == after["id"]
    assert (await status.status(cairn.db))["dead_letters"] == 0


async def test_e3_an_outage_loses_nothing_and_dead_letters_nothing(fussy):
    server, cairn, team = fussy
    server.is_down = True
    memory = await team.note("Written during the outage.")
    found = await team.reader.search(query="outage")
    assert ([hit["id"] for hit in found["results"]], found["mode"]) == ([memory["id"]], "text")
    assert "busy or down" in found["degraded"]
    assert (await status.status(cairn.db))["embedding_backlog"] == 1

    server.is_down = False
    await cairn.embedded()
    assert "degraded" not in await team.reader.search(query="outage")
    assert (await status.status(cairn.db))["dead_letters"] == 0


async def test_poison_holds_up_nothing_and_can_be_replayed(fussy):
    server, cairn, team = fussy
    server.poison = "arsenic"
    poisoned, fine = await team.note("Contains arsenic compounds."), await team.note("Contains nothing harmful.")
    await cairn.embedded()
    listed = (await cairn.admin("dead-letters", "list")).out
    assert (poisoned["id"] in listed, fine["id"] in listed, "arsenic" in listed) == (True, False, False)
    found = await team.reader.search(query="compounds")
    assert (found["results"][0]["id"], found["mode"]) == (poisoned["id"], "hybrid")
    assert "no vector yet" in found["degraded"]
    assert "degraded" not in await (await team.org.user("other", "data")).search(query="compounds")

    server.poison = ""
    assert (await cairn.admin("dead-letters", "replay")).status == 0
    await cairn.embedded()
    assert "degraded" not in await team.reader.search(query="compounds")


async def test_a_long_note_holds_up_no_short_one(fussy):
    server, cairn, team = fussy
    server.holds = "Interminable"
    server.answering.clear()
    try:
        long = await team.note("Interminable minutes of the meeting. " * 7000)
        short = await team.note("Brief remarks follow.")
        assert await eventually(lambda: team.reader.found("brief remarks", mode="vector")) == [short["id"]]
        assert "no vector yet" in (await team.reader.search(query="minutes"))["degraded"]
    finally:
        server.answering.set()
    await cairn.embedded()
    assert await team.reader.found("interminable minutes meeting", mode="vector") == [long["id"]]


async def test_what_version_1_embedded_whole_gains_a_vector_for_each_passage(fussy):
    server, cairn, team = fussy
    memory = await team.note("# Kitchen\n\n## Kettles\n\nDescale monthly.\n\n## Ovens\n\nPreheat first.")
    of_it = "memory_key = (SELECT key FROM memories WHERE id = %(id)s::uuid)"

    async def numbers():
        await cairn.embedded()
        rows = await cairn.sql(f"SELECT passage FROM vectors WHERE {of_it} ORDER BY chunk", id=memory["id"])
        return [row["passage"] for row in rows]

    assert await numbers() == [0, 1]
    assert any("Kitchen > Ovens" in text and "Descale" not in text for text in server.texts)
    await cairn.sql(
        f"WITH gone AS (DELETE FROM vectors WHERE {of_it} RETURNING *) SELECT store_vectors("
        "min(model_id), %(id)s::uuid, 1, (array_agg(embedding))[:1]) FROM gone",
        id=memory["id"],
    )
    await cairn.sql(  # as the upgrade queues it
        "INSERT INTO uncut (memory_key, has_passages) SELECT key, true FROM memories WHERE id = %(id)s::uuid"
        " ON CONFLICT DO NOTHING",
        id=memory["id"],
    )
    assert await numbers() == [0, 1]


async def test_e4_a_model_that_is_still_loading_blocks_nothing(tmp_path, migrated_database):
    url, port, portal_port = migrated_database(), free_port(), free_port()
    async with model_server() as server:
        server.answering.clear()
        command = [*CAIRN, "up", "--data", tmp_path, "--port", str(port), "--portal-port", str(portal_port)]
        settings = environment(database_url=url, embedder="ollama", ollama_url=server.url)
        process = await asyncio.create_subprocess_exec(*command, env=settings, stdout=asyncio.subprocess.PIPE)
        try:
            welcome = await asyncio.wait_for(process.stdout.readuntil(b" connect --url"), 120)
            urls = {"mcp_url": f"http://127.0.0.1:{port}/mcp", "portal_url": f"http://127.0.0.1:{portal_port}"}
            assert urls["mcp_url"] in welcome.decode()
            async with reaching(urls, tmp_path, url) as cairn:
                agent = await (await cairn.org()).user("early")
                memory = await agent.write("Written before the model.")
                found = await agent.search(query="written")
                assert (found["results"][0]["id"], "still loading" in found["degraded"]) == (memory["id"], True)
                server.answering.set()
                await cairn.embedded()
                assert "degraded" not in await agent.search(query="written")
        finally:
            await stop(process)
