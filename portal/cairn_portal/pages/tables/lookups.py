"""Addresses and reads that the pages of tables share."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from cairn_api.v1 import tables_pb2 as pb
from cairn_core.errors import NotFound
from cairn_core.kinds.tables import GENERATED_KEY
from cairn_core.scopes import PERSONAL
from cairn_portal.visitor import Visit


def address(name: str) -> str:
    return f"/tables/{quote(name, safe='')}"


def types_of(found: pb.QueryTableResponse) -> dict[str, str]:
    return {field.name: field.type for field in found.fields}


@dataclass(frozen=True)
class Table:
    """A table in one scope. Other scopes may have tables of the same name."""

    name: str
    id: str
    scope: str
    key: list[str]
    types: dict[str, str]

    @property
    def address(self) -> str:
        return address(self.name)

    @property
    def own_types(self) -> dict[str, str]:
        return {name: kind for name, kind in self.types.items() if name != GENERATED_KEY}

    @property
    def spec(self) -> dict[str, Any]:
        fields = [{"name": name, "type": kind} for name, kind in self.own_types.items()]
        return {"fields": fields, "primary_key": [name for name in self.key if name != GENERATED_KEY]}


async def query(visit: Visit, **asked: Any) -> pb.QueryTableResponse:
    return await visit.call(visit.services.tables.QueryTable, pb.QueryTableRequest(**asked))


async def table_in(visit: Visit, name: str, scope: str) -> Table:
    found = await query(visit, table=name, scope=scope or PERSONAL, only_scope=True, metric="count")
    if not found.tables:
        raise NotFound("Cairn's own tables can only be queried.")
    own = found.tables[0]
    return Table(name, own.id, own.scope, list(own.primary_key), types_of(found))


async def row_of(visit: Visit, table: Table, key: Mapping[str, Any]) -> dict[str, Any] | None:
    where = [{"field": name, "value": json.dumps(key.get(name))} for name in table.key]
    found = await query(visit, table=table.name, scope=table.scope, only_scope=True, where=where)
    return json.loads(found.rows[0]) if found.rows else None
