"""Decides which folders get the skills."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from cairn_cli.agents.clients import CLIENTS
from cairn_client.configuration import bindings, bound_root, read_saved

_CLAUDE, _OTHERS = ".claude/skills", ".agents/skills"
_READING_CLAUDES = {"claude-code", "cursor", "vscode"}
_OUR_SERVER = re.compile(rb'"cairn"\s*:|mcp_servers\."?cairn\b')


def base_folder() -> Path:
    """The repository's root, or the part of it that is bound to a scope of its own."""
    return next((path.parent for path, binding in bindings() if binding.get("scope")), None) or bound_root()


def connected_clients() -> set[str]:
    """The clients that this user connected here, or whose settings a teammate committed."""
    root = bound_root()
    names = set(read_saved().get("clients", {}).get(str(root), ()))
    for client in CLIENTS.values():
        with suppress(OSError):
            if (path := root / client.server_file).is_file() and _OUR_SERVER.search(path.read_bytes()):
                names.add(client.name)
    return names


def folders_for(clients: Collection[str], base: Path) -> set[str]:
    """The fewest folders that serve these clients. Cursor and VS Code read both, and would list a skill twice."""
    folders = {_CLAUDE} if "claude-code" in clients else set()
    if set(clients) - (_READING_CLAUDES if folders else set()):
        folders.add(_OTHERS)
    # Many link one of the two to the other. Then that one serves both, and no link needs following.
    real = {base / folder: folder for folder in (_CLAUDE, _OTHERS)}
    return {real.get(Path(os.path.realpath(base / folder)), folder) for folder in folders}


def is_behind_link(base: Path, folder: str) -> bool:
    return (base / folder).is_symlink() or (base / folder).parent.is_symlink()
