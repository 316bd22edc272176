"""Purged text, and what was derived from it, is looked for in every table, in the statistics and in the files."""

import secrets
import struct

import psycopg
import pytest

from cairn_core.text.analysis import analyze_query
from cairn_db import scrubbing
from cairn_db.database import open_database
from cairn_db.operator.purge import purge
from cairn_db.operator.status import status
from cairn_db.upgrade.migrate import migrate
from cairn_runtime.settings import DatabaseSettings
from tests.support.clients import eventually

pytestmark = pytest.mark.usefixtures("scrubbing_runs")

FILES_HOLDING = """
SELECT coalesce(pg_filenode_relation(0, substring(name FROM '^[0-9]+')::oid)::text, name)
FROM pg_database d, concat('base/', d.oid) folder, pg_ls_dir(folder) name
WHERE datname = current_database() AND position(%s IN pg_read_binary_file(folder || '/' || name, true)) > 0
"""


@pytest.fixture
def sql(cairn):
    with psycopg.connect(cairn.database_url, autocommit=True) as superuser:
        yield superuser


def files_holding(sql, needle):
    sql.execute("CHECKPOINT")
    return {name for (name,) in sql.execute(FILES_HOLDING, [needle])}


def statistics_holding(sql, word):
    return sql.execute("SELECT tablename, attname FROM pg_stats s WHERE strpos(s::text, %s) > 0", [word]).fetchall()


