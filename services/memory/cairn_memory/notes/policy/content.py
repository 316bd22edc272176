"""What a revision may hold, and what an edit makes of it."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import PureWindowsPath
from typing import Any
from uuid import UUID

from cairn_core.attachments import require_storable_files
from cairn_core.content import CLEARABLE, FIELDS, Content, ContentField
from cairn_core.errors import InvalidArgument, require_at_most, require_one_of
from cairn_core.text.titles import is_made_from, title_from
from cairn_core.text.validation import clean_list, require_storable
from cairn_core.times import parse_time
from cairn_core.triggers.definition import KINDS_WITH_TRIGGERS, Trigger, parse_triggers
from cairn_memory.notes.policy import kinds
from cairn_runtime.settings import Limits

_NONE_OF_IT_VISIBLE = re.compile(r"\s*").fullmatch
_MAX_REFERENCES = 100
_MAX_TRIGGERS_CHARS = 24_000  # as JSON, so that one reply holds them all
_MAX_SPEC_CHARS = 16_000
_ID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.IGNORECASE)


def checked_note(name: str, text: str, limits: Limits) -> str:
    require_at_most(name, len(text), limits.max_note_chars, "characters")
    return require_storable(name, text.strip())


def _require_inside_repository(anchor: str) -> None:
    path = PureWindowsPath(anchor.partition("::")[0])  # reads either kind of slash
    if not path.parts or path.anchor or ".." in path.parts:
        raise InvalidArgument(
            "An anchor is a path inside the repository, such as src/db.py, or path::exact quote.", field="anchors"
        )


def _checked_date(name: str, typed: str) -> str:
    """The day as typed, whatever time and offset follow it."""
    if parse_time(name, typed) is None:
        return ""
    return date.fromisoformat(re.split("[T ]", typed.strip().upper())[0][:10]).isoformat()


def _checked_list(name: str, field: ContentField, typed: list[str], limits: Limits) -> list[str]:
    items = clean_list(name, typed)
    require_at_most(name, len(items), getattr(limits, field.count_limit), "items")
    longest = max(map(len, items), default=0)
    require_at_most(name, longest, getattr(limits, field.size_limit), f"characters in one {name.removesuffix('s')}")
    return items


def _checked_text(name: str, field: ContentField, typed: str, limits: Limits) -> str:
    if field.shape == "choice":
        return require_one_of(name, typed, field.choices)
    if field.shape == "date":
        return _checked_date(name, typed)
    if field.shape == "line":
        require_at_most(name, len(typed), getattr(limits, field.size_limit), "characters")
        return require_storable(name, typed.strip())
    require_at_most(name, len(typed.encode()), getattr(limits, field.size_limit), "bytes")
    if _NONE_OF_IT_VISIBLE(typed):
        raise InvalidArgument(f"`{name}` is blank. Write what should be remembered.", field=name)
    return require_storable(name, typed)


def _checked_triggers(typed: list[Any]) -> list[Trigger]:
    size = len(json.dumps(typed, ensure_ascii=False))
    require_at_most("triggers", size, _MAX_TRIGGERS_CHARS, "characters in all, with their examples")
    return parse_triggers(typed)


def _checked_field(name: str, field: ContentField, typed: Any, limits: Limits) -> object:
    if field.shape == "triggers":
        return _checked_triggers(typed)
    if field.shape == "files":
        require_storable_files(typed)
        return typed
    if field.shape == "spec":
        require_at_most(name, len(json.dumps(typed, ensure_ascii=False)), _MAX_SPEC_CHARS, "characters")
        return typed  # the rest depends on the kind, which an edit may leave out
    return (_checked_list if field.is_list else _checked_text)(name, field, typed, limits)


def checked(raw: Content, limits: Limits) -> Content:
    """The body stays exactly as sent; other texts are trimmed."""
    content = Content.of(
        {
            name: _checked_field(name, field, typed, limits)
            for name, field in FIELDS.items()
            if (typed := getattr(raw, name))
        }
    )
    for anchor in content.anchors:
        _require_inside_repository(anchor)
    return content


def completed(content: Content) -> Content:
    if not content.body:
        raise InvalidArgument("`body` is required.", field="body")
    if content.triggers and content.kind not in KINDS_WITH_TRIGGERS:
        raise InvalidArgument(
            "Only a convention, a decision or a lesson has `triggers`. Choose one of these as its `kind`.",
            field="triggers",
            allowed=list(KINDS_WITH_TRIGGERS),
        )
    content = kinds.checked(replace(content, kind=content.kind or FIELDS["kind"].choices[0]))
    return replace(content, title=content.title or title_from(content.body))


def edited(base: Content, change: Content, clear: Sequence[str]) -> Content:
    given = {name: value for name, value in vars(change).items() if value}
    for name in clear:
        if require_one_of("clear", name, CLEARABLE) in given:
            raise InvalidArgument(f"`{name}` is both given and cleared. Choose one.", field="clear")
    if not given and not clear:
        raise InvalidArgument("Nothing to change: give a field, or name one in `clear`.", field="body")
    kinds.require_changeable(base.kind, change.kind or base.kind)
    # A title made from the old body would go on saying what the old body said.
    stale = ["title"] if is_made_from(base.title, base.body) and base.kind not in kinds.NAMED else []
    emptied = {name: getattr(Content(), name) for name in (*stale, *clear)}
    return completed(replace(base, **(emptied | given)))


def references_in(body: str) -> list[UUID]:
    """Every id in the text: bare, in cairn://memories/ID, in a portal's address or in an exported file's name."""
    return [UUID(found) for found in list(dict.fromkeys(_ID.findall(body)))[:_MAX_REFERENCES]]
