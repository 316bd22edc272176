"""Scope paths, as people type them."""

import re

from cairn_core.errors import InvalidDestination

PERSONAL = "personal"
MAX_DEPTH = 8

_PART = re.compile(r"[a-z0-9][a-z0-9._-]{0,62}")
_MAX_TYPED_CHARS = 600
_UNPORTABLE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|.*\.")


def unknown_scope(path: str) -> InvalidDestination:
    """The one answer for a scope that is malformed, missing or hidden."""
    return InvalidDestination(
        "No scope of that name is open to you. Use one of those you have, and never invent one.",
        destination=path[:_MAX_TYPED_CHARS],
    )


def scope_path(typed: str) -> str:
    """The canonical path, or '' for blank input."""
    if not typed.strip():
        return ""
    parts = ["-".join(part.split()) for part in typed.strip().strip("/").lower().split("/", MAX_DEPTH)]
    if len(parts) > MAX_DEPTH or not all(map(_PART.fullmatch, parts)):
        raise unknown_scope(typed)
    return "/".join(parts)


def lineage(path: str) -> list[str]:
    """From the organization down to the path itself."""
    parts = path.split("/")
    return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]


def scope_folder(scope: str) -> str:
    """Windows takes no folder `con` or `v1.`. No scope's name starts with `_`, so the stand-ins are free."""
    return "/".join(f"_{part}_" if _UNPORTABLE.fullmatch(part) else part for part in scope.split("/"))
