"""Which file a decision record means when it names another."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from cairn_cli.importer.formats.markdown import LINK
from cairn_cli.importer.formats.page import stem_of
from cairn_cli.importer.record import Record
from cairn_core.text.normal_forms import normalized

_FILE_NAME = re.compile(r"[^\s()<>\[\]\"',]{1,300}\.(?:md|markdown|mdx|rst|adoc|html)\b", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}|\w+://\S+")
_NUMBER = re.compile(r"(?:\b(?:adr|decision|record|rfc)[\s_#-]*|^\W*|(?:,|&|\band)\s*#?)(\d{1,8})\b(?!\.\d)", re.I)
_LABELLED_NUMBER = re.compile(r"\D{0,40}\d+")


def _folded(text: str) -> str:
    return re.sub(r"[\W_]+", "-", normalized("NFC", text).casefold()).strip("-")


def _own_name(path: Path) -> str:
    """The record's name. A README or an index takes its folder's name."""
    return path.parent.name if stem_of(path).lower() in ("readme", "index") else stem_of(path)


class Links:
    """Knows the records being imported, and the files beside them, which may have been imported before."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._named: dict[str, set[Path]] = defaultdict(set)
        paths = set()
        for record in records:
            paths.add(record.path)
            self._named[_folded(record.title.lstrip("0123456789. "))].add(record.path)
        for folder in {path.parent for path in paths}:
            paths |= {path for path in folder.glob("*") if _FILE_NAME.search(path.name)}
        self._paths = paths
        for path in paths:
            self._named[name := _folded(_own_name(path))].add(path)
            if labelled := _LABELLED_NUMBER.match(name):
                self._named[labelled[0]].add(path)
                self._named[f"#{int(re.sub(r'[^0-9]', '', labelled[0]) or 0)}"].add(path)

    def _only(self, name: str, origin: Path) -> Path | None:
        """The nearest file of that name. Numbers repeat, and a wrong link is worse than none."""
        found = self._named.get(name, set()) - {origin}
        found = {path for path in found if path.parent == origin.parent} or found
        return next(iter(found)) if len(found) == 1 else None

    def _by_target(self, target: str, origin: Path) -> Path | None:
        target = unquote(re.split("[#?]", target.strip())[0]).replace("\\", "/")
        if (path := Path(os.path.normpath(origin.parent / target))) in self._paths:
            return path
        name = _folded(_own_name(Path(target)))
        return None if name.isdecimal() and "://" in target else self._only(name, origin)

    def _by_words(self, words: str, origin: Path) -> list[Path | None]:
        if names := _FILE_NAME.findall(words):
            return [self._by_target(name, origin) for name in names]
        if whole := self._only(_folded(words), origin):
            return [whole]
        words = _DATE.sub("", words)
        labelled = [self._only(_folded(word), origin) for word in re.findall(r"[^\W\d][\w-]*\d", words)]
        if any(labelled):
            return labelled
        return [self._only(f"#{int(number)}", origin) for number in _NUMBER.findall(words)]

    def meant_by(self, words: str, origin: Path) -> list[Path]:
        found: list[Path | None] = []
        for text, target in LINK.findall(words):
            if path := self._by_target(target, origin):
                found.append(path)
            elif "://" not in target:  # a broken link, whose text may still tell
                found += self._by_words(text, origin)
        if not LINK.search(words):
            found = self._by_words(words, origin)
        return [path for path in dict.fromkeys(found) if path and path != origin]
