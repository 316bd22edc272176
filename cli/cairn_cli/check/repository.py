"""Which repository a memory's anchors are about, where its source tells. Several repositories may share a scope."""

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
_ADDRESS = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?(?:(?:www|ssh|altssh)\.)?(?P<host>[\w.-]+)(?::\d+/|[:/])(?P<name>.+)")


def _name(address: str) -> str:
    """The same however a repository's address is spelled."""
    found = _ADDRESS.fullmatch(address.lower())
    return f"{found['host']}/{found['name'].strip('/').removesuffix('.git')}" if found else ""


def _first_commits(root: Path) -> set[str]:
    return set(git.ask(root, "rev-list", "--max-parents=0", "--all").split())


class Repository:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._has_commit: dict[str, bool] = {}
        self._is_related: dict[Path, bool] = {self._root: True}

    @cached_property
    def _names(self) -> set[str]:
        """Of all remotes, since a fork's `origin` is not the team's."""
        return {_name(line.split()[1]) for line in git.ask(self._root, "remote", "-v").splitlines() if " " in line} - {
            ""
        }

    def is_foreign(self, memory: Json) -> bool:
        """Whether its anchors are known to be another repository's. It may run git."""
        source = memory.get("source", "")
        if not memory.get("anchors"):
            return False
        if source.startswith("file:///"):
            return self._is_foreign_file(Path(unquote(re.split("[?#]", source.removeprefix("file://"))[0])))
        if not (link := _FILE_LINK.match(source)):
            return False
        if re.search(r"#L\d", source) and not covers(memory["anchors"], unquote(link["path"])):
            return False  # a person's link to some lines is evidence, which may well lie in a library
        if _name(link["repository"]) in self._names:
            return False
        if link["commit"] == "HEAD":
            return bool(self._names)
        # A fork, a mirror and a renamed repository all have the commit.
        if link["commit"] not in self._has_commit:
            found = git.ask(self._root, "rev-list", "--no-walk", "--ignore-missing", link["commit"], "--")
            self._has_commit[link["commit"]] = bool(found)
        return not self._has_commit[link["commit"]] and repository_of(self._root) is not None

    def _is_foreign_file(self, file: Path) -> bool:
        """For an import from a repository that has no remote, which can be told only on the machine that holds it."""
        if not (other := repository_of(file.parent)):
            return False
        if other not in self._is_related:
            self._is_related[other] = other.resolve() == self._root or bool(
                _first_commits(other) & _first_commits(self._root)
            )
        return not self._is_related[other]
