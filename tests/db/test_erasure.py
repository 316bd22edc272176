"""A large scope is hidden at once and erased in batches, by whoever is there to go on."""

import json
import subprocess
from contextlib import contextmanager
from datetime import timedelta

import psycopg
import pytest

from cairn_db import consumers, erasure
from cairn_db.database import open_as_owner
from cairn_db.operator import mirrors, recovery, status
from cairn_db.operator.purge import purge
from cairn_identity.actions import principals, scopes
from cairn_server.local.programs import postgres_programs
from tests.db.test_purging import rows_of_no_memory, tables_holding
from tests.support.clients import eventually
from tests.support.instance import new_team, run_cairn
from tests.support.outside.git_remotes import Repository

pytestmark = pytest.mark.usefixtures("scrubbing_runs")

NOTES = 60  # more than a deletion erases by itself
ONE_STEP = timedelta(0)


@pytest.fixture
def sql(cairn):
    with psycopg.connect(cairn.database_url, autocommit=True, options="-c search_path=cairn,public") as superuser:
        yield superuser


@contextmanager
def erasing_paused(sql):
    """As if every other process that erases were down. This connection still can."""
    sql.execute("SELECT pg_advisory_lock(hashtext('cairn erasure'))")
    try:
        yield
    finally:
        sql.execute("SELECT pg_advisory_unlock(hashtext('cairn erasure'))")


async def fill(agent, scope, word):
    changes = [
        json.dumps({"action": "create", "content": {"body": f"{word} {n}."}, "request_review": scope != "personal"})
        for n in range(NOTES)
    ]
    return (await agent.call("import_apply", scope=scope, changes=changes))["results"]


async def erased(cairn):
    async def is_done():
        return not await cairn.sql("SELECT FROM erasures UNION ALL SELECT FROM unnest(due_scrubs())")

    await eventually(is_done, 600)


def rows_of_no_scope(sql):
    tables = sql.execute(
        "SELECT attrelid::regclass::text FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE relkind = 'r' "
        "AND relnamespace = 'cairn'::regnamespace AND attname = 'scope_id' AND relname !~ 'audit|outbox|mirror|scrubs'"
    ).fetchall()
    query = "SELECT FROM {} WHERE scope_id NOT IN (SELECT id FROM scopes) LIMIT 1"
    return [name for (name,) in tables if sql.execute(query.format(name)).rowcount]


async def test_what_is_still_stored_is_in_nobodys_reach_and_the_name_is_free(cairn, team, sql, tmp_path):
    org, word, repository = team.org, f"quokka{team.org.name}", Repository(tmp_path / "memory.git").create()
    await org.grant("mai", "", "maintainer", cascade=True)
    await principals.create_agent(cairn.db, None, team.scope, "bot")
    bot, held = await org.token("bot"), await org.token("wren", held_to=team.scope)
    await mirrors.add_mirror(cairn.db, org.name, str(repository.path), descendants=True)
    rule, above = await team.approved(f"{word} rules."), await team.maintainers_agent.write("Above.", org.name)
    await team.maintainers_agent.flag(id=above["id"], revision=1, reason="It differs.", contradicts=rule["id"])
    promotion = (await team.writer.promote(id=rule["id"], revision=1))["review"]
    review = (await fill(team.writer, team.scope, word))[0]["review"]
    pages = [promotion["url"], f"/reviews/{review['id']}", f"/reviews/imports/{review['batch_id']}"]
    pages += [f"/memories/{rule['id']}", f"/memories/{rule['id']}/history"]
    assert {(await team.maintainer.get(page)).status_code for page in pages} == {200}
    ((scope_id,),) = sql.execute("SELECT id FROM scopes WHERE path = %s", [team.scope])

    async def mirrored():
        return [mirror["state"] for mirror in await mirrors.list_mirrors(cairn.db) if mirror["scope"] == org.name] == [
            "current"
        ]

    def mirror_holds_it():
        return not subprocess.run(["git", "-C", repository.path, "grep", "-q", word, "main"]).returncode

    await eventually(mirrored)
    assert mirror_holds_it()
    with erasing_paused(sql):
        deleted = await team.maintainer.post(f"/scopes/{team.scope}/-/delete", confirmation=team.scope)
        assert deleted.is_success and {"revisions", "events"} <= tables_holding(sql, word)
        assert [(await agent.post("ping")).status_code for agent in (bot, held)] == [401, 401]
        await org.grant("wren", "web", "writer")
        new = await team.note("A new start.")
        for agent in (team.writer, team.maintainers_agent):
            assert await agent.found(word, mode="text") == []
            for when in ({}, {"as_of": new["created_at"]}):
                assert {row["id"] for row in (await agent.list(status="any", **when))["results"]} == {
                    above["id"],
                    new["id"],
                }
            assert (await agent.refusal("memory_get", id=rule["id"]))["error"] == "not_found"
            assert rule["id"] not in json.dumps(await agent.get(id=above["id"]))
        assert {(await team.maintainer.get(page)).status_code for page in pages} == {404}
        for page in ("/reviews", "/conflicts", "/inbox", "/dashboard", "/audit"):
            assert word not in (await team.maintainer.get(page)).raise_for_status().text
        assert await consumers.next_events(cairn.db.session(None), "comparer:0", scope_id, 1) == []
        with psycopg.connect((await cairn.logins())["embedder"]) as embedder:
            assert not embedder.execute("SELECT FROM cairn.events WHERE scope_id = %s", [scope_id]).rowcount
        await cairn.embedded()
        await eventually(mirrored)
        assert not mirror_holds_it()

        await purge(cairn.db, rule["id"])
        assert f"{team.scope} ({NOTES} memories left)" in (await cairn.admin("status")).out
        assert f'"Memories left">{NOTES}<' in (await team.maintainer.get("/status")).text
        assert await cairn.sql("SELECT FROM backlog_totals() WHERE queue = 'erasure' AND items >= %(n)s", n=NOTES)
        other = await new_team(await cairn.org())
        await other.org.grant("mai", "", "maintainer")
        assert "Being erased" not in (await other.maintainer.get("/status")).raise_for_status().text
    await erased(cairn)
    await mirrors.remove_mirror(cairn.db, org.name)
    assert (tables_holding(sql, word), rows_of_no_memory(sql), rows_of_no_scope(sql)) == (set(), [], [])
    assert await team.writer.found("start", mode="text") == [new["id"]]
    assert "Being erased" not in (await team.maintainer.get("/status")).text


