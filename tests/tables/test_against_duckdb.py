"""Random tables and queries give what DuckDB gives. CAIRN_TEST_SEEDS asks for more of them."""

import os
import random
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import duckdb
import pytest

from cairn_core.kinds.tables import METRICS, OPS
from tests.tables.making import Table

WORDS = ["", " ", "a", "A", "ab", "Ab c", "é", "É", "z", "10", "9", "null", "50%", "a_b", 'q"\\', "日本", "😀", "￠"]
START = datetime(2026, 3, 1, tzinfo=UTC)
TYPES = {
    "string": ("VARCHAR", lambda r: r.choice(WORDS)),
    "integer": ("BIGINT", lambda r: r.choice([r.randint(-3, 12), r.randint(-(10**9), 10**9)])),
    "number": (
        "DECIMAL(18, 2)",
        lambda r: Decimal(r.choice([r.randint(-3, 3) * 50, r.randint(-(10**9), 10**9)])) / 100,
    ),
    "boolean": ("BOOLEAN", lambda r: r.random() < 0.5),
    "date": ("DATE", lambda r: START.date() + timedelta(days=r.randint(-4, 4) * 100)),
    "datetime": ("TIMESTAMP", lambda r: START.replace(tzinfo=None) + timedelta(seconds=r.randint(-6, 6) * 0.5)),
}
OPERATORS = {"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
AGGREGATES = {"mean": "avg({})", "median": "median({}::DOUBLE)", "var": "var_pop({})", "std": "stddev_pop({})"}
AGGREGATES["mode"] = (
    "(SELECT v FROM unnest(list({})) u (v) WHERE v IS NOT NULL GROUP BY v ORDER BY count(*) DESC, v LIMIT 1)"
)
ROUNDED = ("mean", "median", "var", "std")  # DuckDB works these out in floating point


def sent(value):
    if isinstance(value, datetime):
        return value.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=-5))).isoformat()
    return float(value) if isinstance(value, Decimal) else str(value) if isinstance(value, date) else value


def shown(value):
    return value.isoformat() + "Z" if isinstance(value, datetime) else sent(value)


async def fill(r, team, duck):
    """Three scopes' tables, each with some of the fields. Returns the fields' types."""
    types = {"k1": r.choice(["integer", "number"]), "k2": r.choice(["date", "datetime", "boolean"])}
    types |= {f"f{n}": kind for n, kind in enumerate([*TYPES, *r.choices(list(TYPES), k=2)])}
    key = r.choice([["k1"], ["k1", "k2"]])
    duck.execute(
        f"CREATE TABLE t (_scope VARCHAR, place INT, {', '.join(f'{n} {TYPES[k][0]}' for n, k in types.items())})"
    )
    await team.org.grant("wren", "", "writer")
    for scope in (team.scope, team.org.name, "personal"):
        own = {name: kind for name, kind in types.items() if name in key or scope == team.scope or r.random() < 0.7}
        table, held = await Table.made(team.writer, scope, types=own, key=key), {}
        for _ in range(3):
            rows = {}
            for _ in range(15):
                row = {name: TYPES[kind][1](r) for name, kind in own.items() if name in key or r.random() < 0.85}
                rows[tuple(row[name] for name in key)] = row | {
                    n: None for n in own if n not in key and r.random() < 0.1
                }
            gone = [held.pop(each) for each in list(held) if each not in rows and r.random() < 0.2]
            written, deleted = (
                [{n: sent(v) for n, v in row.items()} for row in part] for part in (rows.values(), gone)
            )
            await table.write(*written, delete=deleted)
            held |= {each: held.get(each, {}) | row for each, row in rows.items()}
        values = [[scope, place, *map(row.get, types)] for place, row in enumerate(held.values())]
        duck.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(values[0]))})", values)
    return types | {"_scope": "string"}


