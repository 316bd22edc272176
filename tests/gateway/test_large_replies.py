"""Pages and replies of many notes that are as large as the limits allow, in characters of four bytes."""

import asyncio
import json
from dataclasses import dataclass
from types import SimpleNamespace

import psycopg
import pytest

from cairn_api.v1 import imports_pb2, memory_pb2, upkeep_pb2
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_db.database import open_database
from cairn_identity.actions import scopes
from cairn_memory.notes.intake import Intake
from cairn_memory.rpc import MemoryService
from cairn_runtime.settings import CacheSettings, DatabaseSettings, Limits
from tests.support.instance import Team, new_team, run_cairn, running_instance

WIDE = "🙂"
NOTES = 200  # the most that a list may ask for
LONG_ONES = 70  # whose bodies alone pass gRPC's 16 MiB
MOST_BYTES = 8 * 2**20
LABEL_BYTES = 150_000  # of one note and its request, which a page that decides on it must show


WIDEN = """
SET session_replication_role = replica;
UPDATE revisions SET title = repeat('🙂', 300), source = repeat('🙂', 2000),
  tags = ARRAY(SELECT rpad(body || n, 64, '🙂') FROM generate_series(1, 20) n),
  anchors = ARRAY(SELECT rpad(body || n, 1000, '🙂') FROM generate_series(1, 20) n),
  body = body || CASE WHEN body ~ 'long' THEN repeat('🙂', 65000) ELSE '' END;
UPDATE memories m SET title = r.title, tags = r.tags FROM revisions r WHERE (memory_id, number) = (m.id, served_revision);
UPDATE reviews SET note = repeat('🙂', 12000);  -- as many askers' notes make it
"""


@dataclass
class Large:
    team: Team
    notes: list  # each has an open review, in one batch
    service: MemoryService

    @property
    def reviews(self):
        return [note["review"]["id"] for note in self.notes]

    async def rpc(self, request):
        """As the maintainer's browser. Returns the reply, which must leave room under gRPC's limit."""
        method = request.DESCRIPTOR.name.removesuffix("Request")
        context = SimpleNamespace(invocation_metadata=lambda: [("cairn-proof", self.team.maintainer.proof)])
        reply = await getattr(self.service, method)(request, context)
        assert (method, reply.ByteSize() < MOST_BYTES) == (method, True)
        return reply

    async def page(self, path, person=None):
        page = await (person or self.team.maintainer).http.get(path, timeout=300)
        assert (path, page.status_code, len(page.content) < NOTES * LABEL_BYTES) == (path, 200, True)
        return page.text


@pytest.fixture(scope="module")
async def large(tmp_path_factory, migrated_database):
    """In an instance of its own, whose model would otherwise work on these for minutes."""
    async with running_instance(
        tmp_path_factory.mktemp("large") / "data", migrated_database(), embedder="none"
    ) as cairn:
        team, notes = await new_team(await cairn.org()), []
        bodies = [f"Walrus {number}{' long' * (number < LONG_ONES)}." for number in range(NOTES)]
        changes = [json.dumps({"action": "create", "content": {"body": b}, "request_review": True}) for b in bodies]
        for start in range(0, NOTES, 20):
            part = changes[start : start + 20]
            notes += (await team.writer.call("import_apply", scope=team.scope, changes=part))["results"]
        edited = await team.writer.write("Draft 0, long.")
        for revision in range(1, LONG_ONES):
            await team.writer.update(id=edited["id"], expected_revision=revision, body=f"Draft {revision}, long.")
        with psycopg.connect(cairn.database_url, options="-c search_path=cairn,public") as sql:
            sql.execute(WIDEN)  # far quicker than sending them so
        await cairn.sql(
            "SELECT record_suspicion('contradicts', a, 1, b, 1, 1, '{0,1000}', '{0,1000}') "
            "FROM unnest(%(ids)s::uuid[], (%(ids)s::uuid[])[2:]) pair (a, b) WHERE b IS NOT NULL",
            ids=[note["id"] for note in notes],
        )
        async with open_database(DatabaseSettings(database_url=(await cairn.logins())["memory"]), "memory") as db:
            parts = db, Intake(Limits(), SecretScanner(CacheSettings().cache_dir)), asyncio.Event()
            yield Large(team, notes, MemoryService(*parts))
    assert "Traceback" not in cairn.log()


