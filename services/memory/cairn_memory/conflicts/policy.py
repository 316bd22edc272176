"""References in a text, and what a conflict is."""

import re
from dataclasses import dataclass
from uuid import UUID

OUTCOMES = ("keep_both", "confirm", "replace", "merge")
MAX_SHOWN_LINKS = 20

_MAX_REFERENCES = 100
_ID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.IGNORECASE)


def references_in(body: str) -> list[UUID]:
    """Every id in the text: bare, in cairn://memories/ID, in a portal's address or in an exported file's name."""
    return [UUID(found) for found in list(dict.fromkeys(_ID.findall(body)))[:_MAX_REFERENCES]]


@dataclass(frozen=True)
class ConflictFilter:
    id: UUID | None = None
    memory_id: UUID | None = None
    scope: str = ""
    limit: int = 1
    offset: int = 0
