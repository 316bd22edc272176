"""Limits a page by its bytes. Even without its body, one memory can take 95 KB in anchors, tags and source."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic_core import to_json

Item = TypeVar("Item")

LIST_BYTES = 5_000_000  # a third of gRPC's limit


def first_that_fit(rows: Sequence[Item], room: int = LIST_BYTES) -> list[Item]:
    """Returns the first rows that fit, and always at least one, so that paging can continue."""
    for count, row in enumerate(rows):
        if (room := room - len(to_json(row))) < 0 and count:
            return list(rows[:count])
    return list(rows)