def condition(r, types):
    """As Cairn takes it, and as SQL with its values."""
    op = r.choice(OPS)
    name = r.choice([name for name, kind in types.items() if op != "contains" or kind == "string"])
    values = [TYPES[types[name]][1](r) for _ in range(r.randint(1, 8) if op == "in" else 1)]
    if op == "is_null":
        wanted = r.random() < 0.5
        return {"field": name, "op": op, "value": wanted}, f"({name} IS NULL) = ?", [wanted]
    if op == "in":
        return (
            {"field": name, "op": op, "value": list(map(sent, values))},
            f"{name} IN ({', '.join('?' * len(values))})",
            values,
        )
    sql = f"contains(lower({name}), lower(?))" if op == "contains" else f"{name} {OPERATORS[op]} ?"
    return {"field": name, "op": op, "value": sent(values[0])}, sql, values


def ordering(r, names):
    sort = [{"field": name, "descending": r.random() < 0.5, "nulls_first": r.random() < 0.3} for name in names]
    return sort, [
        f"{s['field']} {'DESC' if s['descending'] else 'ASC'} NULLS {'FIRST' if s['nulls_first'] else 'LAST'}"
        for s in sort
    ]


async def compare(r, agent, duck, types):
    conditions = [condition(r, types) for _ in range(r.choice([0, 1, 1, 2]))]
    if r.random() < 0.15:  # a lookup by key
        found = duck.execute("SELECT k1, k2 FROM t WHERE k2 IS NOT NULL ORDER BY ALL").fetchall()
        pairs = zip(("k1", "k2"), r.choice(found), strict=True)
        conditions = [({"field": name, "value": sent(value)}, f"{name} = ?", [value]) for name, value in pairs]
    matching = f"FROM t WHERE {' AND '.join(['true', *(sql for _, sql, _ in conditions)])}"
    values = [value for _, _, own in conditions for value in own]
    query = {
        "where": [asked for asked, _, _ in conditions],
        "limit": r.randint(1, 40),
        "offset": r.choice([0, 0, 3, 30]),
    }
    page, metric = f"LIMIT {query['limit']} OFFSET {query['offset']}", r.choice([*METRICS, *[""] * 5])
    if metric:
        of_any = metric in ("count", "min", "max", "mode")
        of = r.choice([name for name, kind in types.items() if of_any or kind in ("integer", "number")])
        groups = r.sample(list(types), r.randint(0, 2))
        sortable = groups + ([] if metric in ROUNDED or not groups else ["value"])
        sort, order = ordering(r, r.sample(sortable, r.randint(0, len(sortable))))
        query |= {"metric": metric, "of": of, "group_by": groups, "sort": sort}
        names, part = [*groups, "value"], "groups" if groups else ""
        sql = f"SELECT {', '.join([*groups, AGGREGATES.get(metric, metric + '({})').format(of)])} AS value {matching}"
        if groups:
            sql += f" GROUP BY {', '.join(groups)} ORDER BY {', '.join(order + groups)} {page}"
    else:
        sort, order = ordering(r, r.sample(list(types), r.randint(0, 3)))
        query |= {"sort": sort, "select": (names := r.sample(list(types), 4))}
        part, sql = (
            "rows",
            f"SELECT {', '.join(names)} {matching} ORDER BY {', '.join([*order, '_scope, place'])} {page}",
        )
    expected = [list(map(shown, row)) for row in duck.execute(sql, values).fetchall()]
    if metric in ROUNDED:
        expected = [[*row[:-1], row[-1] and pytest.approx(row[-1], rel=1e-11, abs=1e-9)] for row in expected]
    reply = await agent.call("table_query", table="services", **query)
    assert [[row[name] for name in names] for row in (reply[part] if part else [reply])] == expected, query
    assert (reply["total"],) == duck.execute(f"SELECT count(*) {matching}", values).fetchone(), query


@pytest.mark.parametrize("seed", range(int(os.environ.get("CAIRN_TEST_SEEDS", 3))))
async def test_random_queries_agree_with_duckdb(team, seed):
    r = random.Random(seed)
    with duckdb.connect(config={"threads": 1}) as duck:
        types = await fill(r, team, duck)
        for _ in range(80):
            await compare(r, team.writer, duck, types)
