"""Checks whether the code that an anchor names is still in the working tree."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from cairn_cli import git
from cairn_client.files import BadFile, read_text, repository_of
from cairn_core.anchors import Anchor, parse_anchor
from cairn_core.text.normal_forms import normalized

_CJK = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces, so each character is a token
_TOKEN = re.compile(rf"\d+(?:\.\d+)+[^\W{_CJK}]*|[^\W{_CJK}]+|[-+*/%&|^<>!=]=+|&&|\|\||\S")


def _tokens(text: str) -> str:
    """Puts a space on each side of each token, so that a substring search matches only whole tokens."""
    return f" {' '.join(_TOKEN.findall(normalized('NFC', text)))} "


class Verdict(NamedTuple):
    state: Literal["ok", "moved", "stale", "unchecked"]
    detail: str = ""
    moved_to: str = ""  # the anchor as it should now read


class WorkingTree:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._tokens_of: dict[Path, str] = {}

    @cached_property
    def _renames(self) -> list[tuple[str, str]]:
        return git.renames(self._root)

    @cached_property
    def _files(self) -> list[str]:
        """The files that git does not ignore."""
        if repository_of(self._root):
            return git.ask_paths(self._root, "ls-files", "--cached", "--others", "--exclude-standard")
        return [path.relative_to(self._root).as_posix() for path in self._root.rglob("*")]

    def _judge_at(self, path: str, quote: str) -> Verdict:
        real = Path(os.path.realpath(self._root / path))
        if not real.is_relative_to(self._root) or ".git" in real.relative_to(self._root).parts:
            return Verdict("unchecked", "It leads out of the working tree, so it was not read.")
        if not os.path.lexists(real):
            return Verdict("stale", "The file is gone.")
        if not quote:
            return Verdict("ok")
        if real not in self._tokens_of:
            try:
                self._tokens_of[real] = _tokens(read_text(real))
            except BadFile as failure:
                return Verdict("unchecked", failure.cause)
        if _tokens(quote) in self._tokens_of[real]:
            return Verdict("ok")
        return Verdict("stale", "The quote is no longer in the file.")

    def path_of(self, anchor: Anchor) -> str:
        """The file or folder that the anchor names literally. Empty if that does not exist."""
        return next((path for path in (anchor.literal, anchor.path) if os.path.lexists(self._root / path)), "")

    def judge_in_place(self, anchor: Anchor) -> Verdict:
        """Checks the anchor without following renames, which would read git's whole history."""
        if (path := self.path_of(anchor)) or not anchor.is_glob:
            return self._judge_at(path or anchor.path, anchor.quote.strip())
        verdict = Verdict("stale", "No file matches it.")
        for path in filter(anchor.glob_matches, self._files):
            if self._judge_at(path, "").state == "ok":
                if (verdict := self._judge_at(path, anchor.quote.strip())).state == "ok":
                    break
                verdict = Verdict("stale", "The quote is in no file that matches it.")
        return verdict

    def _moved(self, anchor: Anchor) -> str:
        """Where git's renames have moved the anchor, or empty. A glob moves with the folder that it starts in."""
        folder = re.split(r"/[^/]*[*?{]", anchor.path)[0]
        for path in dict.fromkeys([anchor.literal, anchor.path, folder]):
            if (moved := git.renamed(path, self._renames)) != path:
                return moved + anchor.literal.removeprefix(path)
        return ""

    def judge(self, anchor: str) -> Verdict:
        """A line number is a hint, and is not checked: any edit above it would make the anchor stale."""
        parsed = parse_anchor(anchor)
        if anchor.lstrip().startswith(("/", "\\")) and not self.path_of(parsed):  # parsing drops the first slash
            return self._judge_at(f"/{parsed.path}", parsed.quote.strip())
        verdict = self.judge_in_place(parsed)
        if verdict.state != "stale" or not (place := self._moved(parsed)):
            return verdict
        moved_to = f"{place}::{parsed.quote}" if parsed.quote else place
        there = self.judge_in_place(parse_anchor(moved_to))
        if there.state == "ok":
            return Verdict("moved", f"It is now {place}.", moved_to)
        return verdict if self.path_of(parsed) else there

    def line_of(self, anchor: Anchor, path: str) -> int:
        """The line on which the anchor's quote starts, or else the line that the anchor names, or else 0."""
        first = anchor.quote.strip().partition("\n")[0]
        if first and self._judge_at(path, first).state == "ok":
            wanted, lines = _tokens(first), read_text(self._root / path).split("\n")
            return next((number for number, line in enumerate(lines, 1) if wanted in _tokens(line)), 0)
        return anchor.line if path == anchor.path else 0
