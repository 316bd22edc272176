"""Cairn's server entry and hooks, in a client's files."""

import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cairn_cli.agents.clients import Client
from cairn_cli.agents.config_files import ConfigFile, open_config
from cairn_cli.agents.jsonc import Keys
from cairn_cli.hooks.client_formats import EVENTS
from cairn_client.files import BadFile

_NAME = "cairn"
_OUR_HOOK = re.compile(
    r"""(?:'[^']*cairn'|[^\s'"]*cairn|(?:'[^']*'|[^\s'"]+) -m cairn_cli)( (?:brief --)?hook [^'"]*)"""
)


@dataclass(frozen=True)
class Entry:
    url: str
    scope: str
    uses_variable: bool
    holds_token: bool


def _headers_key(client: Client) -> str:
    return "headers" if client.token_variable else "http_headers"


def read_entry(client: Client, path: Path) -> Entry | None:
    file, keys = open_config(path), [client.servers_key, _NAME]
    if file.get(keys) is None:
        return None
    authorization = str(file.get([*keys, _headers_key(client), "Authorization"]) or "")
    return Entry(
        url=str(file.get([*keys, "url"]) or ""),
        scope=str(file.get([*keys, _headers_key(client), "Cairn-Scope"]) or ""),
        uses_variable="CAIRN_TOKEN" in f"{authorization}{file.get([*keys, 'bearer_token_env_var'])}",
        holds_token=bool(authorization) and "$" not in authorization,
    )


def add_server(client: Client, file: ConfigFile, url: str, scope: str, oauth: bool) -> None:
    """Keys that the user added to the entry stay."""
    keys, headers_key = [client.servers_key, _NAME], _headers_key(client)
    if file.get([*keys, "command"]) is not None:
        raise BadFile(file.path, f"It has another server named {_NAME}, which runs a command. Rename that one.")
    entry: dict[str, Any] = {"url": url} if client.name in ("codex", "cursor") else {"type": "http", "url": url}
    headers = {}
    if oauth:
        file.remove([*keys, "bearer_token_env_var"])
    elif client.token_variable:
        headers["Authorization"] = f"Bearer {client.token_variable}"
    else:
        entry["bearer_token_env_var"] = "CAIRN_TOKEN"
    if "Authorization" not in headers:
        file.remove([*keys, headers_key, "Authorization"])
    if scope:
        headers["Cairn-Scope"] = scope
    file.merge(keys, entry)
    if headers:
        file.merge([*keys, headers_key], headers)


def remove_server(client: Client, file: ConfigFile) -> None:
    if file.get([client.servers_key, _NAME, "command"]) is None:
        file.remove([client.servers_key, _NAME])


def _our_hooks(file: ConfigFile, event: str) -> Iterator[tuple[Keys, re.Match[str]]]:
    def within(keys: Keys) -> Iterator[tuple[Keys, re.Match[str]]]:
        file.get([*keys, 0])  # refuses anything but a list
        for index, hook in enumerate(file.get(keys) or []):
            if isinstance(hook, dict):
                if found := _OUR_HOOK.fullmatch(str(hook.get("command"))):
                    yield [*keys, index], found
                yield from within([*keys, index, "hooks"])

    return within(["hooks", event])


def hooks_by_moment(client: Client, root: Path) -> dict[str, list[str]]:
    file = open_config(root / client.hook_file)
    events = EVENTS[client.name].items()
    return {moment: [found[0] for _, found in _our_hooks(file, event)] for moment, (event, _) in events}


def _new_hook(client: Client, program: str, moment: str, matcher: str) -> dict[str, Any]:
    """The line is committed, and `|| true` keeps it from blocking a teammate whose `cairn` is missing or broken."""
    arguments = f"brief --hook {client.name}" if moment == "start" else f"hook {client.name} {moment} || true"
    hook: dict[str, Any] = {"command": f"{program} {arguments}"}
    if client.name != "cursor":
        hook = {"type": "command", **hook}
    if client.name not in ("cursor", "vscode"):
        hook = {"hooks": [hook]}
    return {"matcher": matcher, **hook} if matcher else hook


def add_hook(client: Client, file: ConfigFile) -> None:
    """Adds those that are missing. One that is there keeps the options and matcher that the user gave it."""
    program = "cairn" if shutil.which("cairn") else shlex.join([sys.executable, "-m", "cairn_cli"])
    if client.name == "cursor" and file.get(["version"]) is None:
        file.merge(["version"], 1)
    for moment, (event, matcher) in EVENTS[client.name].items():
        if ours := next(_our_hooks(file, event), None):
            file.merge([*ours[0], "command"], program + ours[1][1])
        elif (others := file.get(["hooks", event])) is None:
            file.merge(["hooks", event], [_new_hook(client, program, moment, matcher)])
        else:
            file.merge(["hooks", event, len(others)], _new_hook(client, program, moment, matcher))


def remove_hook(client: Client, file: ConfigFile) -> None:
    for event, _ in EVENTS[client.name].values():
        for keys, _ in reversed(list(_our_hooks(file, event))):
            is_alone = len(keys) > 3 and len(file.get(keys[:-1])) == 1
            file.remove(keys[:3] if is_alone and "matcher" in file.get(keys[:3]) else keys)
            if file.get([]) == {"version": 1}:
                file.remove(["version"])
