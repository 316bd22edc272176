"""Whether a trigger fires."""

from __future__ import annotations

from functools import lru_cache

TYPE_CHECKING = False  # importing `typing` would take a hook several milliseconds
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from cairn_core.triggers.definition import Trigger
    from cairn_core.triggers.shell import Form


@lru_cache(maxsize=2048)
def compiled(pattern: str) -> Any:
    """Compiles the pattern for bytes. With text, RE2's wrapper would spend time on counting characters."""
    import re2

    options = re2.Options()
    options.log_errors = False  # it would print the pattern
    options.never_capture = True
    return re2.compile(pattern.encode(), options)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def split_lines(text: str) -> list[str]:
    """Splits lines as git does. `splitlines` would also break at a form feed."""
    return [line.removesuffix("\r") for line in text.removeprefix("\ufeff").removesuffix("\n").split("\n")]


def matching_lines(trigger: Trigger, lines: Sequence[str]) -> Iterator[int]:
    """The index of each line that the pattern is found in."""
    search = compiled(trigger["pattern"]).search
    return (index for index, line in enumerate(lines) if search(_encoded(line)))


@lru_cache(maxsize=1)  # every candidate asks about the same command
def _forms(command: str | tuple[str, ...]) -> list[Form]:
    from cairn_core.triggers.shell import command_forms

    return command_forms(command)


def first_match(trigger: Trigger, text: str | list[str]) -> str | None:
    """The simple command or the line on which it fires, whatever its `paths`.

    `text` is a shell line or an argument list for a `command` trigger, and otherwise text or its lines.
    """
    if trigger["on"] != "command":
        lines = split_lines(text) if isinstance(text, str) else text
        return next((lines[index] for index in matching_lines(trigger, lines)), None)
    search = compiled(trigger["pattern"]).search
    for form, message_at in _forms(text if isinstance(text, str) else tuple(text)):
        found = search(_encoded(form))
        if found and (message_at is None or found.start() < len(_encoded(form[:message_at]))):
            return form
    return None


def watched_paths(trigger: Trigger, anchors: Sequence[str]) -> list[str]:
    """The trigger's own globs, or else the paths of the memory's anchors. An empty list means all files."""
    return trigger.get("paths") or [anchor.partition("::")[0] for anchor in anchors]


def watches(trigger: Trigger, path: str, anchors: Sequence[str]) -> bool:
    """Whether an `edit` trigger applies to this path, which starts at the repository's root."""
    if not (globs := watched_paths(trigger, anchors)):
        return True
    from cairn_core.anchors import covers

    return covers(globs, path)
