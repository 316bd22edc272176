"""Tells from a memory's source which repository its anchors are in, since repositories may share a scope."""

import os
import re
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from cairn_cli import git
from cairn_cli.output import Json
from cairn_client.files import repository_of
from cairn_core.anchors import covers

# As the importer writes a source, and as code hosts write a permanent link to a file.
_FILE_LINK = re.compile(
    r"(?P<repository>https?://.+?)/(?:-/blob|blob|src/commit|src)/(?P<commit>[0-9a-f]{40,64}|HEAD)/(?P<path>[^?#]+)"
)
_LINES = re.compile(r"#L\d")
_ADDRESS = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?(?:(?:www|ssh|altssh)\.)?(?P<host>[\w.-]+)(?::\d+/|[:/])(?P<name>.+)")


def _name(address: str) -> str:
    """Reduces a repository's address to `host/path`, however it is spelled."""
    found = _ADDRESS.fullmatch(address.lower())
    return f"{found['host']}/{found['name'].strip('/').removesuffix('.git')}" if found else ""


def _first_commits(root: Path) -> set[str]:
    return set(git.ask(root, "rev-list", "--max-parents=0", "--all").split())


def _local_file(source: str) -> Path | None:
    """The path in a `file://` source, which an import writes when the repository has no remote."""
    is_local = source.startswith("file:///")
    return Path(unquote(re.split("[?#]", source.removeprefix("file://"))[0])) if is_local else None


class Repository:
    """The repository that is being checked. It asks git only when it must, and caches the answers."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._is_git = repository_of(self._root) is not None
        self._has_commit: dict[str, bool] = {}
        self._is_related: dict[Path, bool] = {self._root: True}

    @cached_property
    def _names(self) -> set[str]:
        """The names of all remotes, since a fork's `origin` is not the team's repository."""
        remotes = git.ask(self._root, "remote", "-v").splitlines()
        return {_name(line.split()[1]) for line in remotes if " " in line} - {""}

    def _holds(self, link: re.Match[str]) -> bool:
        """Whether the link is to this repository. A fork, a mirror or a renamed one is known by its commits."""
        if _name(link["repository"]) in self._names:
            return True
        if (commit := link["commit"]) not in self._has_commit:
            asked = ("rev-parse", "--verify", "--quiet", f"{commit}^{{commit}}")
            self._has_commit[commit] = commit != "HEAD" and bool(git.ask(self._root, *asked))
        return self._has_commit[commit]

    def _is_clone_of(self, other: Path) -> bool:
        if other not in self._is_related:
            is_same = other.resolve() == self._root
            self._is_related[other] = is_same or bool(_first_commits(other) & _first_commits(self._root))
        return self._is_related[other]

    def is_foreign(self, memory: Json) -> bool:
        """Whether the memory's anchors are known to be in another repository."""
        source = memory.get("source", "")
        if not (memory.get("anchors") and self._is_git):
            return False
        if file := _local_file(source):
            other = repository_of(file.parent)
            return other is not None and not self._is_clone_of(other)
        if not (link := _FILE_LINK.match(source)):
            return False
        if _LINES.search(source) and not covers(memory["anchors"], unquote(link["path"])):
            return False  # a person's link to some lines is evidence, which may well lie in a library
        can_tell = link["commit"] != "HEAD" or bool(self._names)
        return can_tell and not self._holds(link)

    def file_of(self, source: str) -> tuple[str, str]:
        """The path of the file here that a memory was imported from, and its commit then. Either may be empty."""
        if file := _local_file(source):
            other = repository_of(file.parent) or self._root
            path = file.relative_to(other).as_posix() if file.is_relative_to(other) else ""
            is_here = self._has_file(path) and (other == self._root or (self._is_git and self._is_clone_of(other)))
            return (path if is_here else ""), ""
        if (link := _FILE_LINK.match(source)) and not _LINES.search(source):
            path = unquote(link["path"])
            if self._is_git and self._has_file(path) and self._holds(link):
                return path, "" if link["commit"] == "HEAD" else link["commit"]
        return "", ""

    def _has_file(self, path: str) -> bool:
        file = self._root / path
        return os.path.isfile(file) and file.resolve().is_relative_to(self._root)  # noqa: PTH113 (is_file can raise)
