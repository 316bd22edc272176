"""What any text must be before it is stored or compared."""

import re
from collections.abc import Iterable

from cairn_core.errors import InvalidArgument

# PostgreSQL stores neither a NUL nor half of a surrogate pair.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_EMAIL = re.compile(r"[^@\s\x00]{1,64}@[^@\s\x00]{1,255}")


def require_storable(field: str, text: str) -> str:
    if UNSTORABLE.search(text):
        raise InvalidArgument(
            f"`{field}` holds a NUL or a broken Unicode character. Remove it and try again.", field=field
        )
    return text


def email_address(typed: str) -> str:
    email = typed.strip().lower()
    if email and not _EMAIL.fullmatch(email):
        raise InvalidArgument("`email` must look like name@example.com.", field="email")
    return email


def clean_list(field: str, items: Iterable[str]) -> list[str]:
    """Trimmed, in order, without blanks or repeats."""
    return list(dict.fromkeys(require_storable(field, item.strip()) for item in items if item.strip()))
