"""What a list asks for, and its cursors."""

import base64
import json
import re
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID

from cairn_core.errors import InvalidArgument
from cairn_core.text.validation import UNSTORABLE
from cairn_runtime.filters import Filter

_TALLY = re.compile(r"([0-9]{1,15})\.([0-9a-f]{12})")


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
    tally: "Tally | None" = None

    @property
    def later_filters(self) -> dict[str, str | bool]:
        """Those that came after format 1."""
        names = ("descendants", "source", "max_trust", "flagged", "overdue", "untouched", "reported")
        return {name: getattr(self, name) for name in names}

    @property
    def question(self) -> str:
        """All that decides the total."""
        return repr(replace(self, sort="", limit=0, after=None, group_by="", tally=None))


@dataclass(frozen=True)
class Tally:
    """A total, carried from page to page for as long as nothing changes, so that a full listing counts once."""

    total: int
    stamp: str  # of the question, and of the last event in each scope


def encode_cursor(sort: str, position: str, memory_id: str, tally: Tally | None = None) -> str:
    """The tally follows base64's padding, where format 1 stops reading."""
    place = json.dumps([sort, position, memory_id], ensure_ascii=False).encode()
    if tally is None:
        return base64.urlsafe_b64encode(place).decode()
    padded = place if len(place) % 3 else place + b" "
    return f"{base64.urlsafe_b64encode(padded).decode()}{tally.total}.{tally.stamp}"


def decode_tally(cursor: str) -> Tally | None:
    found = _TALLY.fullmatch(cursor.rpartition("=")[2])
    return Tally(int(found[1]), found[2]) if found else None


def decode_cursor(cursor: str, sort: str) -> tuple[str, UUID] | None:
    if not cursor:
        return None
    try:
        match json.loads(base64.urlsafe_b64decode(cursor[:8192].partition("=")[0] + "==")):
            case [str(its_sort), str(position), str(memory_id)] if its_sort == sort:
                if not UNSTORABLE.search(position):
                    return position if sort == "title" else datetime.fromisoformat(position).isoformat(), UUID(
                        memory_id
                    )
    except (ValueError, RecursionError):
        pass
    raise InvalidArgument("`cursor` must be the `next_cursor` of a list with the same sort.", field="cursor")
