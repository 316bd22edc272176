"""Finds the memories whose file or section was deleted. In case of doubt, a memory stays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from cairn_cli import git
from cairn_cli.importer import old_versions
from cairn_cli.importer.record import Reading, Record, Remark
from cairn_cli.importer.sync import ended_by, sources
from cairn_cli.importer.sync.inventory import Inventory
from cairn_cli.importer.sync.item import Item
from cairn_cli.importer.sync.matching import Matcher, are_alike, is_known_import
from cairn_cli.output import Json, quoted
from cairn_client.files import repository_of

_VERSIONS = 10


@dataclass(frozen=True)
class Gone:
    entry: Json
    path: Path
    reason: str


def is_missing(path: Path) -> bool:
    """Whether the path does not exist. One that cannot be read is not missing."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return True
    except (OSError, ValueError):
        pass
    return False


def _lies_in(name: str, names: set[str]) -> bool:
    """Whether the name, or a submodule's folder above it, is among the names."""
    return name in names or not names.isdisjoint(map(str, PurePosixPath(name).parents))


class Tree:
    """The current state of the paths that are being imported."""

    def __init__(self, reading: Reading, places: sources.Sources, force: bool) -> None:
        self._reading, self._places, self._force = reading, places, force
        self._roots = set(reading.roots)
        self._old_versions = {remark.path for remark in reading.skipped if remark.cause == old_versions.CAUSE}

    def holds(self, path: Path) -> bool:
        return ".." not in path.parts and (path in self._roots or not self._roots.isdisjoint(path.parents))

    def _as_in_sources(self, paths: Iterable[Path]) -> set[Path | None]:
        """Spells accents as a source does (NFC), which a file's name may not."""
        return {path if str(path).isascii() else self._places.path_of(sources.local(path)) for path in paths}

    @cached_property
    def _read(self) -> set[Path | None]:
        return self._as_in_sources(self._reading.read_whole)

    @cached_property
    def _unread(self) -> set[Path | None]:
        remarks = (*self._reading.skipped, *self._reading.failed)
        return self._as_in_sources(remark.path for remark in remarks if not is_missing(remark.path))

    def is_tracked(self, path: Path) -> bool:
        """Whether git has the file, or files in the folder."""
        if not (repository := self._places.repository(path.parent)):
            return False
        name = path.relative_to(repository.root).as_posix()
        return any(f"{tracked}/".startswith(f"{name}/") for tracked in repository.tracked)

    def why_kept(self, gone: Gone) -> str:
        """Why a missing file's memories stay. Empty if git confirms the deletion, or it is outside git."""
        if gone.reason == ended_by.OLD_VERSION and not self._force:
            return "What was imported from it before stays. --sync --force ends that."
        if gone.reason != ended_by.FILE_GONE or not (repository := self._places.repository(gone.path.parent)):
            return ""
        name = gone.path.relative_to(repository.root).as_posix()
        if _lies_in(name, repository.tracked):
            return "It is not there, but git tracks it, so its memories stay. To end them, `git rm` it."
        if self._force or not repository.commit or repository.is_shallow or _lies_in(name, repository.ever_committed):
            return ""
        if git.ask(repository.root, "check-ignore", f"./{name}"):
            return ""
        return "It is not there, but this branch never had it, so its memories stay. --sync --force ends them."

    def origin_of(self, entry: Json) -> Path | None:
        """The file that the memory came from, if that is under the paths."""
        path = self._places.path_of(entry["source"])
        return path if path and self.holds(path) else None

    def has_lost(self, entry: Json) -> bool:
        path = self.origin_of(entry)
        return bool(path and path not in self._unread and is_missing(path))

    def gone(self, entry: Json) -> Gone | None:
        """Says what is gone, for a memory that matched no record. None if nothing is."""
        if not (path := self._places.path_of(entry["source"])):
            return None
        if (now := self._places.path_of(self._places.after_renames(entry["source"])) or path) in self._read:
            return Gone(entry, now, ended_by.PART_GONE)
        if self._old_versions and (folder := next((f for f in now.parents if f in self._old_versions), None)):
            return Gone(entry, folder, ended_by.OLD_VERSION)
        if self.holds(now):
            path = now
        is_gone = self.holds(path) and path not in self._unread and is_missing(path)
        return Gone(entry, path, ended_by.FILE_GONE) if is_gone else None

    def _former_texts(self, source: str) -> list[str]:
        path = self._places.path_of(source)
        if not (path and (root := repository_of(path))):
            return []
        name = path.relative_to(root).as_posix()
        if commit := sources.commit_in(source):
            commits = [commit]
        else:  # it was not committed as it stood, and most often was soon after
            history = git.ask(root, "--literal-pathspecs", "rev-list", "--ignore-missing", "HEAD", "--", name)
            commits = history.split()[-_VERSIONS:]
        blobs = (git.ask(root, "rev-parse", "--verify", "--quiet", f"{commit}:{name}").strip() for commit in commits)
        return [git.ask(root, "cat-file", "blob", blob) for blob in blobs if blob]

    def was_imported(self, entry: Json, inventory: Inventory) -> bool:
        """Whether an import made the memory, which may instead be a note that cites the file.

        Memories from before imports were marked are recognized by the file's text in git's history.
        """
        if is_known_import(entry):
            return True
        first = inventory.revision(entry, 1)
        body, is_section = " ".join(first["body"].split()), "#" in first["source"]
        return any(
            body in " ".join(text.split()) and (body.startswith("#") if is_section else are_alike(body, text))
            for text in self._former_texts(first["source"])
        )


def find_gone(
    items: Sequence[Item], inventory: Inventory, matcher: Matcher, tree: Tree, reading: Reading, sync: bool
) -> list[Item]:
    """With `sync`, returns an item to retire each memory whose file or section is gone. Otherwise adds notes."""
    found, gone_items = {item.memory["id"] for item in items if item.memory}, []
    for entry in (entry for entry in inventory.entries if entry["id"] not in found):
        awaits_restoring = sync and ended_by.open_request(entry) == "restore" and entry["review"].get("batch_id")
        if not (gone := (entry["status"] == "active" or awaits_restoring) and tree.gone(entry)):
            continue
        title, is_file_gone = quoted(entry["title"]), gone.reason == ended_by.FILE_GONE
        is_a_note = matcher.stands_beside_an_import(entry, found)
        if is_a_note or not tree.was_imported(entry, inventory):
            if is_file_gone or ("#" in entry["source"] and entry["kind"] == "convention" and not is_a_note):
                cause = f"{title} cites text that is gone, but is not known to be an import, so {entry['id']} stays."
                reading.notes.append(Remark(gone.path, cause))
        elif cause := tree.why_kept(gone):
            reading.notes.append(Remark(gone.path, cause))
        elif sync:
            record = Record(gone.path, entry["title"], "", entry["kind"], status="retired", status_reason=gone.reason)
            gone_items.append(Item(record, entry, is_gone=True))
        else:
            what = "It is gone" if is_file_gone else f"{title} is no longer in it"
            reading.notes.append(Remark(gone.path, f"{what}. --sync would end {entry['id']}."))
    return gone_items
