"""The fields of a revision, defined once. Checks, the fingerprint, tool arguments, forms, diffs and export use them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from hashlib import sha256
from typing import Annotated, Any, Literal, get_args

from cairn_core.vocabulary import KINDS


@dataclass(frozen=True)
class ContentField:
    # `text` is kept exactly as sent, and the others are trimmed. A form parts `words` by commas, `lines` by line ends.
    shape: Literal["line", "text", "choice", "date", "words", "lines", "triggers", "spec", "files"]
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

    def plain(self, value: Any) -> Any:
        """Converts a value from JSON or protobuf to plain JSON."""
        if self.shape == "triggers":
            return list(map(_plain_trigger, value))
        if self.shape == "spec":
            return _plain_spec(value)
        if self.shape == "files":
            return sorted(map(_plain_file, value), key=lambda file: file["path"])
        return list(value) if self.is_list else str(value)

    def as_text(self, value: Any) -> str:
        """Formats a plain value in full, for a person to read and compare."""
        if self.shape == "triggers":
            return "\n".join(map(_trigger_text, value))
        if self.shape == "spec":
            return "\n".join(f"{name}: {json.dumps(part, ensure_ascii=False)}" for name, part in value.items())
        if self.shape == "files":
            return "\n".join(map(_file_text, value))
        return (", " if self.shape == "words" else "\n").join(value) if self.is_list else str(value)


def _plain_trigger(trigger: Any) -> dict[str, Any]:
    """Puts a trigger's keys in a fixed order, which the database does not keep."""
    parts = trigger if isinstance(trigger, Mapping) else {name: getattr(trigger, name) for name in _TRIGGER_PARTS}
    return {name: part if isinstance(part, str) else list(part) for name in _TRIGGER_PARTS if (part := parts.get(name))}


def _plain_spec(value: Any) -> Any:
    """Drops empty values, but not a priority of 0. Sorts the keys, whose order the database does not keep."""
    if hasattr(value, "ListFields"):
        value = {part.name: list(held) if part.is_repeated else held for part, held in value.ListFields()}
    if isinstance(value, Mapping):
        return {name: _plain_spec(value[name]) for name in sorted(value) if value[name] not in (None, "", [], ())}
    return list(map(_plain_spec, value)) if isinstance(value, list | tuple) else value


def _plain_file(file: Any) -> dict[str, Any]:
    parts = file if isinstance(file, Mapping) else {name: getattr(file, name) for name in _FILE_PARTS}
    plain = {"path": parts.get("path", ""), "size": parts.get("size", 0), "sha256": parts.get("sha256", "")}
    return plain | ({"executable": True} if parts.get("executable") else {})


def _file_text(file: Mapping[str, Any]) -> str:
    mode = "executable, " if file.get("executable") else ""
    return f"{file['path']} ({mode}{file['size']:,} bytes, {file['sha256'][:12]})"


def _trigger_text(trigger: Mapping[str, Any]) -> str:
    lines = [f"{trigger['action']} on {trigger['on']} matching {trigger['pattern']}"]
    for name, label in (("paths", "in"), ("examples", "example"), ("counterexamples", "counterexample")):
        lines += [f"  {label}: {item}" for item in trigger.get(name, ())]
    return "\n".join(line.replace("\n", "\n      ") for line in lines)  # so that no part can pose as another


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
    triggers: Annotated[
        list[Any],  # of `triggers.definition.Trigger`, whose module imports RE2
        ContentField(
            "triggers",
            "Triggers",
            "When a convention, decision or lesson acts, once approved.",
            "For a convention, a decision or a lesson. Each reaches an agent at the moment that it matches.",
        ),
    ] = field(default_factory=list)
    spec: Annotated[
        dict[str, Any],
        ContentField("spec", "Settings", "For a task, a table or a secret."),
    ] = field(default_factory=dict)
    files: Annotated[
        list[dict[str, Any]],
        ContentField("files", "Files", "A skill's folder, with SKILL.md, or attachments."),
    ] = field(default_factory=list)

    @classmethod
    def of(cls, holder: object) -> "Content":
        """From a message or a mapping that has these fields, among others."""
        values = holder if isinstance(holder, Mapping) else {name: getattr(holder, name) for name in FIELDS}
        return cls(**{name: FIELDS[name].plain(value) for name in FIELDS if (value := values.get(name))})

    @property
    def fingerprint(self) -> bytes:
        """A hash of the content. Hashes are stored, so a field added after format 1 counts only if it is set."""
        values = vars(self) | {
            name: [json.dumps(item, sort_keys=True) for item in getattr(self, name)] for name in ("triggers", "files")
        }
        values = {name: sorted(value) if isinstance(value, list) else value for name, value in values.items()}
        first = [values.pop(name) for name in _FORMAT_1_FIELDS]
        return digest(*first, *sorted(item for item in values.items() if item[1]))

    @property
    def texts(self) -> dict[str, str]:
        """What was freely typed, by field, for the secret scanner."""
        return {
            name: "\n".join(value) if FIELDS[name].is_list else FIELDS[name].as_text(value)
            for name, value in vars(self).items()
            if FIELDS[name].shape not in ("choice", "date", "files")
        } | {"files": "\n".join(file["path"] for file in self.files)}


FIELDS: dict[str, ContentField] = {member.name: get_args(member.type)[1] for member in fields(Content)}
CLEARABLE = tuple(name for name, described in FIELDS.items() if described.is_clearable)
_TRIGGER_PARTS = ("on", "pattern", "action", "paths", "examples", "counterexamples")
_FILE_PARTS = ("path", "size", "sha256", "executable")
_FORMAT_1_FIELDS = ("title", "body", "kind", "tags", "source", "anchors", "review_by")


def digest(*parts: object) -> bytes:
    return sha256(json.dumps(parts).encode()).digest()
