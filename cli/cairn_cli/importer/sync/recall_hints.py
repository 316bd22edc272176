"""Which sections of the imported files changed together with which paths, as git remembers it.

`memory_recall` ranks by this. Paths, headings and counts are sent, and never code, a message or a name.
"""

import json
import math
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import starmap
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from cairn_cli import git
from cairn_cli.importer.record import Record
from cairn_cli.importer.sync.upload import in_calls
from cairn_client.files import repository_of
from cairn_client.transport import Server, Unreachable
from cairn_core.errors import CairnError
from cairn_core.hints import MAX_HINTS, MAX_MEMORIES, MAX_PATH_BYTES
from cairn_core.text.passages import split
from cairn_core.text.sections import SEPARATOR, sections

# Counts, not a clock, bound the work, so that the same history gives the same hints.
_MOST_COMMITS = 1000
_MOST_NAMES = 200
_MOST_TEXT_BYTES = 32 * 1024 * 1024
_MAX_FILE_BYTES = 1024 * 1024
_WIDEST_COMMIT = 50  # paths, or sections: a wider one is a reformatting or a move
_LOG_TIMEOUT_S = 60
_MAX_CALL_CHARS = 1_000_000
_PAGES = (".md", ".markdown", ".mdx", ".mdc", ".rst")
_LOG = ("--no-merges", "--full-diff", "--raw", "--no-abbrev", "--find-renames", "-l200", "--no-show-signature")

Hints = dict[tuple[str, str], float]  # by section and path


class Imported(NamedTuple):
    record: Record
    memory_id: str
    is_new: bool


class Hinted(NamedTuple):
    changed: int  # memories whose hints were not these already
    notes: list[str]  # why there are fewer hints than there could be


class _Change(NamedTuple):
    path: str  # as it is called now
    old_blob: str
    new_blob: str


def _commits(root: Path, files: Iterable[str]) -> Iterator[list[_Change]]:
    """Yields the commits that touched a file with one of these names, in any folder, the newest first."""
    names = {PurePosixPath(file).name for file in files}
    if len(names) > _MOST_NAMES:
        names = {PurePosixPath(name).suffix for name in names}
    pages = ["*" + re.sub(r"[][*?\\]", "?", name) for name in sorted(names)]
    arguments = (*_LOG, f"--max-count={_MOST_COMMITS}", "--format=%H", "--", *pages)
    fields = iter(git.ask_paths(root, "log", *arguments, timeout_s=_LOG_TIMEOUT_S))
    changes: list[_Change] = []
    later_names: dict[str, str] = {}
    for entry in fields:
        if not entry.lstrip().startswith(":"):
            yield changes
            changes = []
            continue
        _, _, old_blob, new_blob, status = entry.split()
        before = next(fields)
        after = next(fields) if status[0] in "RC" else before
        changes.append(_Change(later_names.get(after, after), old_blob, new_blob))
        if status[0] == "R":
            later_names[before] = changes[-1].path
    yield changes


@dataclass
class _Blobs:
    requests: IO[bytes]
    replies: IO[bytes]
    bytes_read: int = 0
    known: dict[str, list[tuple[str, int]]] = field(default_factory=dict)

    def _sections(self, blob: str) -> list[tuple[str, int]]:
        """Each section's path of headings, and a hash of its words."""
        if blob not in self.known:
            self.requests.write(f"{blob}\n".encode())
            self.requests.flush()
            header = self.replies.readline().split()
            content = self.replies.read(int(header[2]) + 1) if len(header) == 3 else b""  # or it is missing
            self.bytes_read += len(content)
            text = content.decode(errors="replace") if len(content) <= _MAX_FILE_BYTES else ""
            self.known[blob] = [(s.name, hash(tuple(text[s.start : s.end].split()))) for s in sections(text) if text]
        return self.known[blob]

    def changed(self, change: _Change) -> list[str]:
        before = {words for _, words in self._sections(change.old_blob)}
        return [name for name, words in self._sections(change.new_blob) if words not in before]


