"""Which of several skills with one name is delivered."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from cairn_core.kinds.skills import folder_name
from cairn_core.scopes import PERSONAL

Row = dict[str, Any]

PAGE_SKILLS = 250
MAX_USAGE_ROWS = 1000
MAX_WEEKS = 53


def _distance(skill: Row) -> tuple[bool, int, str, str]:
    return skill["scope"] != PERSONAL, -skill["scope"].count("/"), skill["scope"], skill["title"]


def winners(stored: Iterable[Row], builtin: Iterable[Row]) -> list[Row]:
    """Picks one skill for each name. The caller's own comes first, then the deepest scope's, then a built-in one."""
    rivals: dict[str, list[Row]] = {}
    for skill in (*sorted(stored, key=_distance), *builtin):
        rivals.setdefault(folder_name(skill["title"]), []).append(skill)
    return [
        {key: value for key, value in first.items() if key != "title"}
        | {"name": name, "replaces": [other["scope"] for other in others]}
        for name, (first, *others) in sorted(rivals.items())
    ]


def version_of(skills: list[Row]) -> str:
    return sha256(repr(skills).encode()).hexdigest()[:32]
