"""Cairn's hooks, in a client's files. These are shared, so no line in them names a path of one machine."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cairn_cli.agents.clients import Client
from cairn_cli.agents.config_files import ConfigFile
from cairn_cli.agents.jsonc import Keys
from cairn_cli.hooks.client_formats import HOOKS
from cairn_client.files import write_text

_LAUNCHER_FOLDER = "$HOME/.config/cairn/client/bin"
_WITH_LAUNCHER = f'PATH="$PATH:{_LAUNCHER_FOLDER}" cairn'
_OUR_LINE = re.compile(
    r"""(?P<program>.*(?<![\w.-])cairn(?:_cli)?['"]?)\s+"""
    r"""(?:brief\s(?:[^|;&]*\s)?--hook[\s=]|hook\s+\S+\s+(?P<moment>\w+))[^'"|;&>)]*?(?P<rest>\s*(?:2?>|['"|;&)]|$).*)"""
)
_THIS_MACHINE = re.compile(r"""(?<!\S)(?:'/[^']*'|"/[^"]*"|/\S*)(?:(?<=cairn)|(?<=cairn['"])| -m cairn_cli)$""")
_EARLIER_MATCHER_MARK = "mcp__cairn__memory_create"


@dataclass(frozen=True)
class Hook:
    keys: Keys
    line: str
    moment: str
    program: str  # with whatever the user runs it through, such as `uv run`
    rest: str  # what follows its arguments

    @property
    def event(self) -> str:
        return str(self.keys[1])


def _within(file: ConfigFile, keys: Keys) -> Iterator[Hook]:
    file.get([*keys, 0])  # refuses anything but a list
    for index, hook in enumerate(file.get(keys) or []):
        if isinstance(hook, dict):
            if found := _OUR_LINE.fullmatch(line := str(hook.get("command"))):
                yield Hook([*keys, index], line, found["moment"] or "start", found["program"], found["rest"])
            yield from _within(file, [*keys, index, "hooks"])


def find(client: Client, file: ConfigFile) -> list[Hook]:
    events = dict.fromkeys(event for _, event, _ in HOOKS[client.name])
    return [hook for event in events for hook in _within(file, ["hooks", event])]


def missing(client: Client, file: ConfigFile) -> list[tuple[str, str, str]]:
    there = {(hook.moment, hook.event) for hook in find(client, file)}
    return [(moment, event, matcher) for moment, event, matcher in HOOKS[client.name] if (moment, event) not in there]


def needs_launcher() -> bool:
    return not shutil.which("cairn")


def launcher_path() -> Path:
    return Path(os.path.expandvars(_LAUNCHER_FOLDER), "cairn")


def write_launcher() -> None:
    """Where `cairn` is not on the PATH, this private file holds its place."""
    write_text(launcher_path(), f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m cairn_cli "$@"\n')
    launcher_path().chmod(0o700)


def absent_program(hook: Hook) -> str:
    """The first program of its line, if this machine lacks it."""
    if hook.program == _WITH_LAUNCHER:
        return "cairn" if needs_launcher() and not launcher_path().exists() else ""
    words = (word.strip("'\"") for word in re.findall(r"""(?:'[^']*'|"[^"]*"|\S)+""", hook.program))
    first = next((word for word in words if not re.match(r"\w+=", word)), "")
    is_for_the_shell = "$" in (first := os.path.expandvars(first)) or first in ("cd", "exec", "source", ".", "command")
    return "" if is_for_the_shell or shutil.which(os.path.expanduser(first)) else first  # noqa: PTH111


def _portable(program: str) -> str:
    program = _THIS_MACHINE.sub("cairn", program)
    return _WITH_LAUNCHER if program == "cairn" and needs_launcher() else program


def _new_hook(client: Client, like: Hook | None, moment: str, matcher: str) -> dict[str, Any]:
    """`|| true` keeps the line from blocking a teammate whose `cairn` is missing or broken."""
    program, rest = (_portable(like.program), like.rest) if like else (_portable("cairn"), "")
    arguments = f"brief --hook {client.name}" if moment == "start" else f"hook {client.name} {moment}"
    line = f"{program} {arguments}{rest}"
    hook: dict[str, Any] = {"command": line if moment == "start" or "||" in rest else f"{line} || true"}
    if client.name != "cursor":
        hook = {"type": "command", **hook}
    if client.name not in ("cursor", "vscode"):
        hook = {"hooks": [hook]}
    return {"matcher": matcher, **hook} if matcher else hook


def _remove(file: ConfigFile, hook: Hook) -> None:
    is_alone = len(hook.keys) > 3 and len(file.get(hook.keys[:-1])) == 1
    file.remove(hook.keys[:3] if is_alone and "matcher" in file.get(hook.keys[:3]) else hook.keys)


def add(client: Client, file: ConfigFile) -> None:
    """One that is there keeps the options and matcher that the user gave it. New ones are run as it is."""
    if client.name == "cursor" and file.get(["version"]) is None:
        file.merge(["version"], 1)
    found, own_matchers = find(client, file), {}
    for hook in reversed(found):
        if (hook.moment, hook.event) == ("file", "PreToolUse"):  # where an earlier release put it
            matcher = file.get([*hook.keys[:3], "matcher"]) or ""
            own_matchers["file"] = "" if _EARLIER_MATCHER_MARK in matcher else matcher
            _remove(file, hook)
        else:
            file.merge([*hook.keys, "command"], _portable(hook.program) + hook.line.removeprefix(hook.program))
    for moment, event, matcher in missing(client, file):
        new = _new_hook(client, found[0] if found else None, moment, own_matchers.get(moment) or matcher)
        if (others := file.get(["hooks", event])) is None:
            file.merge(["hooks", event], [new])
        else:
            file.merge(["hooks", event, len(others)], new)


def remove(client: Client, file: ConfigFile) -> None:
    for hook in reversed(find(client, file)):
        _remove(file, hook)
        if file.get([]) == {"version": 1}:
            file.remove(["version"])