@contextmanager
def _blobs(root: Path) -> Iterator[_Blobs]:
    command = ["git", "--no-optional-locks", "-C", str(root), "cat-file", "--batch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdin and process.stdout
        yield _Blobs(process.stdin, process.stdout)


def _places(imported: Sequence[Imported]) -> dict[str, tuple[str, str]]:
    """Maps a section's path of headings, or a heading that is unique, to the memory and section that hold it."""
    by_name: dict[str, set[tuple[str, str]]] = defaultdict(set)
    for each in imported:
        names = {passage.section for passage in split(each.record.body)}
        for name in names:
            for known_as in {name, name.rpartition(SEPARATOR)[2]}:
                by_name[known_as].add((each.memory_id, name))
        if "" in names and each.record.part:  # its heading went into its title
            by_name[each.record.title.rpartition(": ")[2]].add((each.memory_id, ""))
    return {name: next(iter(places)) for name, places in by_name.items() if len(places) == 1}


def _is_code(path: str) -> bool:
    return not path.lower().endswith(_PAGES) and path.isprintable() and len(path.encode()) <= MAX_PATH_BYTES


def weight_of(paths: int, changed_sections: int) -> float:
    """A commit counts for less the more it changed."""
    return 1 / math.sqrt(paths * changed_sections)


def changed_together(root: Path, imported: Sequence[Imported]) -> dict[str, Hints]:
    """Returns the hints, by memory id."""
    files: dict[str, list[Imported]] = defaultdict(list)
    for each in imported:
        files[each.record.path.resolve().relative_to(root).as_posix()].append(each)
    places: dict[str, dict[str, tuple[str, str]]] = {}
    hints: dict[str, Hints] = defaultdict(lambda: defaultdict(float))
    with _blobs(root) as blobs:
        for changes in _commits(root, files):
            code = [change.path for change in changes if _is_code(change.path)]
            pages = [change for change in changes if change.path in files]
            if not code or max(len(code), len(pages)) > _WIDEST_COMMIT:
                continue
            changed = [(page.path, name) for page in pages for name in blobs.changed(page)]
            for file, name in changed if len(changed) <= _WIDEST_COMMIT else ():
                if file not in places:
                    places[file] = _places(files[file])
                if place := places[file].get(name) or places[file].get(name.rpartition(SEPARATOR)[2]):
                    for path in code:
                        hints[place[0]][place[1], path] += weight_of(len(code), len(changed))
            if blobs.bytes_read > _MOST_TEXT_BYTES:
                break
    return hints


def as_argument(memory_id: str, hints: Hints) -> str:
    by_section: dict[str, dict[str, float]] = defaultdict(dict)
    for section, path in sorted(hints, key=lambda hint: (-hints[hint], hint))[:MAX_HINTS]:
        by_section[section][path] = round(hints[section, path], 3)
    return json.dumps({"id": memory_id, "sections": [{"section": s, "paths": p} for s, p in by_section.items()]})


def _usable(root: Path, imported: list[Imported]) -> tuple[list[Imported], str]:
    """The memories that may get hints from this repository's history, and why any others may not."""
    if git.ask(root, "config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"):
        return [], "This is a partial clone, so its history was not read."
    if not git.commit_of(root):
        return [], "This repository has no commits yet."
    if git.is_shallow(root):
        # A few commits must not replace what a whole history gave.
        cause = "This clone is shallow, so its history was read only for new memories. Run `git fetch --unshallow`."
        return [each for each in imported if each.is_new], cause
    return imported, ""


def _send(server: Server, root: Path | None, pages: list[Imported]) -> Hinted:
    try:
        usable, shortfall = _usable(root, pages) if root else ([], "Files outside a git repository have no history.")
        hints = changed_together(root, usable) if root and usable else {}
    except git.GitFailed as failure:  # the import is done, and its report is still to come
        hints, shortfall = {}, str(failure)
    if not (hints or shortfall):
        shortfall = "No commit changed these files together with code."
    changed = 0
    try:
        for batch in in_calls(starmap(as_argument, hints.items()), MAX_MEMORIES, _MAX_CALL_CHARS):
            changed += server.call("import_hints", memories=batch)["changed"]
    except CairnError as refusal:
        shortfall = f"The server refused the search hints: {refusal.message}"
    except Unreachable:
        shortfall = "The search hints were not sent, since the server could not be reached."
    return Hinted(
        changed, [f"{shortfall} Recall works without git's history, but ranks better with it."] if shortfall else []
    )


def send_hints(server: Server, imported: Iterable[Imported]) -> Hinted:
    """Sends the hints. A failure is only reported, and sending the same hints again changes nothing."""
    by_root: dict[Path | None, list[Imported]] = defaultdict(list)
    for each in imported:
        file = each.record.path.resolve()
        if file.suffix.lower() in _PAGES and each.record.status == "active" and not each.record.exported_id:
            by_root[repository_of(file.parent)].append(each)
    sent = [_send(server, root, pages) for root, pages in by_root.items()]
    return Hinted(sum(each.changed for each in sent), [note for each in sent for note in each.notes])
