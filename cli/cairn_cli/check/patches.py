"""The lines that a change adds, read from git's patches.

Only plumbing commands are used, so a user's settings for colour, prefixes, pagers and diff drivers change nothing.
"""

import codecs
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cairn_cli.output import one_line
from cairn_client.files import BadFile
from cairn_core.errors import SetupError
from cairn_core.triggers.matching import split_lines

# A change of line ends adds no line. `-l` keeps a setting from turning off the search for renames.
_PATCH = ("--patch", "--unified=0", "--full-index", "--find-renames", "-l5000", "--ignore-cr-at-eol")
_HUNK = re.compile(rb"@@ \S+ \+(\d+)")
_COMMIT = re.compile(rb"[0-9a-f]{40,64}\n")
_INDEX = re.compile(rb"index (\w+)\.\.(\w+)")
_LINK_OR_SUBMODULE = re.compile(rb"(?:index \S+|new file mode) 1[26]0000\n")
_SNIFFED_BYTES = 8000  # as git looks for a NUL


@dataclass
class ChangedFile:
    root: Path
    path: str
    is_on_disk: bool  # or else only in git's objects
    commit: str = ""
    renamed_from: str = ""
    old_blob: str = ""
    new_blob: str = ""
    has_lines: bool = True  # not so for a deleted file, a link or a submodule
    first_line: int = 1
    patched: dict[int, str] | None = field(default_factory=dict)  # None where git shows no lines

    @cached_property
    def lines(self) -> list[str]:
        """The file's lines after the change."""
        if not self.has_lines:
            return []
        if not self.is_on_disk:  # a plain rename's patch names no blob
            return self._lines_of(self.new_blob or f"{self.commit or ':0'}:{self.path}")
        file = self.root / self.path
        if file.is_symlink() or not file.is_file():
            return []
        try:
            with file.open("rb") as opened:
                start = opened.read(_SNIFFED_BYTES)
                return [] if _encoding(start) is None else _text_lines(start + opened.read())
        except OSError as failure:
            raise BadFile(file, f"{failure.strerror}.") from None

    def _lines_of(self, blob: str) -> list[str]:
        return _text_lines(b"".join(_git(self.root, "cat-file", "blob", blob))) if blob.strip("0") else []

    @cached_property
    def added(self) -> dict[int, str]:
        """The lines that the change adds, by line number."""
        if self.patched is not None:
            return self.patched if self.has_lines else {}
        # Git calls UTF-16 binary, and whatever .gitattributes says is. The change itself may have written that file.
        before = Counter(self._lines_of(self.old_blob) if self.lines else [])
        added = {}
        for number, line in enumerate(self.lines, 1):
            before[line] -= 1
            if before[line] < 0:
                added[number] = line
        return added


def _encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # A NUL alone is not enough, or one in a comment would hide a source file from every rule.
    text = start[:_SNIFFED_BYTES].decode(errors="replace")[:-1]  # the last letter may be cut
    return None if "\0" in text and "\ufffd" in text else "utf-8"


def _text_lines(content: bytes) -> list[str]:
    encoding = _encoding(content)
    return split_lines(content.decode(encoding, errors="replace")) if content and encoding else []


def _git(root: Path, *arguments: str, given: str = "") -> Iterator[bytes]:
    """Yields git's output line by line, since a history's patches may not fit in memory. Raises if git fails."""
    variables = {name: value for name, value in os.environ.items() if name != "GIT_DIFF_OPTS"}
    with tempfile.TemporaryFile("w+") as typed, tempfile.TemporaryFile("w+", errors="replace") as errors:
        typed.write(given)
        typed.seek(0)
        command = ["git", "--no-optional-locks", "-C", str(root), *arguments]
        with subprocess.Popen(command, stdin=typed, stdout=subprocess.PIPE, stderr=errors, env=variables) as process:
            yield from process.stdout or ()
        if process.returncode:
            errors.seek(0)
            raise SetupError(f"Git failed: {one_line(errors.read())}")


def _unquoted(name: bytes) -> str:
    """Decodes a file's name, which git writes as a C string if it has unusual characters."""
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return os.fsdecode(name)


def _path_in(first_line: bytes) -> str:
    """Reads the path from a `diff --git a/X b/X` line. Empty for a rename, whose later header lines name it."""
    names = first_line.removeprefix(b"diff --git ")[:-1]
    old, new = names[: len(names) // 2], names[len(names) // 2 + 1 :]
    return _unquoted(new)[2:] if old.replace(b"a/", b"b/", 1) == new else ""


def _read_header(file: ChangedFile, line: bytes) -> None:
    if line.startswith(b"rename from "):
        file.renamed_from = _unquoted(line.removeprefix(b"rename from ")[:-1])
    elif line.startswith(b"rename to "):
        file.path = _unquoted(line.removeprefix(b"rename to ")[:-1])
    elif line.startswith(b"Binary files "):
        file.patched = None
    elif line.startswith(b"deleted file ") or _LINK_OR_SUBMODULE.match(line):
        file.has_lines = False
    elif blobs := _INDEX.match(line):
        file.old_blob, file.new_blob = blobs[1].decode(), blobs[2].decode()


def _files(root: Path, patch: Iterable[bytes], is_on_disk: bool) -> Iterator[ChangedFile]:
    file, commit = None, ""
    number = None  # of the next added line, once the file's header is over
    for line in patch:
        if number is not None and file and file.patched is not None and line.startswith(b"+"):
            text = line[1:].decode("utf-8-sig" if number == 1 else "utf-8", errors="replace")
            file.patched[number] = text.removesuffix("\n").removesuffix("\r")
            number += 1
        elif line.startswith(b"diff --git "):
            if file:
                yield file
            file, number = ChangedFile(root, _path_in(line), is_on_disk, commit), None
        elif _COMMIT.fullmatch(line):
            commit = line.decode().strip()
        elif file and (hunk := _HUNK.match(line)):
            if number is None:
                file.first_line = max(int(hunk[1]), 1)
            number = int(hunk[1])
        elif file and number is None:
            _read_header(file, line)
    if file:
        yield file


def changed_since(root: Path, tree: str, only_staged: bool) -> list[ChangedFile]:
    """The files that differ from `tree`. Untracked files count as new, unless `only_staged` is set."""
    patch = _git(root, "diff-index", *_PATCH, *["--cached"] * only_staged, tree, "--")
    files = list(_files(root, patch, is_on_disk=not only_staged))
    if not only_staged:
        names = b"".join(_git(root, "ls-files", "-z", "--others", "--exclude-standard")).split(b"\0")
        files += [ChangedFile(root, os.fsdecode(name), is_on_disk=True, patched=None) for name in names if name]
    return files


def changed_by(root: Path, commits: Iterable[str]) -> Iterator[ChangedFile]:
    given = "".join(f"{commit}\n" for commit in commits)
    return _files(root, _git(root, "diff-tree", "--stdin", "-r", "--root", *_PATCH, given=given), is_on_disk=False)
