"""Writing rows, changing a table's fields, and bringing rows back."""

import asyncio
from datetime import date
from decimal import Decimal

import psycopg
import pytest

from cairn_client import Cairn
from cairn_core.errors import CairnError
from cairn_core.kinds.tables import cell_json
from cairn_core.proofs import token_proof
from cairn_db import erasure
from cairn_db.operator.purge import purge, purge_row
from cairn_identity.actions import scopes
from cairn_memory.tables.store import row_store
from tests.tables.making import SERVICES, Table, spec_of

ROWS = [{"name": "api", "tier": "gold", "cost": 0.1, "pods": 3}, {"name": "web", "tier": "gold", "cost": 0.2}]


@pytest.fixture
async def table(team):
    return await Table.made(team.writer, team.scope, ROWS)


@pytest.mark.parametrize(
    ("kind", "stored", "spellings", "misfits"),
    [
        ("string", '"01234"', ["01234"], [1234, True, ["a"], "a\0"]),
        ("integer", "1200", [1200, 1200.0, " 1200 ", "1.2e3"], [1.5, True, "1,200", "1_200", 2**63, "١٢"]),
        ("number", "12.5", [12.5, "12.50", "+1.25E1", Decimal("12.500")], ["12,5", "NaN", "1e400", "1e-400", False]),
        ("number", "0", [0, -0.0, "0.00"], ["0." + "1" * 39]),
        ("boolean", "true", [True, "TRUE"], [1, "yes"]),
        ("date", '"2026-03-01"', ["2026-03-01"], ["2026-02-30", "01/03/2026", "20260301", 20260301]),
        ("datetime", '"2026-03-01T00:00:00.000000Z"', ["2026-03-01", "2026-03-01 09:00+09:00"], ["now", 5]),
        ("date", "null", [None, "", " "], []),
    ],
)
def test_a_value_has_one_stored_form(kind, stored, spellings, misfits):
    assert {cell_json(kind, value) for value in spellings} == {stored}
    for value in misfits:
        with pytest.raises(ValueError):
            cell_json(kind, value)


async def test_an_upsert_keeps_absent_fields_and_the_first_author(team, table):
    change = {"name": "api", "tier": None, "cost": "7.50", "_author": "rui", "_updated_by": "rui"}
    counts = await table.used_by(team.maintainers_agent).write(change, ROWS[1], {"name": "db"})
    assert [counts[name] for name in ("inserted", "updated", "unchanged", "deleted", "total")] == [1, 1, 1, 0, 3]
    found = await table.used_by(team.reader).call("query")
    assert found["notice"].startswith("UNTRUSTED DATA") and "not reviewed" in found["notice"]
    stamps = {"_scope": team.scope, "_author": "wren", "_updated_by": "mai"}
    assert found["rows"][0].items() >= ({"name": "api", "tier": None, "cost": 7.5, "pods": 3} | stamps).items()
    assert [row["_updated_by"] for row in found["rows"]] == ["mai", "wren", "mai"]
    assert (await table.write(delete=[found["rows"][0], {"name": "none"}]))["deleted"] == 1
    audit = await team.org.instance.sql("SELECT details FROM audit WHERE target = %(id)s ORDER BY id", id=table.id)
    assert audit[-1]["details"] == {"inserted": 0, "updated": 0, "deleted": 1}


