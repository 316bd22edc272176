"""What any text must be before it is stored or compared."""

import re
from collections.abc import Iterable

from cairn_core.errors import InvalidArgument

# PostgreSQL stores neither a NUL nor half of a surrogate pair.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def require_storable(field: str, text: str) -> str:
    if UNSTORABLE.search(text):
        raise InvalidArgument(
            f"`{field}` holds a NUL or a broken Unicode character. Remove it and try again.", field=field
        )
    return text


def clean_list(field: str, items: Iterable[str]) -> list[str]:
    """Trimmed, in order, without blanks or repeats."""
    return list(dict.fromkeys(require_storable(field, item.strip()) for item in items if item.strip()))
