"""A list's filters, order and cursors."""

import base64
import json
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from cairn_core.errors import InvalidArgument
from cairn_core.text.validation import UNSTORABLE
from cairn_runtime.filters import Filter

UNTOUCHED_DAYS = 180


@dataclass(frozen=True)
class Listing:
    filter: Filter
    status: str
    author: str
    since: datetime | None
    as_of: datetime | None
    sort: str
    limit: int
    after: tuple[str, UUID] | None
    group_by: str
    only_named_scope: bool
    descendants: bool = False
    source: str = ""
    max_trust: str = ""
    flagged: bool = False
    overdue: bool = False
    untouched: bool = False
    reported: bool = False
    terms: list[int] | None = None  # the text must hold them all
    offset: int = 0
    with_builtin: bool = False

    @property
    def later_filters(self) -> dict[str, str | bool]:
        """A saved view stores these in a column of their own."""
        names = ("descendants", "source", "max_trust", "flagged", "overdue", "untouched", "reported")
        return {name: getattr(self, name) for name in names}


def encode_cursor(sort: str, position: str, memory_id: str) -> str:
    return base64.urlsafe_b64encode(json.dumps([sort, position, memory_id], ensure_ascii=False).encode()).decode()


def decode_cursor(cursor: str, sort: str) -> tuple[str, UUID] | None:
    if not cursor:
        return None
    try:
        match json.loads(base64.urlsafe_b64decode(cursor[:8192])):
            case [str(its_sort), str(position), str(memory_id)] if its_sort == sort:
                if not UNSTORABLE.search(position):
                    return position if sort == "title" else datetime.fromisoformat(position).isoformat(), UUID(
                        memory_id
                    )
    except (ValueError, RecursionError):
        pass
    raise InvalidArgument("`cursor` must be the `next_cursor` of a list with the same sort.", field="cursor")
