"""A principal has one open flag on a revision."""

import psycopg

from cairn_db.upgrade.migrate import migrate
from tests.db.released import build_released
from tests.support.pages import forms_of, hidden_values, words


async def flags_of(team, memory):
    return {flag["kind"]: flag["count"] for flag in (await team.reader.read(memory)).get("flags", [])}


async def test_further_reasons_join_the_one_flag_up_to_a_limit(cairn, team):
    memory = await team.approved("The proxy listens on 8080.")
    about, here = {"id": memory["id"], "revision": 1}, f"/memories/{memory['id']}"
    await team.reader.flag(**about, reason="The file is gone.", kind="anchor")
    early = hidden_values(await team.maintainer.get(here))["flags"]
    for agent in (team.reader, await team.org.token("rui")):
        for reason in ("It is 8443.", "Ask the chart."):
            await agent.flag(**about, reason=reason)
    await team.writer.flag(**about, reason="They hold.", kind="anchor", holds=True)
    assert await flags_of(team, memory) == {"reader": 1}
    page = await team.maintainer.post(f"{here}/resolve", flags=early)
    assert "The file is gone. It is 8443. Ask the chart. reader" in words(page)

    events = await cairn.sql("SELECT FROM events WHERE memory_id = %(id)s", id=memory["id"])
    for number in range(9):
        await team.reader.flag(**about, reason=f"{number} " * 500)
    assert "10,000" in (await team.reader.refusal("memory_flag", **about, reason="no " * 400))["message"]
    assert await cairn.sql("SELECT FROM events WHERE memory_id = %(id)s", id=memory["id"]) == events
    await team.writer.flag(**about, reason="It is 8443.")
    assert await flags_of(team, memory) == {"reader": 2}

    await team.maintainer.post(f"{here}/resolve", flags=hidden_values(await team.maintainer.get(here))["flags"])
    await team.reader.flag(**about, reason="It is 8443.")
    assert await flags_of(team, memory) == {"reader": 1}


async def test_a_flag_that_reports_two_conflicts_lasts_until_both_are_decided(cairn, team):
    memory, others = await team.note("Retries stop at five."), [await team.note(text) for text in ("Tea.", "Jam.")]
    for other in others:
        await team.reader.flag(id=memory["id"], revision=1, reason=f"See {other['body']}", contradicts=other["id"])
    links = await cairn.sql(
        "SELECT id FROM links WHERE state = 'reported' AND %(id)s IN (memory_id, other_id)", id=memory["id"]
    )
    for link, left in zip(links, ({"reader": 1}, {}), strict=True):
        page = await team.maintainer.get(f"/conflicts/{link['id']}")
        assert "See Tea. See Jam." in words(page)
        action, fields = forms_of(page)["Keep both"]
        await team.maintainer.post(action, **fields)
        assert await flags_of(team, memory) == left


RELEASED = """
INSERT INTO scopes (path) VALUES ('acme');
INSERT INTO principals (org_id, name, kind) VALUES (1, 'ada', 'user'), (1, 'bo', 'user');
INSERT INTO grants (principal_id, scope_id, role) VALUES (1, 1, 'writer'), (2, 1, 'writer');
INSERT INTO credentials (principal_id, proof_hash, channel, expires_at)
SELECT id, sha256(convert_to(name, 'UTF8')), 'token', now() + interval '1 day' FROM principals;
"""
REVISE = """
INSERT INTO revisions (scope_id, memory_id, number, title, body, kind, fingerprint, request_key, terms, term_counts, length)
SELECT 1, id, latest_revision + 1, 'A note', 'A note', 'fact', '', '', '{}', '{}', 1 FROM memories
"""
FLAG = "INSERT INTO flags (scope_id, memory_id, revision, kind, reason) SELECT 1, id, 1, %s, %s FROM memories"


async def test_an_upgrade_joins_each_principals_flags_and_notes_coauthors(new_database):
    await build_released(url := new_database(), 2)
    with psycopg.connect(url, autocommit=True, options="-c search_path=cairn,public") as sql:
        sql.execute(RELEASED)
        with sql.transaction():
            sql.execute("INSERT INTO memories (scope_id) VALUES (1)")
            for name in ("ada", "bo"):
                sql.execute("SELECT set_config('cairn.proof', %s, true)", [name])
                sql.execute(REVISE)
                sql.execute(FLAG, ["anchor", "Gone."])
            sql.execute(FLAG, ["reader", "Wrong."])
        await migrate(url)
        assert sql.execute("SELECT kind, reason FROM flags WHERE NOT is_resolved ORDER BY kind").fetchall() == [
            ("anchor", "Gone."),
            ("reader", "Gone.\n\nWrong."),
        ]
        counts = [{"kind": kind, "count": 1} for kind in ("anchor", "reader")]
        assert sql.execute("SELECT flags, has_coauthors FROM memories").fetchall() == [({"1": counts}, True)]