def tables_holding(sql, text):
    names = [name for (name,) in sql.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'cairn'")]
    query = "SELECT FROM cairn.{} t WHERE strpos(t::text, %s) > 0 LIMIT 1"
    return {name for name in names if sql.execute(query.format(name), [text]).rowcount}


async def leak(cairn, team, sql):
    """Puts a word wherever text goes. Returns the memory, the word, and the bytes that must not be left."""
    word = f"0000{secrets.token_hex(6)}"  # it sorts first, so a histogram holds it
    filling = "\n\n".join(f"## Part {n}\n{secrets.token_urlsafe(12)} " + "Plain words. " * 40 for n in range(12))
    fields = {"title": word, "tags": [word], "source": f"https://example.com/{word}", "anchors": [f"a.py::{word}"]}
    memory = await team.approved(f"{word} is first.\n\n# {word}\n{filling}", kind="convention", **fields)
    edit = await team.writer.update(id=memory["id"], expected_revision=1, body=f"{word} again.")
    await team.maintainer.reject(edit["review"], word)
    for agent in (team.reader, team.writer):
        await agent.flag(id=memory["id"], revision=1, reason=word)
    await team.writer.retire(id=memory["id"], expected_revision=2, reason=word)
    assert memory["id"] in await team.reader.found(word)
    await cairn.embedded()
    sql.execute("ANALYZE")
    ((sketch,),) = sql.execute(
        "SELECT substr(varbit_send(sketch), 5) FROM cairn.vectors JOIN cairn.memories ON key = memory_key "
        "WHERE id = %s ORDER BY chunk LIMIT 1",
        [memory["id"]],
    )
    needles = [word.encode(), struct.pack("=q", analyze_query(word)[0][0].key), sketch]
    assert statistics_holding(sql, word) == [] and all(files_holding(sql, needle) for needle in needles)
    return memory, word, needles


def assert_gone(sql, word, needles):
    assert (tables_holding(sql, word), statistics_holding(sql, word)) == (set(), [])
    assert [files_holding(sql, needle) for needle in needles] == [set()] * len(needles)


def rows_of_no_memory(sql):
    """Whatever table names a memory by its key, today's or a later one."""
    tables = sql.execute(
        "SELECT table_name FROM information_schema.columns "
        "WHERE table_schema = 'cairn' AND column_name = 'memory_key' AND table_name <> 'events'"
    ).fetchall()
    query = "SELECT FROM cairn.{} WHERE memory_key NOT IN (SELECT key FROM cairn.memories) LIMIT 1"
    return [name for (name,) in tables if sql.execute(query.format(name)).rowcount]


async def test_a_purge_leaves_nothing_and_names_what_it_cannot_reach(cairn, team, sql):
    kept = await team.note("Deploys freeze on Friday.")
    memory, word, needles = await leak(cairn, team, sql)
    ran = await cairn.admin("purge", memory["id"][:8])
    assert ran.status == 0 and all(place in ran.out for place in ("is gone from the files", "WAL", "backups")), ran
    assert_gone(sql, word, needles)
    if sql.execute("SHOW wal_recycle").fetchone() == ("off",):  # as under `cairn up`
        in_wal = "SELECT FROM pg_ls_waldir() WHERE position(%s IN pg_read_binary_file('pg_wal/' || name, true)) > 0"
        assert "(WAL) too" in ran.out and not sql.execute(in_wal, [word.encode()]).rowcount
    assert (tables_holding(sql, memory["id"]), rows_of_no_memory(sql)) == ({"audit", "events"}, [])
    assert await team.reader.found("deploys") == [kept["id"]]


async def test_a_deleted_scope_leaves_nothing(cairn, team, sql):
    memory, word, needles = await leak(cairn, team, sql)
    ran = await cairn.admin("scope", "delete", team.scope, "--yes")
    assert ran.status == 0 and "WAL" in ran.out, ran
    assert_gone(sql, word, needles)
    assert (tables_holding(sql, memory["id"]), rows_of_no_memory(sql)) == ({"audit"}, [])


async def being_erased(cairn, scope):
    return scope in (await status(cairn.db))["being_erased"]


async def erased_by_itself(cairn, scope):
    async def is_done():
        return not await being_erased(cairn, scope)

    await eventually(is_done, 300)


async def test_a_deletion_in_the_portal_needs_no_command_and_is_not_called_erased_early(cairn, team, sql):
    await team.org.grant("mai", "", "maintainer")
    _, word, needles = await leak(cairn, team, sql)
    with psycopg.connect(cairn.database_url) as backup:
        backup.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        assert (await team.maintainer.post(f"/scopes/{team.scope}/-/delete", confirmation=team.scope)).is_success
        with pytest.raises(scrubbing.HeldUp):
            await scrubbing.scrub(cairn.db, patience_s=0.2)
        assert files_holding(sql, word.encode()) and await being_erased(cairn, team.scope)
        assert "Being erased" in (await team.maintainer.get("/status")).text
    await erased_by_itself(cairn, team.scope)
    assert_gone(sql, word, needles[:1])


async def test_the_identity_service_scrubs_with_its_own_login_and_lets_calls_go_first(cairn, team, sql):
    memory, word, needles = await leak(cairn, team, sql)
    async with open_database(DatabaseSettings(database_url=(await cairn.logins())["identity"]), "identity") as db:
        with psycopg.connect(cairn.database_url) as report:
            report.execute("LOCK cairn.revisions IN ACCESS SHARE MODE")
            await purge(cairn.db, memory["id"])
            with pytest.raises(scrubbing.HeldUp):
                await scrubbing.scrub(db, patience_s=1)
            await team.note("Written while the scrub waits for its lock.")
            assert await being_erased(cairn, team.scope)
        await scrubbing.scrub(db, patience_s=300)
    assert_gone(sql, word, needles[:1])
    assert not await being_erased(cairn, team.scope)


def test_every_table_that_names_a_memory_or_a_scope_goes_with_it(sql):
    """For the tables that the tests above leave empty, and those still to come."""
    query = """
    WITH RECURSIVE going (relation) AS (
      SELECT unnest(%s::text[])::regclass::oid UNION
      SELECT conrelid FROM pg_constraint, going WHERE confrelid = relation AND confdeltype = 'c'
    )
    SELECT DISTINCT relname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
    WHERE relnamespace = 'cairn'::regnamespace AND relkind = 'r' AND attname ~ %s AND c.oid NOT IN (TABLE going)
    """
    by_trigger = {"postings", "passage_postings"}
    with_no_text = {"audit", "outbox", "mirrors", "mirror_cursors", "erasures", "scrubs"}
    in_batches = ["cairn.memories", "cairn.events", "cairn.batches", "cairn.posting_blocks"]
    assert {name for (name,) in sql.execute(query, [["cairn.memories"], "(memory|review)_(id|key)$"])} == {
        *by_trigger,
        "events",  # emptied
        "unwarranted_acts",  # no row outlives its transaction
    }
    staying = sql.execute(query, [["cairn.scopes", *in_batches], "^(scope|org)_id$"])
    assert {name for (name,) in staying} == by_trigger | with_no_text | {"blobs"}  # with their last use


async def test_a_new_table_is_scrubbed_with_no_list_to_extend(migrated_database):
    with psycopg.connect(url := migrated_database(), autocommit=True, options="-c search_path=cairn") as sql:
        sql.execute(
            "SET ROLE cairn_owner; UPDATE schema_version SET digest = ''; CREATE TABLE later ("
            "memory_id uuid REFERENCES memories ON DELETE CASCADE, name text, cells jsonb, content bytea, note varchar)"
        )
        await migrate(url)
        assert sql.execute(
            "SELECT FROM scrubbed_tables() t WHERE t = 'later'::regclass "
            "AND has_table_privilege('cairn_identity', t, 'MAINTAIN')"
        ).rowcount
        sampled = "SELECT attname FROM pg_attribute WHERE attrelid = 'later'::regclass AND attnum > 0 AND attstattarget IS NULL"
        assert sql.execute(sampled).fetchall() == [("memory_id",)]
