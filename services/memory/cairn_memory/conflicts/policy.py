"""How a conflict can be settled, and which ones a list asks for."""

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
