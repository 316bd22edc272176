"""Which paths an anchor is about: `src/db`, `src/**/*.py`, `src/db.py:42` or `src/db.py::exact quote`."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

# As editors, compilers and git hosts write a place in a file.
_PLACE = re.compile(r"(?::(\d{1,9})(?:[-:]\d{1,9})?|#L(\d{1,9})(?:C\d+)?(?:-L?\d{1,9}(?:C\d+)?)?)$")
_GLOB_MARK = re.compile(r"[*?\[{]")
_ABSOLUTE = re.compile(r"\s*(?:[A-Za-z]:)?[/\\]")
MAX_ALTERNATIVES = 256  # that a glob's braces may give


def tidy_path(path: str) -> str:
    return "/".join(part for part in path.strip().replace("\\", "/").split("/") if part not in ("", "."))


class Anchor:
    """No dataclass, since importing that module would take a hook longer than all its work."""

    def __init__(self, written: str) -> None:
        place, _, self.quote = written.partition("::")
        self.literal = tidy_path(place)  # all that stands before the quote, which may itself be a file's name
        line = _PLACE.search(self.literal)
        self.path = self.literal[: line.start()] if line else self.literal  # a file, a folder or a glob
        self.line = int(line[1] or line[2]) if line else 0

    @property
    def is_glob(self) -> bool:
        """Whether it could be one. `app/[id]/page.tsx` could, so it is tried literally first."""
        return bool(_GLOB_MARK.search(self.path))

    def names(self, path: str) -> bool:
        """Whether it is literally this tidy path, or a folder that holds it."""
        return any(f"{path}/".startswith(f"{own}/") for own in (self.literal, self.path))

    def glob_matches(self, path: str) -> bool:
        """A glob with no slash matches a name at any depth, and one that matches a folder covers its files."""
        return self.is_glob and any(_leads(glob, path.split("/")) for glob in _readings(self.path))

    def covers(self, path: str) -> bool:
        return self.names(path) or self.glob_matches(path)

    def bears_on(self, path: str) -> bool:
        """For a path in hand, which may also be a folder above the anchor."""
        return self.covers(path) or self.path.startswith(f"{path}/")


@lru_cache(maxsize=4096)
def _readings(pattern: str) -> list[list[str]]:
    """Each alternative's parts. Empty for a glob past the limit, which then matches only literally."""
    # Brackets far more often name a route's parameter than a set of letters, unless a wildcard stands beside them.
    if not re.search(r"[*?{]", pattern):
        return []
    alternatives = [pattern if "/" in pattern else f"**/{pattern}"]
    if "{" in pattern:
        import bracex  # few anchors need it, and hooks must start fast

        try:
            alternatives = bracex.expand(alternatives[0], limit=MAX_ALTERNATIVES)
        except (bracex.ExpansionLimitException, RecursionError):
            return []
    both = dict.fromkeys(reading for one in alternatives for reading in (one.replace("[", "[[]"), one))
    return [reading.split("/") for reading in both]


def _leads(glob: list[str], path: list[str]) -> bool:
    """Whether the glob matches the path or a folder above it. Part by part, since one expression could backtrack.

    Not by wcmatch, which compiles each glob whole before it looks at a path. That takes 40 times as long: 270 ms for
    200 ordinary anchors in a new process, and over 100 ms for one long anchor with braces.
    """
    reached = {0}
    for part in glob:
        if part == "**":
            reached = set(range(min(reached), len(path) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(path) and fnmatchcase(path[at], part)}
        if not reached:
            return False
    return True


@lru_cache(maxsize=4096)
def parse_anchor(anchor: str) -> Anchor:
    return Anchor(anchor)


def covers(anchors: Iterable[str], path: str) -> bool:
    """Whether any of these anchors or globs is about the path, which starts at the repository's root."""
    tidy = tidy_path(path)
    return any(parse_anchor(anchor).covers(tidy) for anchor in anchors)


def bears_on(anchors: Iterable[str], typed_paths: Sequence[str]) -> bool:
    """As `covers`, for the files and folders that a caller says it has in hand.

    The server cannot tell where in an absolute path the repository starts, so there an anchor may match the end.
    """
    paths = [(tidy_path(typed), _ABSOLUTE.match(typed)) for typed in typed_paths]
    return any(
        anchor.bears_on(path) or (is_absolute and path.endswith(f"/{anchor.path}"))
        for anchor in map(parse_anchor, anchors)
        for path, is_absolute in paths
    )
