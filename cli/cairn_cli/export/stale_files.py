"""Removes what an earlier export wrote of a memory that has since been purged, deleted or given another title."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from cairn_cli.export import attachments
from cairn_cli.importer.formats import front_matter
from cairn_cli.memories.revisions import get_revisions
from cairn_cli.output import one_line
from cairn_client.files import BadFile, read_text, shown, with_lf
from cairn_client.transport import Server
from cairn_core.kinds.tables import rows_file
from cairn_core.memory_files import FORMAT_KEY, document_id, document_name
from cairn_core.scopes import scope_folder


def folder_of(top: Path, top_scope: str, scope: str) -> Path:
    """Where an export of `top_scope` puts the files of this scope, which is that one or lies below it."""
    return top.joinpath(*scope_folder(scope).split("/")[top_scope.count("/") + 1 :])


def _named_like_ours(top: Path, descendants: bool) -> Iterator[tuple[Path, str]]:
    """Yields each file that is named like an exported one, with the memory's id from its name."""
    for path in top.rglob("*.md") if descendants else (*top.glob("*.md"), *top.glob("history/*/*.md")):
        is_revision = path.stem.isdecimal() and path.parent.parent.name == "history"
        if not path.is_symlink() and (
            memory_id := document_id(f"r--{path.parent.name}.md" if is_revision else path.name)
        ):
            yield path, memory_id


def _place_for(path: Path, memory_id: str, top: Path, top_scope: str, descendants: bool) -> Path | None:
    """Where this export would put the file, judging by its front matter. None if it is not one of ours."""
    try:
        front, _ = front_matter.split(with_lf(read_text(path)))
    except BadFile:
        return None
    scope = front.text("scope")
    is_covered = scope == top_scope or (descendants and scope.startswith(f"{top_scope}/"))
    if FORMAT_KEY not in front or front.text("id") != memory_id or not is_covered:
        return None
    folder = folder_of(top, top_scope, scope)
    if document_id(path.name):
        return folder / document_name({"title": front.text("title"), "id": memory_id})
    return folder / "history" / memory_id / f"{front.text('revision')}.md"


def remove(server: Server, top: Path, top_scope: str, descendants: bool, written: Mapping[str, Path]) -> int:
    """Returns how many were removed.

    `written` has this export's files by id. A memory that still exists keeps its file, even if --status left it out.
    """
    files = [
        (path, memory_id, place)
        for path, memory_id in _named_like_ours(top, descendants)
        if memory_id not in written or (document_id(path.name) and path != written[memory_id])
        if (place := _place_for(path, memory_id, top, top_scope, descendants))
    ]
    existing = get_revisions(server, {(memory_id, 1) for _, memory_id, _ in files if memory_id not in written})
    removed = 0
    for path, memory_id, place in (file for file in files if (file[1], 1) not in existing):
        if path == place:
            if memory_id not in written:
                attachments.remove_beside(path)
                path.with_name(rows_file(memory_id)).unlink(missing_ok=True)
            path.unlink()
            removed += memory_id not in written
            if path.parent.name == memory_id:
                with suppress(OSError):  # it holds something else too
                    path.parent.rmdir()
        elif memory_id not in written:
            print(one_line(f"{shown(path)} is a copy of a memory that is gone. Delete it yourself."), file=sys.stderr)
    return removed
