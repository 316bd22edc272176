"""The ways to settle a conflict, and the filters for a list of conflicts."""

from dataclasses import dataclass
from uuid import UUID

OUTCOMES = ("keep_both", "confirm", "replace", "merge")


@dataclass(frozen=True)
class ConflictFilter:
    id: UUID | None = None
    memory_id: UUID | None = None
    scope: str = ""
    limit: int = 1
    offset: int = 0