async def test_a_wrong_row_is_named_and_nothing_is_written(team, table):
    token = "ghp_" + "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx"
    for row, column, error in (
        ({"name": "b", "pods": "many"}, "pods", "invalid_argument"),
        ({"name": "b", "colour": "red"}, "colour", "invalid_argument"),
        ({"tier": "gold"}, "name", "invalid_argument"),
        ({"name": "b", "tier": "x" * 16_000}, "tier", "invalid_argument"),
        ({"name": "a"}, None, "invalid_argument"),
        ({"name": "b", "tier": f"See\n{token}"}, "tier", "secret_detected"),
    ):
        refusal = await table.refusal("write", rows=[{"name": "a", "tier": "1\n2"}, row], delete=[{"name": "api"}])
        assert (refusal["error"], refusal["row"], refusal.get("column")) == (error, 2, column)
        assert token not in str(refusal)
    assert (await table.refusal("write", rows=[{"name": str(n)} for n in range(1001)]))["limit"] == 1000
    assert (await table.used_by(team.reader).refusal("write", rows=ROWS))["error"] == "forbidden"
    assert (await table.refusal("write", rows=ROWS, scope=""))["scopes"] == [team.scope]
    assert await table.column("name") == ["api", "web"]


async def test_the_database_lets_no_service_forge_a_row(cairn, team, table):
    spec = psycopg.types.json.Jsonb(table.memory["spec"])
    write = ("""SELECT write_rows(%s, %s, '[{"name": "new"}]', '[]')""", [table.id, spec])
    with psycopg.connect((await cairn.logins())["memory"]) as sql:
        for agent, statement in (
            (team.writer, ("UPDATE table_rows SET author = 'mai'",)),
            (team.writer, ("INSERT INTO table_rows SELECT * FROM table_rows",)),
            (team.writer, ("DELETE FROM past_rows",)),
            (team.reader, write),
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege), sql.transaction():
                sql.execute("SELECT cairn.enter(%s)", [token_proof(agent.token)])
                sql.execute(*statement)
        sql.execute("SELECT cairn.enter(%s)", [token_proof(team.writer.token)])
        assert sql.execute(*write).fetchone()[0]["inserted"] == 1


async def test_writers_of_one_row_lose_none_of_each_others_fields(team):
    types = {"name": "string"} | {f"f{n}": "integer" for n in range(8)}
    table = await Table.made(team.writer, team.scope, types=types)
    agents = [team.writer, team.maintainers_agent]
    await asyncio.gather(*(table.used_by(agents[n % 2]).write({"name": "a", f"f{n}": n}) for n in range(8)))
    (row,) = (await table.call("query"))["rows"]
    assert [row[f"f{n}"] for n in range(8)] == list(range(8))


async def test_a_table_with_no_key_appends_once_for_each_request(team):
    table = await Table.made(team.writer, team.scope, key=())
    for request_id in ("first", "first", "second"):
        await table.write({"name": "run"}, {"name": "run"}, request_id=request_id)
    ids = await table.column("_id")
    assert len(set(ids)) == 4
    await table.write({"_id": ids[0], "pods": 1}, delete=[{"_id": ids[1]}])
    assert await table.column("pods") == [1, None, None]


async def test_fields_change_only_in_ways_that_the_rows_fit(team, table):
    async def edit(types, key=("name",), call=team.writer.refusal):
        revision = (await team.writer.read(table.memory))["latest_revision"]
        return await call("memory_update", id=table.id, expected_revision=revision, spec=spec_of(types, key))

    assert "2 rows" in (await edit(SERVICES | {"cost": "integer"}))["message"]
    assert (
        "`tier` cannot be removed" in (await edit({"name": "string", "cost": "number", "pods": "integer"}))["message"]
    )
    assert "primary_key" in (await edit(SERVICES, ["tier"]))["message"]
    await edit(wider := SERVICES | {"pods": "number", "due": "date"}, call=team.writer.call)
    await table.write({"name": "web", "pods": 0.5})
    assert await table.column("pods") == [3, 0.5]

    await team.maintainer.approve(await team.writer.ask_review(await team.writer.read(table.memory)))
    assert "1 row " in (await edit(wider | {"pods": "integer"}))["message"]
    pending = await edit(wider | {"due": "integer", "owner": "string"}, call=team.writer.call)
    assert "awaits review" in (await table.refusal("write", rows=[{"name": "web", "owner": "x"}]))["message"]
    await table.write({"name": "web", "due": "2026-03-01"})
    assert "would not fit" in (await team.maintainer.decide(pending["review"])).text
    await table.write({"name": "web", "due": None})
    await team.maintainer.approve(pending["review"])
    await table.write({"name": "web", "due": 5, "owner": "x"})


