"""What an import may send at once, and what a batch's one decision may cover."""

import re
from dataclasses import dataclass

from cairn_core.errors import InvalidArgument

MAX_CHANGES = 100
MAX_NAMES = 500  # of revisions to read, or of reviews to read or decide, in one call
MAX_REVIEW_IDS = 5000
INVENTORY_ROWS = 2000
REPLY_BYTES = 1_000_000  # a reply ends with the row that passes this, far below gRPC's limit

_COMMIT = re.compile(r"(?:[0-9a-f]{40}|[0-9a-f]{64})?")
MAX_ADDRESS_CHARS = 300
_FILE_KEY = re.compile(r"(?:[0-9a-f]{16})?")


def checked_file_key(typed: str) -> str:
    if not _FILE_KEY.fullmatch(typed):
        raise InvalidArgument("`file_key` must be 16 hex digits, in lower case.", field="file_key")
    return typed


@dataclass(frozen=True)
class Claim:
    """Where the sender says that the files came from."""

    repository: str
    commit: str

    def __post_init__(self) -> None:
        if not _COMMIT.fullmatch(self.commit):
            raise InvalidArgument("`commit` must be a whole commit hash, in lower case.", field="commit")


@dataclass(frozen=True)
class Place:
    """Where the library shows a memory."""

    position: int
    address: str
