"""The limits of the rules' calls, and the cursor that pages them."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from cairn_core.errors import InvalidArgument

PAGE_RULES = 1000
PAGE_BYTES = 1_000_000  # of their texts
MAX_USAGE_ROWS = 10_000
MAX_WEEKS = 53
MAX_COUNTED_RULES = 5000  # in one request
MAX_COUNT = 100_000  # of one rule in one request
COUNTED = ("sent", "fired", "heeded", "overridden")


@dataclass(frozen=True)
class Cursor:
    """The first page's version, and the last rule that was given."""

    version: str
    created_at: datetime
    id: UUID

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        try:
            version, created_at, last_id = text.split("_")
            return cls(version, datetime.fromisoformat(created_at), UUID(last_id))
        except ValueError:
            raise InvalidArgument("`cursor` must be the last reply's `next_cursor`.", field="cursor") from None

    def __str__(self) -> str:
        return f"{self.version}_{self.created_at:%Y%m%dT%H%M%S.%fZ}_{self.id}"