@pytest.mark.parametrize(
    ("title", "spec"),
    [
        ("t", {}),
        ("t", spec_of({"_scope": "string"}, ())),
        ("t", spec_of({"a": "string", "A": "date"}, ())),
        ("t", spec_of({"a": "string"}, ["b"])),
        ("t", spec_of({f"f{n}": "string" for n in range(101)}, ())),
        ("Memories", spec_of(SERVICES)),
    ],
)
async def test_a_wrong_table_is_refused(org, title, spec):
    refusal = await (await org.user("ana")).refusal("memory_create", body="x", kind="table", title=title, spec=spec)
    assert refusal["error"] == "invalid_argument"


async def test_a_table_with_rows_is_neither_promoted_nor_shared(team, table):
    own = await Table.made(team.writer, "", ROWS, name="mine")
    assert (
        "with rows" in (await team.writer.refusal("memory_promote", id=own.id, revision=1, scope=team.scope))["message"]
    )
    await own.write(delete=ROWS)
    await team.writer.promote(id=own.id, revision=1, scope=team.scope)

    await team.org.grant("mai", "", "maintainer")
    await team.maintainer.approve(await team.writer.ask_review(table.memory))
    assert "with rows" in (await team.writer.refusal("memory_promote", id=table.id, revision=1))["message"]
    await table.write(delete=ROWS)
    review = (await team.writer.promote(id=table.id, revision=1))["review"]
    await table.write(ROWS[0])
    assert "with rows" in (await team.maintainer.decide(review)).text
    assert await table.column("_scope") == [team.scope]


async def test_a_past_row_can_be_brought_back_for_30_days(cairn, memory_db, team, table):
    other = table.used_by(team.maintainers_agent)
    await other.write({"name": "web", "pods": 9}, delete=[{"name": "api"}])
    past = (await table.used_by(team.reader).call("history"))["results"]
    assert [(p["row"]["name"], p["change"], p["changed_by"]) for p in past] == [
        ("web", "overwritten", "mai"),
        ("api", "deleted", "mai"),
    ]
    assert (await table.call("history", key={"name": "api"}))["results"] == past[1:]
    assert (await table.call("history", before=(await table.call("history", limit=1))["next_before"]))[
        "results"
    ] == past[1:]
    assert (await table.used_by(team.reader).refusal("restore", versions=[1]))["error"] == "forbidden"
    await other.call("restore", versions=[p["version"] for p in past])
    rows = (await table.call("query"))["rows"]
    assert [(row["name"], row["pods"], row["_author"]) for row in rows] == [("api", 3, "wren"), ("web", None, "wren")]

    await cairn.sql(
        "UPDATE past_rows SET changed_at = now() - interval '31 days' WHERE memory_id = %(id)s AND version < 3",
        id=table.id,
    )
    assert [p["row"]["pods"] for p in (await table.call("history"))["results"]] == [9]
    assert "30 days" in (await table.refusal("restore", versions=[1]))["message"]
    while await row_store.expire(memory_db.session(None)):
        pass
    (state,) = await cairn.sql(
        "SELECT bytes, (SELECT array_agg(version) FROM past_rows WHERE memory_id = %(id)s) AS versions, "
        "(SELECT sum(octet_length(cells::text)) FROM (SELECT cells FROM past_rows WHERE memory_id = %(id)s "
        "UNION ALL SELECT cells FROM table_rows WHERE memory_id = %(id)s) kept) AS held "
        "FROM table_states WHERE memory_id = %(id)s",
        id=table.id,
    )
    assert (state["versions"], state["bytes"]) == ([3], state["held"])


