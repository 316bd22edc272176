"""Documentation of earlier releases, which a site keeps beside today's and which would contradict it in a recall."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from cairn_cli.importer.record import Reading, Remark

CAUSE = "An earlier version of the documentation. To import it, name the folder itself."

_NUMBERED = re.compile(r"(?:(?:v|ver|version|release)[-_.]?(?=\d)|(?=\d+\.[\dx]))(\d{1,4}(?:\.(?:\d{1,4}|x))*)", re.I)
_OLDEST = ("archive", "archived", "legacy", "old", "previous")
_NEWEST = ("latest", "current", "stable", "next", "main", "master", "dev")
_HOLDERS = ("versions", "versioned", "_versions")  # as in docs/versions/1.0/a.md beside docs/a.md
_TODAY: tuple[int, ...] = (1_000_000,)


def is_a_copy_by_name(folder: Path) -> bool:
    """Whether it is one of Docusaurus's versioned folders, or Logseq's backups."""
    is_backup = folder.parent.name == "logseq" and folder.name in ("bak", "version-files")
    is_translated = folder.parent.name.startswith("docusaurus-plugin-content-docs") and folder.name.startswith(
        "version-"
    )
    return is_backup or is_translated or folder.name.endswith("versioned_docs")


def _rank(name: str) -> tuple[int, ...] | None:
    if found := _NUMBERED.fullmatch(name):
        return tuple(9999 if number.lower() == "x" else int(number) for number in found[1].split("."))
    return () if name.lower() in _OLDEST else _TODAY if name.lower() in _NEWEST else None


def _place(path: Path, roots: set[Path]) -> tuple[Path | None, tuple[int, ...], tuple[str, ...]]:
    """Returns the version's folder, its rank, and the path without it. A folder that the user named is no version."""
    folder, rank, rest = None, _TODAY, [path.name]
    is_below_root = path not in roots
    for parent in path.parents:
        is_below_root = is_below_root and parent not in roots
        if is_below_root and (found := _rank(parent.name)) is not None:
            folder, rank = (folder, rank) if folder else (parent, found)
        elif parent.name not in _HOLDERS:
            rest.append(parent.name)
    return folder, rank, tuple(rest)


def pass_over(reading: Reading) -> None:
    """A folder is an old version if most of its pages have a newer one, of the same path and title.

    So the notes of each release stay, since their titles differ. A decision record says for itself if it is in force.
    """
    pages = [
        record for record in reading.records if not (record.part or record.exported_id or record.kind == "decision")
    ]
    if not any(_rank(name) is not None for folder in {page.path.parent for page in pages} for name in folder.parts):
        return
    roots = set(reading.roots)
    places = {page: _place(page.path, roots) for page in pages}
    newest: dict[object, tuple[int, ...]] = defaultdict(tuple)
    for page, (_, rank, rest) in places.items():
        newest[rest, page.title] = max(newest[rest, page.title], rank)
    votes = Counter[Path]()
    for page, (folder, rank, rest) in places.items():
        if folder:
            votes[folder] += 1 if rank < newest[rest, page.title] else -1
    old = {folder for folder, lead in votes.items() if lead >= 0}

    def is_old(path: Path) -> bool:
        return path not in roots and next((p for p in path.parents if p in old or p in roots), None) in old

    if old:
        reading.read_whole = {path for path in reading.read_whole if not is_old(path)}
        reading.records = [record for record in reading.records if not is_old(record.path)]
        reading.notes = [remark for remark in reading.notes if not is_old(remark.path)]
        reading.skipped = [remark for remark in reading.skipped if not is_old(remark.path)]
        reading.skipped += [Remark(folder, CAUSE) for folder in old]
