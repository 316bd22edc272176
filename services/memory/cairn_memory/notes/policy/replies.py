"""A limit on rows is none on bytes: without its body, a memory can still take 95 KB in anchors, tags and source."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic_core import to_json

Item = TypeVar("Item")

LIST_BYTES = 5_000_000  # a third of gRPC's limit


def first_that_fit(rows: Sequence[Item], room: int = LIST_BYTES) -> list[Item]:
    """At least one, so that paging goes on."""
    for count, row in enumerate(rows):
        if (room := room - len(to_json(row))) < 0 and count:
            return list(rows[:count])
    return list(rows)
