"""What a revision holds, in one table. Checks, the fingerprint, tool arguments, forms, diffs and export follow it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from hashlib import sha256
from typing import Annotated, Any, Literal, get_args

from cairn_core.vocabulary import KINDS


@dataclass(frozen=True)
class ContentField:
    # `text` is kept exactly as sent, and the others are trimmed. A form parts `words` by commas, `lines` by line ends.
    shape: Literal["line", "text", "choice", "date", "words", "lines"]
    label: str
    for_agents: str
    for_people: str = ""
    choices: tuple[str, ...] = ()  # the first is the default
    size_limit: str = "max_note_chars"  # the setting that bounds the text, or each item of a list
    count_limit: str = "max_tags"  # the setting that bounds a list

    @property
    def is_list(self) -> bool:
        return self.shape in ("words", "lines")

    @property
    def is_clearable(self) -> bool:
        return self.shape not in ("text", "choice")


@dataclass(frozen=True)
class Content:
    """All that a reviewer judges. In a request, an empty field is absent. A new field goes last."""

    title: Annotated[
        str,
        ContentField(
            "line",
            "Title",
            "Default: from the body.",
            "Left empty, it is the body's first line.",
            size_limit="max_title_chars",
        ),
    ] = ""
    body: Annotated[
        str,
        ContentField(
            "text",
            "Body",
            "Markdown that makes sense on its own.",
            "Markdown. Say what holds, and why.",
            size_limit="max_body_bytes",
        ),
    ] = ""
    kind: Annotated[str, ContentField("choice", "Kind", "Default fact.", choices=KINDS)] = ""
    tags: Annotated[
        list[str],
        ContentField("words", "Tags", "Up to 20.", "With commas between them.", size_limit="max_tag_chars"),
    ] = field(default_factory=list)
    source: Annotated[
        str,
        ContentField("line", "Source", "A link to the evidence.", "A link to the pull request, ticket or discussion."),
    ] = ""
    anchors: Annotated[
        list[str],
        ContentField(
            "lines",
            "Anchors",
            "Its code: path, glob or `path::exact quote`.",
            "One a line: a path, a glob, or path::exact quote from that file.",
            size_limit="max_anchor_chars",
            count_limit="max_anchors",
        ),
    ] = field(default_factory=list)
    review_by: Annotated[
        str,
        ContentField("date", "Review by", "A date to check it again.", "After this day it joins the queue."),
    ] = ""

    @classmethod
    def of(cls, holder: object) -> "Content":
        """From a message or a mapping that has these fields, among others."""
        values = holder if isinstance(holder, Mapping) else {name: getattr(holder, name) for name in FIELDS}
        given: dict[str, Any] = {
            name: list(value) if FIELDS[name].is_list else str(value) for name in FIELDS if (value := values.get(name))
        }
        return cls(**given)

    @property
    def fingerprint(self) -> bytes:
        """Stored, so it never changes: a field that came after format 1 counts only where it is set."""
        values = {name: sorted(value) if isinstance(value, list) else value for name, value in vars(self).items()}
        first = [values.pop(name) for name in _FORMAT_1_FIELDS]
        return digest(*first, *sorted(item for item in values.items() if item[1]))

    @property
    def texts(self) -> dict[str, str]:
        """What was freely typed, by field, for the secret scanner."""
        return {
            name: "\n".join(value) if FIELDS[name].is_list else value
            for name, value in vars(self).items()
            if FIELDS[name].shape not in ("choice", "date")
        }


FIELDS: dict[str, ContentField] = {member.name: get_args(member.type)[1] for member in fields(Content)}
CLEARABLE = tuple(name for name, described in FIELDS.items() if described.is_clearable)
_FORMAT_1_FIELDS = ("title", "body", "kind", "tags", "source", "anchors", "review_by")


def digest(*parts: object) -> bytes:
    return sha256(json.dumps(parts).encode()).digest()