async def test_a_batch_is_bounded_holds_up_no_management_and_is_done_again_after_a_kill(cairn, team, sql):
    word = f"wombat{team.org.name}"
    edited = await team.note(f"{word} 1.")
    for revision in range(1, 25):
        await team.writer.update(id=edited["id"], expected_revision=revision, body=f"{word} {revision + 1}.")
    await fill(team.writer, team.scope, f"{word} is")

    def step(connection):
        return connection.execute("SELECT cairn.erase_batch(%s)", [ONE_STEP]).fetchone()[0]

    with psycopg.connect((await cairn.logins())["identity"], autocommit=True) as identity, erasing_paused(identity):
        await scopes.delete_scope(cairn.db, None, team.scope)
        assert [step(identity) for _ in range(4)] == [NOTES + 1, NOTES + 1, NOTES, NOTES - 1]  # the history in parts
        identity.execute("BEGIN")
        assert step(identity) == NOTES - 2
        await team.org.grant("wren", "web", "writer")
        await team.note("Written in the middle of a batch.")
        identity.execute("ROLLBACK")
        assert await erasure.erase_batch(cairn.db) == NOTES - 1  # one works at a time
    with psycopg.connect((await cairn.logins())["identity"]) as killed:
        step(killed)
        sql.execute("SELECT pg_terminate_backend(%s, 60000)", [killed.info.backend_pid])
        killed.close()
    await erased(cairn)
    assert (tables_holding(sql, word), rows_of_no_memory(sql), rows_of_no_scope(sql)) == (set(), [], [])


async def test_a_whole_organization_goes_and_a_backup_taken_midway_goes_on(cairn, team, sql, new_database):
    org, word = team.org, f"numbat{team.org.name}"
    await fill(team.writer, team.scope, word)
    await fill(team.reader, "personal", word)
    with erasing_paused(sql):
        ran = await cairn.admin("scope", "delete", org.name, "--yes", "--no-wait")
        assert ran.status == 0 and "Nobody can read" in ran.out, ran
        assert (await team.reader.post("ping")).status_code == 401
        again = await new_team(await cairn.org(org.name))
        assert [(await agent.list(status="any"))["total"] for agent in (again.writer, again.reader)] == [0, 0]
        sql.execute("SELECT erase_batch(%s)", [ONE_STEP])
        dump = subprocess.check_output([postgres_programs() / "pg_dump", "-Fc", "-Z0", cairn.database_url])
    await recovery.prepare_for_dump(url := new_database())
    subprocess.run([postgres_programs() / "pg_restore", "--single-transaction", "-d", url], input=dump, check=True)
    async with open_as_owner(url) as restored:
        left = (await status.status(restored))["being_erased"]
        assert {scope: n for scope, n in left.items() if n} == {team.scope: NOTES - 1, "personal": NOTES}
    ran = await run_cairn("admin", "scrub", database_url=url)
    with psycopg.connect(url, options="-c search_path=cairn") as restored:
        assert (tables_holding(restored, word), rows_of_no_scope(restored)) == (set(), []), ran
    await erased(cairn)
    assert tables_holding(sql, word) == set()
