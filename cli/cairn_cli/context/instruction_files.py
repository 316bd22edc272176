"""Which instruction files a client loads by itself."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cairn_client.files import BadFile, read_text

_MENTION = re.compile(r"(?<!\S)@((?:\\ |\S)+)")
_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`|<!--.*?-->")
_MAX_DEPTH = 5
_MOST_FILES = 200


class _Habits(NamedTuple):
    in_each_folder: tuple[str, ...]  # from the repository's root down to the current folder
    or_else: tuple[str, ...] = ()  # in a folder that has none of those
    chooses_once: bool = False  # one of the first kind at the start rules out `or_else` in every folder
    rule_files: str = ""  # a pattern for those that it loads always, or with the files that they name
    follows_includes: bool = False
    loads_nested: bool = False  # those of a folder in which the agent opens a file
    most_bytes: int = 1 << 20


_HABITS = {
    "claude-code": _Habits(
        ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
        or_else=("AGENTS.md",),
        chooses_once=True,
        rule_files=r"\.claude/rules/.+\.md",
        follows_includes=True,
        loads_nested=True,
    ),
    "codex": _Habits(("AGENTS.override.md",), or_else=("AGENTS.md",), most_bytes=32 * 1024),
    "cursor": _Habits(("AGENTS.md",), rule_files=r"\.cursor/rules/.+\.mdc|\.cursorrules", loads_nested=True),
    "gemini": _Habits(("GEMINI.md",), follows_includes=True, loads_nested=True),
    "vscode": _Habits(
        ("AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md"),
        rule_files=r"\.github/instructions/.+\.instructions\.md",
    ),
}
_HABITS["copilot"] = _HABITS["vscode"]


def is_rule_file(client: str, path: str) -> bool:
    pattern = _HABITS[client].rule_files
    return bool(pattern and re.fullmatch(f"(?:.*/)?(?:{pattern})", path))


def _folders(root: Path, habits: _Habits, opened: Iterable[str]) -> list[Path]:
    places = [Path.cwd(), *((root / path).parent for path in opened if habits.loads_nested)]
    chains = ([*reversed(place.parents), place] for place in places)
    return list(dict.fromkeys([root, *(folder for chain in chains for folder in chain if folder.is_relative_to(root))]))


def _present(folder: Path, names: Iterable[str]) -> list[Path]:
    return list(filter(os.path.isfile, (folder / name for name in names)))


def _included(file: Path, text: str) -> Iterator[Path]:
    for name in _MENTION.findall(_CODE.sub(" ", text)):
        names = dict.fromkeys([name := name.replace("\\ ", " "), name.rstrip(".,;:!?)")])
        yield from _present(file.parent, names)


def loaded_files(client: str, root: Path, opened: Iterable[str]) -> dict[Path, str]:
    """Each file's real path, and as much of its text as the client reads. `opened` are paths from the root."""
    habits = _HABITS[client]
    if habits.chooses_once and any(_present(folder, habits.in_each_folder) for folder in _folders(root, habits, ())):
        habits = habits._replace(or_else=())
    waiting = [
        (file, 0)
        for folder in _folders(root, habits, opened)
        for file in _present(folder, habits.in_each_folder) or _present(folder, habits.or_else)
    ]
    texts: dict[Path, str] = {}
    left = habits.most_bytes
    while waiting and len(texts) < _MOST_FILES:
        file, depth = waiting.pop(0)
        if (real := Path(os.path.realpath(file))) in texts or not real.is_relative_to(os.path.realpath(root)):
            continue
        try:
            data = read_text(real).encode()[:left]
        except BadFile:
            continue
        texts[real], left = data.decode(errors="ignore"), left - len(data)
        if habits.follows_includes and depth < _MAX_DEPTH:
            waiting += [(included, depth + 1) for included in _included(file, texts[real])]
    return texts
