"""The skills that ship with Cairn. Each Markdown file here is the `SKILL.md` of one."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from cairn_core import learning
from cairn_core.attachments import LocalFile
from cairn_core.kinds.skills import SKILL_FILE, Skill, folder_name, read_skill, rewritten

BUILTIN = "builtin"  # their scope, and their trust

_WRITTEN_AT = "2026-12-01T00:00:00Z"  # a list's order and its cursors need a time
_SNIPPET_CHARS = 200


@dataclass(frozen=True)
class Builtin:
    id: str
    skill: Skill
    file: LocalFile

    @property
    def hit(self) -> dict[str, Any]:
        """Returns the skill as a Memory message's fields."""
        return {
            "id": self.id,
            "revision": 1,
            "latest_revision": 1,
            "scope": BUILTIN,
            "trust": BUILTIN,
            "kind": "skill",
            "status": "active",
            "title": self.skill.name,
            "snippet": self.skill.description[:_SNIPPET_CHARS],
            "author": {"name": "cairn"},
            "created_at": _WRITTEN_AT,
            "updated_at": _WRITTEN_AT,
        }

    @property
    def whole(self) -> dict[str, Any]:
        return self.hit | {"snippet": "", "body": self.skill.body, "files": [self.file.entry]}


def _builtin(text: str) -> Builtin:
    skill = read_skill(text)
    return Builtin(
        str(uuid5(NAMESPACE_URL, f"cairn://skills/{skill.name}")), skill, LocalFile(SKILL_FILE, text.encode())
    )


@cache
def by_id() -> dict[str, Builtin]:
    texts = [path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("*.md"))]
    texts.append(rewritten("", "cairn-learn-from-reviews", f"{learning.DESCRIPTION}\n\n{learning.STEPS}"))
    return {builtin.id: builtin for builtin in map(_builtin, texts)}


def with_id(typed: str) -> Builtin | None:
    return by_id().get(typed.strip().lower())


def not_replaced_by(titles: Iterable[str]) -> list[Builtin]:
    """Returns the built-in skills whose names are not among these titles of skills in force."""
    taken = set(map(folder_name, titles))
    return [builtin for builtin in by_id().values() if builtin.skill.name not in taken]


def bytes_by_hash() -> dict[str, bytes]:
    return {builtin.file.sha256: builtin.file.data for builtin in by_id().values()}
