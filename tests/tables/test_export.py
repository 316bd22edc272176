"""A table's rows, out with `cairn export` and in again."""

import pytest

from cairn_db.operator.purge import purge
from tests.tables.making import Table

TYPES = {"name": "string", "cost": "number", "at": "datetime"}
ROWS = [
    {"name": "01234", "cost": "0.12345678901234567890123", "at": "2026-03-01T09:00:00.500000Z"},
    {"name": "é\u2028\n", "cost": 2.5, "at": None},
    {"name": "third", "cost": None, "at": None},
]


@pytest.mark.parametrize(("form", "path", "key"), [("markdown", "out", ["name"]), ("jsonl", "out.jsonl", [])])
async def test_rows_come_back_once_and_never_over_newer_ones(work, team, form, path, key):
    table = await Table.made(team.writer, team.scope, ROWS, TYPES, key)

    async def rows(scope):
        found = await table.call("query", scope=scope, only_scope=True)
        return [{name: row[name] for name in TYPES} for row in found["rows"]]

    await work.json("export", "--format", form, "-o", path)
    for created in (1, 0):
        summary = await work.json("import", path, scope="personal")
        assert (summary["created"], summary["updated"], await rows("personal")) == (created, 0, ROWS)

    first, second, _ = (await table.call("query", only_scope=True))["rows"]
    await table.write(first | {"cost": None}, delete=[second])
    assert "1 added, 0 updated, 2 the same or newer" in str(await work.json("import", path))
    await work.json("export", "--format", form, "-o", path)
    await work.json("import", path, scope="personal")
    assert await rows("personal") == [ROWS[0] | {"cost": None}, *ROWS[1:]]


async def test_a_damaged_file_of_rows_is_named_and_a_purged_tables_goes(work, team):
    table = await Table.made(team.writer, team.scope, ROWS, TYPES)
    await work.json("export", "-o", "out")
    (file,) = (work.repo / "out").glob("*.jsonl")
    file.write_bytes(file.read_bytes()[:-20])
    (failure,) = (await work.json("import", "out", scope="personal", status=1))["failed"]
    assert failure["path"].endswith(file.name) and "Line 3" in failure["cause"]
    assert await table.column("name", scope="personal", only_scope=True) == []

    await purge(team.org.db, table.id)
    await work.json("export", "-o", "out")
    assert not list((work.repo / "out").iterdir())
