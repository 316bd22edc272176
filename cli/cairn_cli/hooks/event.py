"""What a client tells a hook. Only the user's own words and paths are taken from it, never a file's content."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cairn_cli.output import Json
from cairn_client.files import project_root

MAX_PATHS = 20

_MAX_WORDS = 300
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "path", "files", "filePaths", "include")
# Clients add these to the prompt: selections, files that it names, other agents' reports and other hooks' text.
_ADDED_TAGS = "hook_context|system-reminder|task-notification|ide_selection|ide_opened_file|attachments?|bash-stdout"


def read_input() -> Json:
    """Empty where a person runs the hook in a terminal."""
    return {} if sys.stdin.isatty() else _object(sys.stdin.buffer.read())


def _object(data: bytes | str) -> Json:
    try:
        fields = json.loads(data)
    except ValueError:
        return {}
    return fields if isinstance(fields, dict) else {}


def _named_paths(tool_input: Any) -> Iterator[str]:
    if not isinstance(tool_input, dict):
        return
    for value in (tool_input.get(key) for key in _PATH_KEYS):
        yield from (path for path in (value if isinstance(value, list) else [value]) if isinstance(path, str))
    if isinstance(edits := tool_input.get("replacements"), list):
        for edit in edits:
            yield from _named_paths(edit)


def _files_among(text: str) -> Iterator[str]:
    """The words that name a file that is there. No other word is let through."""
    for found in re.findall(r""""([^"\n]+)"|(?<!\w)'([^'\n]+)'|([^\s"'`<>|;&=,]+)""", text)[:_MAX_WORDS]:
        for word in dict.fromkeys([whole := "".join(found), *whole.split()[:20]]):
            bare = word.lstrip("@(").partition(":")[0].partition("#")[0].rstrip(".?!)")
            yield from (path for path in {word, bare} if os.path.isfile(path))  # noqa: PTH113 (Path raises on a long word)


def in_repository(paths: Iterable[str]) -> list[str]:
    """From the repository's root, without those outside it."""
    root = project_root()
    inside = []
    for path in filter(str.isprintable, paths):
        folder, name = os.path.split(os.path.abspath(path))  # noqa: PTH100 (a linked file keeps its own name)
        if (full := Path(os.path.realpath(folder), name)).is_relative_to(root) and full != root:
            inside.append(full.relative_to(root).as_posix())
    return list(dict.fromkeys(inside))


class Event:
    def __init__(self, client: str, fields: Json) -> None:
        self.fields = fields
        self.client = "cursor" if "cursor_version" in fields else client  # Cursor runs Claude Code's hooks too

    def text(self, *names: str) -> str:
        return next((value for name in names if isinstance(value := self.fields.get(name), str) and value), "")

    @property
    def conversation(self) -> str:
        """A subagent has a context of its own."""
        session = self.text("conversation_id", "session_id", "sessionId", "transcript_path")
        return session and session + self.text("agent_id")

    @property
    def is_subagent(self) -> bool:
        return bool(self.text("agent_id"))

    @property
    def root(self) -> Path:
        return project_root()

    @property
    def error(self) -> str:
        """A failed call's output."""
        return self.text("error", "error_message")

    @property
    def added_lines(self) -> dict[str, list[str]]:
        """By path from the root."""
        return {}

    @property
    def task(self) -> str:
        typed = self.text("prompt").partition("--- Content from referenced files ---")[0]
        typed = re.sub(rf"(?s)<({_ADDED_TAGS})\b.*?(?:</\1>|\Z)", " ", typed)
        return typed.replace("\0", " ").strip().encode(errors="replace").decode()

    @property
    def mentioned_paths(self) -> list[str]:
        return in_repository(_files_among(self.task))[:MAX_PATHS]

    @property
    def is_edit(self) -> bool:
        return any(verb in self.text("tool_name").lower() for verb in ("edit", "write", "replace", "patch", "create"))

    @property
    def touched_paths(self) -> list[str]:
        """Those that a tool names, that a patch changes, or that a shell command mentions."""
        given = self.fields.get("tool_input")
        if isinstance(given, str):
            given = _object(given) or {"command": given}
        if not isinstance(given, dict):
            return []
        paths = [*_named_paths(given), *_named_paths(self.fields)]
        script = given.get("command") or given.get("cmd") or given.get("input") or ""
        script = " ".join(map(str, script)) if isinstance(script, list) else str(script)
        if "*** Begin Patch" in script:
            paths += map(str.strip, re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", script))
        else:
            paths += _files_among(script[:10_000])
        return in_repository(paths)
