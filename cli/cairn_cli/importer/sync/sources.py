"""A record's source, which is also how a later import finds its memory again, from any clone."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from cairn_cli import git
from cairn_client.files import repository_of

_REMOTE = re.compile(
    r"(?:(?P<scheme>https?|ssh|git)://(?:[^/]*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/|(?:[^@/]+@)?(?P<ssh>[\w.-]+):(?!//))"
    r"/?(?P<name>[\w./~-]+?)(?:\.git)?/?"
)
_ROUTES = {"gitlab": "-/blob", "bitbucket": "src", "codeberg": "src/commit", "gitea": "src/commit"}
_VERSION = re.compile(r"/(?:-/blob|blob|src/commit|src)/(?:[0-9a-f]{40,64}|HEAD)/")
_SITE = re.compile(r"https?://(?:(?:www|ssh|altssh)\.)?(?P<host>[\w.-]+)(?::\d+)?/", re.IGNORECASE)
_REVISION = re.compile(r"\?revision=\d+")


def _quoted(text: str) -> str:
    return quote(unicodedata.normalize("NFC", text), errors="backslashreplace")


def _with_part(link: str, part: str) -> str:
    return f"{link}#{_quoted(part)[:1000]}" if part else link


def local(path: Path, part: str = "") -> str:
    return _with_part(f"file://{_quoted(str(path))}", part)


def identity(source: str) -> str:
    """The same for every version of a file's part, however the remote of its repository is spelled."""
    repository, *rest = _VERSION.split(_REVISION.sub("", source), maxsplit=1)
    if rest and (site := _SITE.match(repository)):
        repository = f"https://{site['host']}/{repository[site.end() :]}".lower()  # code hosts ignore case
    return "/@/".join([repository, *rest])


def for_revision(source: str, revision: int, previous: str) -> str:
    """Each revision that an import makes has a new source, which tells it from an edit made in Cairn."""
    if source != _REVISION.sub("", previous):
        return source
    link, mark, part = source.partition("#")
    return f"{link}?revision={revision}{mark}{part}"


class _Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        remotes = git.ask(root, "remote").split()
        name = "origin" if "origin" in remotes or not remotes else remotes[0]
        remote = _REMOTE.fullmatch(git.ask(root, "config", "--get", f"remote.{name}.url").strip())
        self.address = self.base = ""
        if remote:  # rebuilt from its parts, since a remote's URL may hold a password
            host = remote["host"] or remote["ssh"]
            is_web = (remote["scheme"] or "").startswith("http")
            site = f"{remote['scheme']}://{host}{remote['port'] or ''}" if is_web else f"https://{host}"
            route = next((route for word, route in _ROUTES.items() if word in host.lower()), "blob")
            self.address = f"{site}/{remote['name']}"
            if not re.search(r"azure\.com|visualstudio\.com", host):  # they name a file in a query
                self.base = f"{self.address}/{route}"
        self.prefix = identity(f"{self.base}/HEAD/") if self.base else f"{local(root)}/"  # of its files' identities
        self.commit = git.commit_of(root)
        self._committed: set[str] = set()
        if self.base and self.commit:
            changed = git.ask_paths(root, "diff", "--name-only", "--no-renames", "HEAD", "--")
            self._committed = set(git.ask_paths(root, "ls-files")) - set(changed)

    def link(self, path: Path) -> str:
        name = path.relative_to(self.root).as_posix()
        return f"{self.base}/{self.commit if name in self._committed else 'HEAD'}/{_quoted(name)}"

    @cached_property
    def renames(self) -> list[tuple[str, str]]:
        return git.renames(self.root)


class Sources:
    def __init__(self, roots: Iterable[Path] = ()) -> None:
        """Knows the repositories of `roots`, and of each path that it is asked about later."""
        self._by_folder: dict[Path, _Repository | None] = {}
        self._repositories: list[_Repository] = []
        for root in roots:
            self._repository(root)

    def _repository(self, folder: Path) -> _Repository | None:
        if folder not in self._by_folder:
            if (root := repository_of(folder)) == folder:
                self._repositories.append(_Repository(folder))
                self._by_folder[folder] = self._repositories[-1]
            else:
                self._by_folder[folder] = self._repository(root) if root else None
        return self._by_folder[folder]

    def of(self, path: Path, part: str = "") -> str:
        """A permanent link where the file is as committed; else a link to the branch, or to the local file."""
        repository = self._repository(path.parent)
        return _with_part(repository.link(path), part) if repository and repository.base else local(path, part)

    def origin_of(self, path: Path) -> tuple[str, str]:
        """The address of its repository and the commit checked out. Either may be empty."""
        repository = self._repository(path)
        return (repository.address, repository.commit) if repository else ("", "")

    def path_of(self, source: str) -> Path | None:
        """Where a source's file is or was on this machine, if it is local or of a known repository."""
        link = identity(source).partition("#")[0]
        if link.startswith("file:///"):
            return Path(unquote(link.removeprefix("file://")))
        for repository in self._repositories:
            if link.startswith(repository.prefix):
                return repository.root / unquote(link.removeprefix(repository.prefix))
        return None

    def after_renames(self, source: str) -> str:
        """The identity that a source has today, if git has moved its file."""
        link, mark, part = (known := identity(source)).partition("#")
        for repository in self._repositories:
            root, prefix = repository.root, repository.prefix
            if link.startswith(prefix) and not os.path.lexists(root / (name := unquote(link.removeprefix(prefix)))):
                return prefix + _quoted(git.renamed(name, repository.renames)) + mark + part
        return known
