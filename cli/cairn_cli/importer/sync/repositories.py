"""A repository as an import sees it: its address on the web, and what git says of its files."""

import re
import subprocess
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cairn_cli import git

_REMOTE = re.compile(
    r"(?:(?P<scheme>https?|ssh|git)://(?:[^/]*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/|(?:[^@/]+@)?(?P<ssh>[\w.-]+):(?!//))"
    r"/?(?P<name>[\w./~-]+?)(?:\.git)?/?"
)
_ROUTES = {"gitlab": "-/blob", "bitbucket": "src", "codeberg": "src/commit", "gitea": "src/commit"}
_ALIAS = re.compile(r"\w[\w-]*|\w[\w.-]*\.[a-z]+[-_][\w-]+", re.IGNORECASE)  # such as `work`, or `github.com-work`
_MAX_COMMITS = 500  # on one command line


def _behind_alias(host: str) -> str:
    """Resolves an ssh alias to its real host, so that links work for others too. No connection is made."""
    if _ALIAS.fullmatch(host):
        with suppress(OSError, subprocess.SubprocessError):
            settings = subprocess.check_output(
                ["ssh", "-G", host], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=5
            )
            if found := re.search(rb"(?m)^hostname (?:ssh\.|altssh\.)?([\w.-]+)\r?$", settings):
                return found[1].decode()
    return host


def _composed(names: Iterable[str]) -> set[str]:
    """Spells accents as a source does (NFC)."""
    return {unicodedata.normalize("NFC", name) for name in names}


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        remotes = git.ask(root, "remote").split()
        name = "origin" if "origin" in remotes or not remotes else remotes[0]
        remote = _REMOTE.fullmatch(git.ask(root, "config", "--get", f"remote.{name}.url").strip())
        self.address = self.base = ""  # the base is what a file's link starts with
        if remote:  # rebuilt from its parts, since a remote's URL may hold a password
            is_web = (remote["scheme"] or "").startswith("http")
            host = remote["host"] if is_web else _behind_alias(remote["host"] or remote["ssh"])
            site = f"{remote['scheme']}://{host}{remote['port'] or ''}" if is_web else f"https://{host}"
            route = next((route for word, route in _ROUTES.items() if word in host.lower()), "blob")
            self.address = f"{site}/{remote['name']}"
            if not re.search(r"azure\.com|visualstudio\.com", host):  # they name a file in a query
                self.base = f"{self.address}/{route}"
        self.commit = git.commit_of(root)
        self._follows: dict[str, bool] = {}

    @cached_property
    def tracked(self) -> set[str]:
        """The paths that git tracks. A submodule is listed as its folder."""
        return _composed(git.ask_paths(self.root, "ls-files"))

    @cached_property
    def _changed(self) -> set[str]:
        return _composed(git.ask_paths(self.root, "diff", "--name-only", "--no-renames", "HEAD", "--"))

    @cached_property
    def ever_committed(self) -> set[str]:
        added = ("--root", "--diff-filter=A", "--name-only", "--no-renames", "--format=", "--no-show-signature")
        return _composed(git.ask_paths(self.root, "log", *added))

    @cached_property
    def renames(self) -> list[tuple[str, str]]:
        return git.renames(self.root)

    @cached_property
    def is_shallow(self) -> bool:
        return git.is_shallow(self.root)

    @cached_property
    def committed_at_s(self) -> int:
        return int(git.ask(self.root, "log", "-1", "--format=%ct", "--no-show-signature"))

    def version_of(self, name: str) -> str:
        """The commit that holds the file as it stands, or else HEAD."""
        name = unicodedata.normalize("NFC", name)
        return self.commit if self.commit and name in self.tracked and name not in self._changed else "HEAD"

    def _list_commits(self, commits: Iterable[str], *options: str) -> list[str]:
        """Runs `git rev-list`. A commit that this clone lacks is skipped, and not fetched."""
        named = list(commits)[:_MAX_COMMITS]
        tolerant = ("--ignore-missing", "--missing=allow-any")
        return git.ask(self.root, "rev-list", *tolerant, *options, *named, "--").split() if named else []

    def has(self, commit: str) -> bool:
        return bool(self._list_commits([commit], "--no-walk"))

    def shares_history(self, commits: Iterable[str]) -> bool:
        """Whether the commits share a root with HEAD. Only first parents count, so a merged subtree does not."""
        first = ("--first-parent", "--max-parents=0")
        theirs = self._list_commits(commits, *first)
        return bool(theirs) and not set(theirs).isdisjoint(self._list_commits(["HEAD"], *first))

    def follows(self, commit: str) -> bool:
        """Whether the checkout is that commit, or comes after it."""
        if commit not in self._follows:
            shared = self.commit and self.has(commit) and git.ask(self.root, "merge-base", commit, "HEAD").strip()
            self._follows[commit] = shared == commit
        return self._follows[commit]

    def precedes(self, commits: Iterable[str]) -> bool:
        return bool(self._list_commits(commits, "--ancestry-path", "--max-count=1", "^HEAD"))
