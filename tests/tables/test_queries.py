"""What a query spans, finds and refuses. test_against_duckdb.py has its order and its metrics."""

import json

import pytest

from cairn_core.errors import InvalidArgument
from cairn_core.proofs import token_proof
from cairn_memory.tables.actions.reads import query_table
from cairn_memory.tables.policy.query import Query
from cairn_memory.tables.store import row_store
from tests.tables.making import Table
from tests.tasks.helpers import NIGHTLY, report


async def test_tables_of_one_name_are_read_as_one_and_a_clash_is_left_out(team):
    await team.org.grant("wren", "", "writer")
    top = await Table.made(
        team.writer, team.org.name, [{"name": "a", "cost": "low"}], {"name": "string", "cost": "string"}
    )
    own = await Table.made(team.writer, "", [{"name": "c", "on": True}], {"name": "string", "on": "boolean"})
    table = await Table.made(team.writer, team.scope, [{"name": "b", "cost": 2}])

    async def spanned():
        found = await table.call("query", sort=[{"field": "name"}])
        rows = [(row["_scope"], row["cost"], row["on"]) for row in found["rows"]]
        return rows, [each["id"] for each in found["left_out"]]

    assert await spanned() == ([(team.org.name, "low", None), ("personal", None, True)], [table.id])
    await team.maintainer.approve(await team.writer.ask_review(table.memory))
    assert await spanned() == ([(team.scope, 2, None), ("personal", None, True)], [top.id])
    assert await top.column("name", only_scope=True) == ["a"]
    await team.writer.retire(id=own.id, expected_revision=1)
    assert await table.column("name") == ["b"]


async def test_search_puts_the_best_match_first(team):
    notes = {
        "ledger": "Takes payments from the old gateway",
        "payments": "Cards and refunds, and much else besides",
        "edge": "Payment gateway",
        "café": "Repayments",
        "東京タワー": "100% (a+b)",
    }
    table = await Table.made(team.writer, team.scope, [{"name": name, "tier": text} for name, text in notes.items()])
    for search, names in {
        "who has PAYMENTS?": ["edge", "ledger", "payments"],
        "payments": ["payments", "ledger", "edge"],
        "payment gateway": ["edge", "ledger", "payments"],
        "cafe": ["café"],
        "タワー": ["東京タワー"],
        "(a+b)": ["東京タワー"],
        "wren": [],
        "[\\": [],
    }.items():
        assert await table.column("name", search=search) == names, search
    assert (await table.call("query", search="gateway", metric="count"))["value"] == 2


async def test_any_name_or_value_is_only_text(team):
    name, text = 'a\'); --%s "$1" {x}', "'; DROP TABLE x; %(p0)s \\ ,"
    table = await Table.made(
        team.writer, team.scope, [{name: text, "value": 1}], {name: "string", "value": "integer"}, [name]
    )
    for op, value in (("eq", text), ("in", [text]), ("contains", "%(P0)s")):
        assert await table.column(name, where=[{"field": name, "op": op, "value": value}], sort=[{"field": name}]) == [
            text
        ]
    grouped = await table.call("query", group_by=[name, "value"], metric="max", of=name)
    assert grouped["groups"] == [{name: text, "_value": 1, "value": text}]


async def test_a_query_as_models_send_it_and_as_they_get_it_wrong(team):
    table = await Table.made(team.writer, team.scope, [{"name": str(n), "pods": n, "cost": 0.1} for n in range(3)])
    for condition in (("name", "eq", 2), ("pods", "gt", "1.5"), ("pods", "in", "[2, 7]"), ("name", "IN", "2, 7")):
        where = json.dumps([dict(zip(("field", "op", "value"), condition, strict=True))])
        assert await table.column("pods", where=where) == [2]
    assert (await table.call("query", metric="sum", of="cost"))["value"] == 0.3
    for field, arguments in (
        ("where", {"where": [{"field": "pods", "value": "many"}]}),
        ("where", {"where": [{"field": "pods", "op": "contains", "value": "1"}]}),
        ("where", {"where": [{"field": "tier", "op": "ne"}]}),
        ("select", {"select": ["colour"]}),
        ("sort", {"group_by": ["tier"], "sort": [{"field": "pods"}]}),
        ("of", {"metric": "sum", "of": "name"}),
        ("of", {"metric": "max"}),
    ):
        assert (await table.refusal("query", **arguments))["field"] == field
    assert (await table.refusal("query", table="service"))["tables"][0] == "services"


async def test_wide_rows_are_paged_to_fit_a_reply(team):
    table = await Table.made(team.writer, team.scope, [{"name": str(n), "tier": "x " * 6000} for n in range(3)])
    first = await table.call("query")
    assert (len(json.dumps(first)) < 30_000, first["total"], first["next_offset"]) == (True, 3, 2)
    assert await table.column("name", offset=2) == ["2"]


async def test_a_query_ends_at_its_time_limit(cairn, team, memory_db, monkeypatch):
    await Table.made(team.writer, team.scope)
    monkeypatch.setattr(row_store, "QUERY_TIMEOUT_S", 0.2)
    async with cairn.db.transaction(None) as tx:
        await tx.rows("LOCK table_rows")
        with pytest.raises(InvalidArgument, match="took over"):
            await query_table(memory_db, token_proof(team.writer.token), "services", "", False, Query())


async def test_memories_are_a_table(team):
    await team.approved("One.", kind="decision")
    edited, ended = await team.note("Two."), await team.note("Three.")
    await team.maintainers_agent.update(id=edited["id"], expected_revision=1, body="Two, again.")
    await team.writer.retire(id=ended["id"], expected_revision=1)

    async def query(**arguments):
        return await team.reader.call("table_query", table="memories", **arguments)

    approved = await query(where=[{"field": "trust", "value": "approved"}], group_by=["author", "kind"])
    assert approved["groups"] == [{"author": "wren", "kind": "decision", "value": 1}]
    assert [(row["_author"], row["_updated_by"]) for row in (await query())["rows"]] == [
        ("wren", "wren"),
        ("wren", "mai"),
    ]
    assert [group["value"] for group in (await query(group_by=["status"]))["groups"]] == [2, 1]
    assert (await query(search="again", scope=team.scope, only_scope=True))["total"] == 1
    assert (
        "only be queried" in (await team.writer.refusal("table_write", table="memories", rows=[{"id": "x"}]))["message"]
    )


async def test_task_runs_are_a_table_for_those_who_read_the_task(team):
    await team.approved("Check the backups.", kind="task", title="Backups", spec={"schedule": NIGHTLY})
    await report(team.writer, await team.writer.call("task_claim_run"), "done")
    (run,) = (await team.reader.call("table_query", table="task_runs"))["rows"]
    assert (run["title"], run["runner"], run["state"], run["_scope"]) == ("Backups", "wren", "done", team.scope)
    assert (await team.reader.call("table_query", table="task_runs", metric="max", of="seconds"))["value"] > 0
    assert (await (await team.org.user("oli", "data")).call("table_query", table="task_runs"))["total"] == 0
