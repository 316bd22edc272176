"""A task's paths: as a second query, and as what anchors are about."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from cairn_common.analysis import analyze_query
from cairn_common.anchors import parse_anchor, tidy_path
from cairn_common.errors import require_at_most
from cairn_common.texts import clean_list
from cairn_search.rules.words import Query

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
    return clean_list("paths", map(tidy_path, typed))


def bears_on(anchors: Sequence[str], paths: Sequence[str]) -> bool:
    return any(anchor.bears_on(path) for anchor in map(parse_anchor, anchors) for path in paths)


def _name(file: PurePosixPath) -> str:
    return file.parent.name if file.stem in _BARE_NAMES else file.stem


def path_query(paths: Sequence[str]) -> Query:
    """The words of the files' names, and each path whole, which finds a page that names it.

    Tests are passed over where there is other code: their names repeat it, among words about testing.
    """
    files = [PurePosixPath(path) for path in [path for path in paths if not _IS_TEST(path)] or paths]
    words = analyze_query(" ".join(re.sub(r"[_.-]", " ", _name(file)) for file in files))[:_MAX_TOKENS]
    spelled = analyze_query(" ".join(f"{file} {file.name}" for file in files[:_MOST_WHOLE_NAMES]))
    return [*words, *(token[:1] for token in spelled if token[0].is_identifier)][: 2 * _MAX_TOKENS]
