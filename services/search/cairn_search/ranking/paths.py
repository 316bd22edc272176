"""A task's paths: as a second query."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from cairn_core.anchors import tidy_path
from cairn_core.errors import require_at_most
from cairn_core.text.analysis import analyze_query
from cairn_core.text.validation import clean_list
from cairn_search.ranking.bm25 import Query

_MOST_PATHS = 200
_MAX_PATH_CHARS = 1000
_MAX_TOKENS = 48
_MOST_WHOLE_NAMES = 16
_IS_TEST = re.compile(r"(?:^|[/_.-])(?:tests?|e2e|fixtures|testdata)(?:[/_.-]|$)|[_.]spec\.|[a-z]Tests?\.").search
# These take their meaning from their folder.
_BARE_NAMES = frozenset({"__init__", "__main__", "index", "main", "mod", "lib"})


def read_paths(typed: Sequence[str]) -> list[str]:
    require_at_most("paths", len(typed), _MOST_PATHS, "items")
    require_at_most("paths", max(map(len, typed), default=0), _MAX_PATH_CHARS, "characters in one path")
    return list(filter(tidy_path, clean_list("paths", typed)))


def _name(file: PurePosixPath) -> str:
    return file.parent.name if file.stem in _BARE_NAMES else file.stem


def telling(paths: Sequence[str]) -> list[str]:
    """Tests are passed over where there is other code: their names and their history repeat its own, with noise."""
    tidy = list(map(tidy_path, paths))
    return [path for path in tidy if not _IS_TEST(path)] or tidy


def path_query(paths: Sequence[str]) -> Query:
    """The words of the files' names, and each path whole, which finds a page that names it."""
    files = list(map(PurePosixPath, telling(paths)))
    words = analyze_query(" ".join(re.sub(r"[_.-]", " ", _name(file)) for file in files))[:_MAX_TOKENS]
    spelled = analyze_query(" ".join(f"{file} {file.name}" for file in files[:_MOST_WHOLE_NAMES]))
    return [*words, *(token[:1] for token in spelled if token[0].is_identifier)][: 2 * _MAX_TOKENS]


def share_named(title: str, by_paths: Query) -> float:
    """How much of a title the paths spell. BM25 misses this: every passage of a page holds its title's words,
    so the longer the page, the less they seem to tell."""
    named = {term.key for token in by_paths for term in token}
    words = {term.key for token in analyze_query(title) for term in token[1:] or token} if named else set()
    return len(words & named) / max(len(words), 1)
