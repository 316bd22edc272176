"""Which tables of one name are read as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from cairn_core.errors import NotFound
from cairn_core.kinds.tables import GENERATED_KEY, field_types, key_fields
from cairn_core.scopes import PERSONAL


@dataclass(frozen=True)
class Table:
    id: UUID
    scope_id: int
    scope: str
    trust: str
    revision: int
    has_pending_edit: bool
    spec: dict[str, Any]

    @property
    def shown(self) -> dict[str, Any]:
        """Returns the fields of the gRPC message SpannedTable."""
        about = {"id": str(self.id), "scope": self.scope, "trust": self.trust, "revision": self.revision}
        return about | {"primary_key": key_fields(self.spec)}


@dataclass(frozen=True)
class Span:
    tables: list[Table]
    left_out: list[tuple[Table, str]]  # with the reason
    types: dict[str, str]


def _precedence(table: Table) -> tuple[bool, bool, int, str]:
    return table.trust != "approved", table.scope == PERSONAL, table.scope.count("/"), table.scope


def span_of(found: Sequence[Table]) -> Span:
    span = Span([], [], {})
    for table in sorted(found, key=_precedence):
        own = field_types(table.spec)
        if name := next((name for name in own if span.types.get(name, own[name]) != own[name]), None):
            span.left_out.append((table, f"Its field `{name}` is of the type {own[name]}, not {span.types[name]}."))
        else:
            span.tables.append(table)
            span.types.update(own)
    if GENERATED_KEY in span.types:
        span.types[GENERATED_KEY] = span.types.pop(GENERATED_KEY)  # last, after the fields that people chose
    return span


def no_such_table(in_reach: Sequence[str]) -> NotFound:
    """The error for both a missing and a hidden table."""
    return NotFound("No table of that name is in reach. `tables` lists those that are.", tables=list(in_reach))


def not_in_scope(scope: str, elsewhere: Sequence[Table]) -> NotFound:
    advice = "Name one of `scopes`, which have one, or create" if elsewhere else "Create"
    return NotFound(
        f"{scope} has no table of that name. {advice} it with memory_create: kind table, a title, and spec.fields.",
        scopes=sorted(table.scope for table in elsewhere)[:50],
    )
