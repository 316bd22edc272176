"""Many rows, all or none."""

import asyncio

import pytest

from cairn_client.tables import rows_of, upload
from cairn_client.transport import Server
from cairn_core.errors import InvalidArgument
from cairn_db import erasure
from tests.tables.making import SERVICES, Table, spec_of

MANY = [{"name": f"s{n}", "pods": n} for n in range(5200)]


async def uploaded(team, rows, **options):
    server = Server(team.writer.mcp_url, team.writer.token)
    return await asyncio.to_thread(upload, server, "services", team.scope, rows, spec=spec_of(SERVICES), **options)


async def test_an_upload_makes_its_table_and_reads_back_in_order(team):
    made = await uploaded(team, MANY)
    assert (made["created"], made["inserted"]) == (True, len(MANY))
    rows = await asyncio.to_thread(list, rows_of(Server(team.reader.mcp_url, team.reader.token), made["id"]))
    assert [{"name": row["name"], "pods": row["pods"]} for row in rows] == MANY

    replaced = await uploaded(team, [MANY[0], {"name": "s1"}, {"name": "new"}], replace=True)
    counts = [replaced[name] for name in ("created", "inserted", "updated", "unchanged", "deleted", "total")]
    assert counts == [False, 1, 1, 1, len(MANY) - 2, 3]


@pytest.mark.parametrize("last", [{"name": "x", "pods": "many"}, {"name": "s7"}])
async def test_a_failed_upload_leaves_not_even_a_table(cairn, team, last):
    with pytest.raises(InvalidArgument) as refusal:
        await uploaded(team, [*MANY, last])
    assert refusal.value.details["row"] == len(MANY) + 1
    assert (await team.writer.list(status="any"))["total"] == 0
    assert not await cairn.sql(
        "SELECT FROM table_upload_parts JOIN table_uploads u ON u.id = upload_id JOIN scopes s ON s.id = scope_id WHERE path = %(path)s",
        path=team.scope,
    )


async def test_an_upload_is_unseen_until_its_maker_commits_all_of_it_once(team):
    table, agent = await Table.made(team.writer, team.scope, key=()), team.writer

    async def staged(*offsets):
        own = {"upload": (await table.call("upload_begin"))["upload"]}
        for offset in offsets:
            await agent.call("table_upload_stage", offset=offset, rows=MANY[:2], **own)
        return own

    own = await staged(2, 0, 0)
    assert (await agent.refusal("table_upload_stage", rows=MANY[2:4], **own))["field"] == "offset"
    assert (await team.maintainers_agent.refusal("table_upload_commit", total=4, **own))["error"] == "not_found"
    assert await table.column("name") == []
    first, again = [await agent.call("table_upload_commit", total=4, **own) for _ in range(2)]
    assert first == again and await table.column("name") == ["s0", "s1"] * 2

    assert (await agent.refusal("table_upload_commit", total=4, **await staged(0, 4)))["field"] == "total"
    own = await staged(0)
    await agent.update(id=table.id, expected_revision=1, spec=spec_of(SERVICES | {"cost": "date"}, ()))
    assert (await agent.refusal("table_upload_commit", total=2, **own))["error"] == "conflict"
    own = await staged(0)
    await team.org.grant("wren", "web", "reader")
    assert (await agent.refusal("table_upload_commit", total=2, **own))["error"] == "not_found"
    assert (await table.call("query"))["total"] == 4


async def test_a_table_holds_a_million_rows(cairn, team):
    table = await Table.made(team.writer, team.scope)
    await cairn.sql("UPDATE table_states SET row_count = 999999 WHERE memory_id = %(id)s", id=table.id)
    assert "1,000,000" in (await table.refusal("write", rows=MANY[:2]))["message"]
    assert (await table.write(MANY[0]))["total"] == 1_000_000


async def test_a_deleted_scopes_rows_are_erased_in_batches(cairn, team):
    table_id = (await uploaded(team, MANY))["id"]
    left = "SELECT count(*) FROM table_rows WHERE memory_id = %(id)s"
    async with cairn.db.transaction(None) as tx:  # in which the server's own erasing cannot see it
        scope_id = await tx.value("DELETE FROM scopes WHERE path = %(path)s RETURNING id", path=team.scope)
        await tx.rows("SELECT erase_until(%(scope)s, now())", scope=scope_id)
        assert 0 < await tx.value(left, id=table_id) < len(MANY)
    await erasure.finish(cairn.db)
    assert await cairn.sql(left, id=table_id) == [{"count": 0}]