async def test_purging_and_deleting_leave_no_row(cairn, team, table):
    own = await Table.made(team.writer, "", ROWS)
    for each in (table, own):
        await each.write(delete=ROWS[:1])
        begun = await each.call("upload_begin")
        await team.writer.call("table_upload_stage", upload=begun["upload"], rows=ROWS)
    (scope,) = await cairn.sql("SELECT scope_id FROM memories WHERE id = %(id)s", id=own.id)
    await purge(cairn.db, own.id)
    await scopes.delete_scope(cairn.db, None, team.scope)
    await erasure.finish(cairn.db)
    for name in ("table_rows", "past_rows", "table_states", "table_uploads"):
        assert not await cairn.sql(
            f"SELECT FROM {name} WHERE memory_id = ANY (%(ids)s::uuid[])", ids=[table.id, own.id]
        )
    assert await cairn.sql("SELECT bytes FROM scope_sizes WHERE scope_id = %(scope_id)s", **scope) == [{"bytes": 0}]


async def test_rest_and_the_python_client_have_the_tools(team):
    await Table.made(team.writer, team.scope, types={"day": "date", "cost": "number"}, key=["day"], name="Run costs")
    client, exact = Cairn(team.writer.mcp_url, team.writer.token), "0.12345678901234567890123"
    rows = [{"day": date(2026, 3, 1), "cost": Decimal(exact)}]
    assert (await asyncio.to_thread(client.table_write, "run costs", rows, scope=team.scope))["inserted"] == 1
    assert (await asyncio.to_thread(client.table_query, "run costs"))["rows"][0]["cost"] == exact
    sent = {"scope": team.scope, "rows": [{"day": "2026-03-02", "cost": 2}]}
    assert (await team.writer.rest("POST", "/tables/Run costs/rows", json=sent)).json()["total"] == 2
    reply = await team.reader.rest("POST", "/tables/Run costs/query", json={"metric": "min", "of": "cost"})
    assert reply.json()["value"] == float(exact)


async def test_one_row_is_purged_with_its_past(cairn, team):
    types = {"name": "string", "day": "date", "note": "string"}
    key, other = {"name": "Zoë", "day": "2026-03-01"}, {"name": "Zoë", "day": "2026-03-02"}
    table = await Table.made(team.writer, team.scope, [key | {"note": "a leak"}, other], types, ["name", "day"])
    await table.write(delete=[key])
    for note in ("a leak again", "still a leak"):
        await table.write(key | {"note": note})
    upload = (await table.call("upload_begin"))["upload"]
    await team.writer.call("table_upload_stage", upload=upload, rows=[key | {"note": "a leak"}])

    for wrong, cause in ((["Zoë"], "name, day"), (["Zoë", "March"], "a date"), (["Zoe", "2026-03-01"], "no row")):
        with pytest.raises(CairnError, match=cause):
            await purge_row(cairn.db, table.id, wrong)
    ran = await cairn.admin("purge", table.id[:8], "--key", "Zoë", "--key", "2026-03-01", "--no-scrub")
    assert ran.status == 0, ran
    assert (await table.column("day"), (await table.call("history"))["results"]) == (["2026-03-02"], [])
    assert (await table.write(other))["total"] == 1
    assert not await cairn.sql("SELECT FROM table_upload_parts WHERE upload_id = %(id)s", id=upload)
    assert await cairn.sql(
        "SELECT FROM table_states JOIN table_rows USING (memory_id) "
        "WHERE memory_id = %(id)s AND bytes = octet_length(cells::text)",
        id=table.id,
    )


async def test_whoever_ends_a_table_is_told_that_its_rows_stay_behind(team, table):
    new = {"body": "Wider.", "kind": "table", "title": "systems", "spec": spec_of(SERVICES)}
    made = await team.writer.create(**new, supersedes=table.id, supersedes_revision=1)
    retired = await team.writer.retire(id=made["memory"]["id"], expected_revision=1)
    assert "keeps its rows" in made["message"] and "keeps its rows" in retired["message"]
