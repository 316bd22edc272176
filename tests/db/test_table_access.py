"""The table of who may see what, checked against tables' rows, counts, groups and errors."""

import psycopg
import pytest

from cairn_core.proofs import token_proof
from tests.db.test_access import SHARED, TABLE, agent_of, outcome
from tests.tables.making import Table


@pytest.fixture(scope="module")
async def world(cairn):
    """Each scope has a row, a past row, a field and a table's name that no other has."""
    other, org = await cairn.org(), await cairn.org()
    await Table.made(await other.user("team", "web"), other / "web", [{"name": "foreign"}])
    author, tables, agents = await org.user("author", "", "maintainer", cascade=True), {}, {}
    await Table.made(author, "", types={"name": "date"})  # which would be left out, and named
    for place, path in enumerate(SHARED):
        scope, types = await org.scope(path), {"name": "string", f"of_{place}": "integer"}
        tables[path] = await Table.made(author, scope, [{"name": scope}, {"name": "past"}], types)
        await tables[path].write(delete=[{"name": "past"}])
        await Table.made(author, scope, name=f"only_{place}")
    for who in TABLE:
        await org.user(who)
        agents[who] = await agent_of(org, who)
    return org, tables, agents


@pytest.mark.parametrize("who", TABLE)
async def test_tables_show_what_the_table_allows(cairn, world, who):
    (org, tables, agents), paths = world, TABLE[who][2]
    agent, scopes, places = agents[who], sorted(org / path for path in paths), [SHARED.index(path) for path in paths]

    def query(table="services", **arguments):
        return agent.call("table_query", table=table, **arguments)

    missing = await outcome(query("nothing"))
    assert set(missing["tables"]) - {"services", "memories", "task_runs"} == {f"only_{place}" for place in places}
    assert [group["_scope"] for group in (await query("memories", group_by=["_scope"]))["groups"]] == scopes
    if paths:
        found = await query()
        assert ([row["name"] for row in found["rows"]], found["total"]) == (scopes, len(scopes))
        assert (sorted(table["scope"] for table in found["tables"]), found.get("left_out")) == (scopes, None)
        assert [group["_scope"] for group in (await query(group_by=["_scope"]))["groups"]] == scopes
        allowed = (await outcome(query(select=["nothing"])))["allowed"]
        assert {name for name in allowed if name.startswith("of_")} == {f"of_{place}" for place in places}

    for path, table in tables.items():
        if path in paths:
            assert len((await table.used_by(agent).call("history"))["results"]) == 1
            assert len((await agent.call("table_rows", id=table.id))["rows"]) == 1
            continue
        assert await outcome(query(f"only_{SHARED.index(path)}")) == missing
        assert (await agent.refusal("table_rows", id=table.id))["error"] == "not_found"
    for path in [path for path in SHARED if path not in paths][:1]:
        for action, more in (
            ("query", {}),
            ("history", {}),
            ("write", {"rows": [{"name": "x"}]}),
            ("upload_begin", {}),
        ):
            hidden, absent = [
                await tables[path].used_by(agent).refusal(action, scope=org / p, **more) for p in (path, "no")
            ]
            assert hidden == absent | {"destination": org / path}

    with psycopg.connect((await cairn.logins())["memory"]) as sql:
        sql.execute("SELECT cairn.enter(%s)", [token_proof(agent.token)])
        for name in ("table_rows", "past_rows"):
            assert sorted(scope for (scope,) in sql.execute(f"SELECT scope FROM {name}")) == scopes
        assert sql.execute("SELECT count(*) FROM table_states").fetchone() == (2 * len(scopes),)
