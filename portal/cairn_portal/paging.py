"""Cuts a list that a service gives whole into pages, for the macro `pager_of`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from cairn_portal.forms import Fields
from cairn_portal.visitor import Visit

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: Sequence[Item]
    offset: int
    total: int
    rows: int


def page_of(visit: Visit, items: Sequence[Item], rows: int) -> Page[Item]:
    """Gives the last page if the one asked for is past the end of the list."""
    last = max(len(items) - 1, 0) // rows * rows
    offset = min(Fields(visit.request.query_params).number("offset", 0), last)
    return Page(items[offset : offset + rows], offset, len(items), rows)
