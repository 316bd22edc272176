"""Compares a memory with the working tree: the agent may have its text already, or the memory may be out of date."""

import os
import re
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from cairn_cli import git
from cairn_cli.check.repository import Repository
from cairn_cli.context.instruction_files import is_rule_file, loaded_files
from cairn_cli.output import Json
from cairn_client.files import read_text
from cairn_core.anchors import covers, parse_anchor
from cairn_core.briefs import ON_REQUEST
from cairn_core.errors import SetupError

_LONG_LINE_CHARS = 150  # a passage may start or end inside a line, which leaves more than this of it


def _lines(text: str) -> list[str]:
    """The lines, with their spacing evened out. `>` is dropped too, since `cairn export` writes block quotes."""
    return [" ".join(line.lstrip("> \t").split()) for line in text.splitlines() if re.search(r"\w", line)]


def _missing(lines: list[str], text: str) -> set[str]:
    known = _lines(text)
    joined = "\n".join(known)
    return {line for line in set(lines).difference(known) if len(line) < _LONG_LINE_CHARS or line not in joined}


def _as_imported(file: Path, text: str) -> str:
    from cairn_cli.importer import documents  # slow to load, and seldom needed
    from cairn_cli.importer.formats.page import Skipped
    from cairn_cli.importer.record import Reading

    with suppress(Skipped):
        documents.read(file, text, True, reading := Reading())
    return "\n".join(record.body for record in reading.records)


class Checkout:
    """If a file cannot be read, or git fails, the memory is sent as usual."""

    def __init__(self, client: str, root: str, opened: list[str]) -> None:
        self._client, self._root, self._opened = client, Path(root), opened
        self._repository = Repository(self._root)
        self._text_at = cache(self._ask_git)  # a file's sections all need the same text

    @cached_property
    def _loaded(self) -> dict[Path, str]:
        return loaded_files(self._client, self._root, self._opened)

    @cached_property
    def _loaded_lines(self) -> set[str]:
        return set(_lines("\n".join(self._loaded.values())))

    def _file_of(self, memory: Json) -> tuple[str, str]:
        with suppress(SetupError):
            return self._repository.file_of(memory["source"])
        return "", ""

    def why_known(self, memory: Json, text: str) -> str:
        """The reason not to send it, if the client has loaded this text or the file that it came from. Else empty."""
        lines = _lines(text)
        lines = [line for line in lines if not line.startswith("#")] or lines
        if lines and self._loaded_lines.issuperset(lines):
            return "the client's own instruction files say it"
        if not (path := self._file_of(memory)[0]):
            return ""
        if (file := Path(os.path.realpath(self._root / path))) in self._loaded:
            is_loaded = os.path.getsize(file) <= len(self._loaded[file].encode()) + 3  # noqa: PTH202 (3 for a BOM)
        else:
            anchors = memory.get("anchors")
            applies = not anchors or any(covers(anchors, opened) for opened in self._opened)
            is_loaded = applies and is_rule_file(self._client, path) and ON_REQUEST not in memory.get("tags", ())
        return f"the client loads {path}" if is_loaded and self._is_imported(memory, text) else ""

    def _is_imported(self, memory: Json, text: str) -> bool:
        """False for a memory that was written by hand, and only cites the file as its source."""
        path, commit = self._file_of(memory)
        if not commit or "#" in memory["source"] or not (former := self._text_at(commit, path)):
            return True
        return len(_missing(lines := _lines(text), former)) < len(set(lines))

    def _ask_git(self, commit: str, path: str) -> str:
        with suppress(SetupError):  # a shallow clone lacks the commit
            return git.ask(self._root, "cat-file", "blob", f"{commit}:{path}", timeout_s=0.3)
        return ""

    def newer_file(self, memory: Json, text: str) -> str:
        """The path of the file that the text was imported from, if that file now says something else."""
        path, commit = self._file_of(memory)
        with suppress(SetupError):
            if path and (missing := _missing(_lines(text), now := read_text(self._root / path))):
                # The importer rewrites some lines, and a person may add some in Cairn. Neither is a change of the file.
                if former := commit and self._text_at(commit, path):
                    return path if missing - _missing(list(missing), former) else ""
                unmasked = [line for line in missing if "[redacted]" not in line]
                return path if _missing(unmasked, _as_imported(self._root / path, now)) else ""
        return ""

    def says(self, path: str, words: str) -> bool:
        with suppress(SetupError):
            return words in read_text(self._root / path)
        return False

    def marked(self, memory: Json) -> Json:
        """Adds `quotes_gone` to the memory: the files that no longer hold its anchors' quotes."""
        if not (quoting := [anchor for anchor in map(parse_anchor, memory.get("anchors", ())) if anchor.quote.strip()]):
            return memory
        from cairn_cli.check.anchors import WorkingTree  # most memories quote nothing

        with suppress(SetupError):
            tree = WorkingTree(self._root)
            gone = [anchor.path for anchor in quoting if tree.judge_in_place(anchor).state == "stale"]
            if gone and not self._repository.is_foreign(memory):
                return memory | {"quotes_gone": list(dict.fromkeys(gone))}
        return memory
