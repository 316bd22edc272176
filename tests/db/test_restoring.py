"""`cairn admin after-restore --former`: what took access or text away after a backup is done again."""

import subprocess

import psycopg
import pytest

from cairn_core.errors import SetupError
from cairn_db.database import open_as_owner
from cairn_db.operator import mirrors, recovery, removals
from cairn_db.operator.purge import purge, purge_row
from cairn_identity.actions import scopes
from cairn_server.local.programs import postgres_programs
from tests.support.instance import run_cairn
from tests.support.outside.git_remotes import Repository
from tests.tables.making import Table

STATE = {
    "scopes": "SELECT path FROM scopes WHERE org_id = %(org)s AND owner_id IS NULL",
    "grants": "SELECT name, scope_id, role, cascades FROM grants JOIN principals ON id = principal_id WHERE org_id = %(org)s",
    "disabled": "SELECT name FROM principals WHERE org_id = %(org)s AND disabled_at IS NOT NULL",
    "paused": "SELECT name, pause_reason FROM principals WHERE org_id = %(org)s AND paused_at IS NOT NULL",
    "got in": "SELECT name, has_had_token FROM principals WHERE org_id = %(org)s AND has_own_way_in",
    "memories": "SELECT m.id, status, trust, is_pinned FROM memories m JOIN scopes s ON s.id = scope_id WHERE org_id = %(org)s",
    "rows": "SELECT key FROM table_rows JOIN scopes s ON s.id = scope_id WHERE org_id = %(org)s",
    "passkeys": "SELECT k.name FROM passkeys k JOIN principals p ON p.id = principal_id WHERE org_id = %(org)s",
    "passkey rule": "SELECT FROM passkey_rules WHERE org_id = %(org)s",
    "webhooks": "SELECT shown_url FROM webhooks JOIN scopes s ON s.id = scope_id WHERE org_id = %(org)s",
    "mirrors": "SELECT remote FROM mirrors WHERE org_id = %(org)s AND removed_at IS NULL",
    "questions": "SELECT path FROM listening_scopes JOIN scopes ON id = scope_id WHERE org_id = %(org)s",
}


def state(url, org):
    with psycopg.connect(url, options="-c search_path=cairn") as sql:
        return {name: set(sql.execute(query, {"org": org})) for name, query in STATE.items()}