async def test_a_list_is_cut_by_size_and_skips_nothing(large):
    page = await large.team.reader.list(limit=NOTES, group_by="tag")
    assert (page["total"], len(page["groups"]) + page["groups_omitted"]) == (NOTES, 20 * NOTES)
    seen, request = [], memory_pb2.ListMemoriesRequest(limit=NOTES)
    while (page := await large.rpc(request)).has_more:
        seen, request.cursor = [*seen, *page.results], page.cursors[-1]
    assert [row.id for row in (*seen, *page.results)] == [note["id"] for note in reversed(large.notes)]


async def test_what_waits_for_a_maintainer_loads(large):
    batch = large.notes[0]["review"]["batch_id"]
    assert (await large.rpc(upkeep_pb2.ListConflictsRequest(limit=NOTES))).total == NOTES - 1
    assert (await large.rpc(memory_pb2.ListQueueRequest(limit=NOTES, as_overview=True))).total == NOTES
    assert (await large.rpc(memory_pb2.ListReviewsRequest(limit=NOTES))).total == NOTES
    assert (await large.rpc(imports_pb2.GetBatchItemsRequest(id=batch, review_ids=large.reviews))).answered
    assert (await large.team.writer.reviews(limit=NOTES))["total"] == NOTES
    assert (await large.team.reader.search(query="walrus", limit=50))["results"]
    conflict = (await large.rpc(upkeep_pb2.ListConflictsRequest(limit=1))).conflicts[0].id
    for path in (
        *("/reviews", "/reviews/together", f"/reviews/{large.reviews[0]}", f"/reviews/imports/{batch}"),
        *("/conflicts", f"/conflicts/{conflict}", "/memories", "/memories?q=walrus", "/dashboard", "/audit"),
    ):
        await large.page(path)


async def test_a_long_history_loads(large):
    writer = large.team.writer
    (note,) = (await writer.list(scope="personal", only_scope=True))["results"]
    assert (await writer.get(id=note["id"], history=True))["history_omitted"]
    await large.page(f"/memories/{note['id']}/history", await large.team.org.browser("wren"))


async def test_an_export_gets_every_note_whole(large, tmp_path):
    team = large.team
    ran = await run_cairn(
        "export", "--scope", team.scope, "--output", tmp_path, url=team.reader.mcp_url, token=team.reader.token
    )
    texts = [path.read_text() for path in tmp_path.rglob("*.md")]
    assert (ran.status, len(texts), sum(WIDE * 65_000 in text for text in texts)) == (0, NOTES, LONG_ONES), ran


async def test_a_decided_batch_a_brief_and_the_inbox_load(large):
    named = [{"id": review, "revision": 1} for review in large.reviews]
    request = imports_pb2.DecideBatchRequest(id=large.notes[0]["review"]["batch_id"], reviews=named, approve=True)
    assert len((await large.rpc(request)).reviews) == NOTES
    assert (await large.rpc(memory_pb2.BriefRequest(limit=NOTES))).total == NOTES
    brief = await large.team.reader.brief(max_chars=30_000)
    assert len(brief["results"]) + brief["omitted"] == NOTES
    await large.team.org.instance.sql("UPDATE memories SET trust = 'cited'")  # which lists them as unreviewed
    assert (await large.rpc(upkeep_pb2.GetInboxRequest(limit=NOTES))).totals == {"unreviewed": NOTES}
    await large.page("/inbox")


async def test_a_great_many_described_scopes_are_listed(large):
    org = large.team.org
    await org.instance.sql(
        "INSERT INTO scopes (parent_id, path, description) SELECT id, path || '/' || n, %(text)s "
        "FROM scopes, generate_series(1, 2200) n WHERE path = %(path)s",
        path=await org.scope("many", "Short."),
        text=WIDE * 2000,
    )
    await org.user("wide", "many", cascade=True)
    browser = await org.browser("wide")
    await large.page("/scopes", browser)
    listed = {row["path"]: row["description"] for row in await scopes.list_scopes(org.db, browser.proof)}
    assert (len(listed), listed[org / "many"], listed[org / "many/1"][-2:]) == (2203, "Short.", f"{WIDE}…")
