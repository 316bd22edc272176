"""A record's source, which is also how a later import finds its memory again, from any clone."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import quote, unquote

from cairn_cli import git
from cairn_cli.importer.sync.repositories import Repository
from cairn_client.files import repository_of

_VERSION = re.compile(r"/(?:-/blob|blob|src/commit|src)/(?:[0-9a-f]{40,64}|HEAD)/")
_COMMIT = re.compile(r"/([0-9a-f]{40}|[0-9a-f]{64})/")
_FILES = "/@/"  # in an identity, between the repository and the file
_SITE = re.compile(r"https?://(?:(?:www|ssh|altssh)\.)?(?P<host>[\w.-]+)(?::\d+)?/", re.IGNORECASE)
_REVISION = re.compile(r"\?revision=\d+")


def _quoted(text: str) -> str:
    return quote(unicodedata.normalize("NFC", text), errors="backslashreplace")


def _with_part(link: str, part: str) -> str:
    return f"{link}#{_quoted(part)[:1000]}" if part else link


def local(path: Path, part: str = "") -> str:
    return _with_part(f"file://{_quoted(str(path))}", part)


def commit_in(source: str) -> str:
    return found[1] if (found := _COMMIT.search(source)) else ""


def _without_version(source: str) -> str:
    repository, *rest = _VERSION.split(_REVISION.sub("", source), maxsplit=1)
    if rest and (site := _SITE.match(repository)):
        repository = f"https://{site['host']}/{repository[site.end() :]}".lower()  # code hosts ignore case
    return _FILES.join([repository, *rest])


def for_revision(source: str, revision: int, previous: str) -> str:
    """Gives each imported revision a different source, which tells it from an edit made in Cairn."""
    if source != _REVISION.sub("", previous):
        return source
    link, mark, part = source.partition("#")
    return f"{link}?revision={revision}{mark}{part}"


def top_of(repository: Repository) -> str:
    """The source that its top folder would have."""
    return f"{repository.base}/HEAD/" if repository.base else f"{local(repository.root)}/"


def _is_another_address(repository: Repository, prefix: str, commits: Collection[str]) -> bool:
    """Whether sources that start so, and name these commits, came from this repository.

    A remote may be an ssh alias, a mirror, a fork or a former name. The history tells, and failing that the name.
    """
    if repository.shares_history(commits):
        return True
    own = _without_version(top_of(repository))
    (host, _, name), (own_host, _, own_name) = (one.removeprefix("https://").partition("/") for one in (prefix, own))
    shorter, longer = sorted((host, own_host), key=len)
    is_alias = longer.startswith(shorter) or "." not in host or "." not in own_host
    return name == own_name and (is_alias or not commits or repository.is_shallow)


class Sources:
    def __init__(self, roots: Iterable[Path] = (), known: Iterable[str] = ()) -> None:
        """Knows the repositories of `roots`, and of each path that it is asked about later.

        `known` has the sources that the scope holds, among which a repository finds its other addresses.
        """
        self._by_folder: dict[Path, Repository | None] = {}
        self._by_prefix: dict[str, Repository] = {}  # what its files' identities start with
        self._todays_prefix: dict[str, str] = {}
        self._commits_at: dict[str, set[str]] = defaultdict(set)
        for source in known:
            if _FILES in (link := _without_version(source)):
                self._commits_at[link.partition(_FILES)[0] + _FILES].update(filter(None, [commit_in(source)]))
        for root in roots:
            self.repository(root)

    def _add(self, repository: Repository) -> Repository:
        own = _without_version(top_of(repository))
        self._by_prefix.setdefault(own, repository)
        self._todays_prefix[own] = own
        for prefix, commits in self._commits_at.items():
            if prefix not in self._todays_prefix and _is_another_address(repository, prefix, commits):
                self._todays_prefix[prefix] = own
        return repository

    def repository(self, folder: Path) -> Repository | None:
        if folder not in self._by_folder:
            if (root := repository_of(folder)) == folder:
                self._by_folder[folder] = self._add(Repository(folder))
            else:
                self._by_folder[folder] = self.repository(root) if root else None
        return self._by_folder[folder]

    def identity(self, source: str) -> str:
        """A key that is the same for every version of a file's section, whatever address its repository had."""
        address, mark, rest = _without_version(source).partition(_FILES)
        return self._todays_prefix.get(address + mark, address + mark) + rest

    def of(self, path: Path, part: str = "") -> str:
        """A permanent link if the file is as committed. Otherwise a link to the branch, or to the local file."""
        if not ((repository := self.repository(path.parent)) and repository.base):
            return local(path, part)
        name = path.relative_to(repository.root).as_posix()
        return _with_part(f"{repository.base}/{repository.version_of(name)}/{_quoted(name)}", part)

    def origin_of(self, path: Path) -> tuple[str, str]:
        """The address of its repository and the commit checked out. Either may be empty."""
        repository = self.repository(path)
        return (repository.address, repository.commit) if repository else ("", "")

    def path_of(self, source: str) -> Path | None:
        """Where a source's file is or was on this machine, if it is local or of a known repository."""
        link = self.identity(source).partition("#")[0]
        if link.startswith("file:///"):
            return Path(unquote(link.removeprefix("file://")))
        for prefix, repository in self._by_prefix.items():
            if link.startswith(prefix):
                return repository.root / unquote(link.removeprefix(prefix))
        return None

    def after_renames(self, source: str) -> str:
        """The identity that a source has today, if git has moved its file."""
        link, mark, part = (known := self.identity(source)).partition("#")
        for prefix, repository in self._by_prefix.items():
            name = unquote(link.removeprefix(prefix))
            if link.startswith(prefix) and not os.path.lexists(repository.root / name):
                return prefix + _quoted(git.renamed(name, repository.renames)) + mark + part
        return known