async def test_each_removal_is_repeated_and_nothing_else(cairn, team, new_database, migrated_database, tmp_path):
    org = team.org
    for name in ("leaver", "paused", "demoted", "narrowed", "back"):
        await org.user(name, "web", "maintainer", cascade=True)
    await (await org.user("gone", "old/deep")).write("In a scope that goes.", org / "old/deep")
    purged, retired = await team.note("A leak."), await team.note("Wrong advice.")
    withdrawn, unpinned = await team.approved("A bad rule."), await team.approved("Pinned for a while.")
    table = await Table.made(team.writer, team.scope, [{"name": "kept"}, {"name": "leak"}])
    await mirrors.add_mirror(cairn.db, team.scope, str(Repository(tmp_path / "memory.git").create().path))
    (ids,) = await cairn.sql("SELECT org_id AS org, id AS web FROM scopes WHERE path = %(path)s", path=team.scope)
    person = "(SELECT id FROM principals WHERE org_id = %(org)s AND name = '{}')".format

    async def change(*statements):
        for statement in statements:
            await cairn.sql(statement, **ids, pinned=unpinned["id"], withdrawn=withdrawn["id"])

    await change(
        f"INSERT INTO passkeys (principal_id, key_id, public_key, sign_count, name) "
        f"SELECT {person('back')}, uuid_send(gen_random_uuid()), '', 0, unnest(ARRAY['lost', 'kept'])",
        "SELECT add_any_webhook(%(web)s, false, 'http://127.0.0.1:22199/x', 'http://127.0.0.1:22199', 's', 'slack', '{}')",
        "INSERT INTO listening_scopes VALUES (%(web)s)",
        f"UPDATE principals SET was_invited = true, has_own_way_in = false, has_had_token = false "
        f"WHERE id = {person('demoted')}",
        f"INSERT INTO provider_accounts (issuer, subject, org_id, principal_id, vouched_until, sealed_refresh_token) "
        f"VALUES ('https://idp.example', 'back', %(org)s, {person('back')}, now(), 'sealed')",
        "UPDATE memories SET is_pinned = true WHERE id = %(pinned)s",
    )
    dump = subprocess.check_output([postgres_programs() / "pg_dump", "-Fc", "-Z0", cairn.database_url])

    await scopes.delete_scope(cairn.db, None, org / "old")
    await purge(cairn.db, purged["id"])
    await purge_row(cairn.db, table.id, ["leak"])
    await team.writer.retire(id=retired["id"], expected_revision=1, reason="It is wrong.")
    await mirrors.remove_mirror(cairn.db, team.scope)
    await change(
        f"UPDATE principals SET disabled_at = now() WHERE id IN ({person('leaver')}, {person('back')})",
        f"UPDATE principals SET disabled_at = NULL WHERE id = {person('back')}",
        f"UPDATE principals SET paused_at = now(), pause_reason = 'gone' WHERE id IN ({person('paused')}, {person('back')})",
        f"UPDATE principals SET paused_at = NULL, pause_reason = '' WHERE id = {person('back')}",
        f"UPDATE principals SET has_own_way_in = true, has_had_token = true WHERE id = {person('demoted')}",
        f"DELETE FROM grants WHERE principal_id IN ({person('rui')}, {person('back')})",
        f"UPDATE grants SET role = 'reader' WHERE principal_id = {person('demoted')}",
        f"UPDATE grants SET cascades = false WHERE principal_id = {person('narrowed')}",
        f"DELETE FROM passkeys WHERE principal_id = {person('back')} AND name = 'lost'",
        "DELETE FROM webhooks WHERE scope_id = %(web)s",
        "DELETE FROM listening_scopes WHERE scope_id = %(web)s",
        "SELECT record_audit(caller(), %(web)s, 'questions.dropped', '')",
        "UPDATE memories SET approved_revision = NULL, approvals = '{}' WHERE id = %(withdrawn)s",
        "SELECT settle(%(withdrawn)s, 'approval_withdrawn', 1)",
        "UPDATE memories SET is_pinned = false WHERE id = %(pinned)s",
        "SELECT settle(%(pinned)s, 'unpinned', 1)",
        "INSERT INTO passkey_rules VALUES (%(org)s)",
    )
    await org.grant("back", "web", "maintainer", cascade=True)
    wanted = state(cairn.database_url, ids["org"])
    await org.grant("wren", "web", "maintainer")  # a later gift is lost, like any later write

    await recovery.prepare_for_dump(url := new_database())
    subprocess.run([postgres_programs() / "pg_restore", "--single-transaction", "-d", url], input=dump, check=True)
    older, cut_short = (new_database(template=psycopg.conninfo.conninfo_to_dict(url)["dbname"]) for _ in range(2))
    backed_up = state(url, ids["org"])
    assert [name for name in STATE if backed_up[name] == wanted[name]] == []

    unread = await run_cairn("admin", "after-restore", "--former", new_database(), database_url=url)
    assert unread.status == 1 and "could not" in unread.err and state(url, ids["org"]) == backed_up
    ran = await run_cairn("admin", "after-restore", "--former", cairn.database_url, database_url=url)
    assert ran.status == 0 and all(word in ran.err for word in (purged["id"], f"rui on {team.scope}", org / "old")), ran
    assert state(url, ids["org"]) == wanted

    async with open_as_owner(url) as db:
        doubted = "SELECT is_answer_lost FROM provider_accounts WHERE org_id = %(org)s"
        assert await db.session(None).value(doubted, **ids)  # or a token that was since replaced would pause its user
        assert await removals.repeat_removals(db, await removals.read_former(cairn.database_url)) == {}
        await scopes.create_scope(db, None, org / "newer")
        assert await removals.repeat_removals(db, await removals.read_former(older)) == {}  # it only lacks things
        await recovery.after_restore(db)
        for former, cause in ((url, "itself"), (migrated_database(), "another installation")):
            with pytest.raises(SetupError, match=cause):
                await removals.repeat_removals(db, await removals.read_former(former))

    trimmed = {"audit": "[]", "retention": '[{"has_trimmed_audit": true}]'}
    trimmed["log_ends"] = '[{"id": 1000000000, "at": "2100-01-01", "action": "first"}]'
    async with open_as_owner(cut_short) as db:
        await removals.repeat_removals(
            db, removals.Former((await removals.read_former(cairn.database_url)).rows | trimmed)
        )
    assert state(cut_short, ids["org"]) == wanted | {
        "rows": backed_up["rows"]
    }  # only the audit log knows of a row's purge
