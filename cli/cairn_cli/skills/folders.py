"""One skill's folder on disk: whether it has changed, and replacing it in one step."""

import os
import stat
import sys
from collections.abc import Collection, Iterator
from hashlib import file_digest, sha256
from pathlib import Path

from cairn_cli.output import Json

# What using a skill or looking at it leaves in its folder.
_LITTER = frozenset({".DS_Store", "Thumbs.db", "__pycache__", "node_modules", ".venv", ".pytest_cache"})
_AT_CWD = -100
_EXCHANGE = 2  # Linux's RENAME_EXCHANGE, and macOS's RENAME_SWAP


def _entries(folder: str, litter: Collection[str], inside: str = "") -> Iterator[tuple[str, os.stat_result]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name in litter:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _entries(entry.path, litter, f"{inside}{entry.name}/")
        else:
            yield inside + entry.name, entry.stat(follow_symlinks=False)


def _stamp(folder: Path, litter: Collection[str]) -> str:
    facts = [(name, of.st_mode, of.st_size, of.st_ctime_ns) for name, of in _entries(str(folder), litter)]
    return sha256(ascii(facts).encode()).hexdigest()


def _contents(folder: Path, litter: Collection[str]) -> str:
    facts = []
    for name, of in _entries(str(folder), litter):
        held = ""
        if stat.S_ISREG(of.st_mode):
            with (folder / name).open("rb") as file:
                held = file_digest(file, "sha256").hexdigest()
        facts.append((name, bool(of.st_mode & stat.S_IXUSR), held))
    return sha256(ascii(facts).encode()).hexdigest()


def described(folder: Path, paths: Collection[str]) -> Json:
    """Records the state of a folder that was just written with these paths, so that a later edit can be noticed."""
    own = sorted(_LITTER.intersection(name for path in paths for name in path.split("/")))
    litter = _LITTER.difference(own)
    return {"own_litter": own, "stamp": _stamp(folder, litter), "contents": _contents(folder, litter)}


def is_as_described(folder: Path, was: Json, trusts_times: bool = False) -> bool:
    litter = _LITTER.difference(was["own_litter"])
    try:
        return not folder.is_symlink() and (
            (trusts_times and _stamp(folder, litter) == was["stamp"]) or _contents(folder, litter) == was["contents"]
        )
    except OSError:
        return False


def _exchange(one: Path, other: Path) -> bool:
    """Swaps two folders in one step, for which Python has no call. Returns False if the system cannot."""
    import ctypes

    library, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if sys.platform == "darwin":
        return bool(library.renamex_np(first, second, _EXCHANGE) == 0)
    return hasattr(library, "renameat2") and library.renameat2(_AT_CWD, first, _AT_CWD, second, _EXCHANGE) == 0


def put(staged: Path, target: Path) -> None:
    """Moves the staged folder to the target. The old folder ends up at `staged`, or beside it."""
    if not target.exists():
        staged.rename(target)
    elif not _exchange(staged, target):
        target.rename(staged.with_name(f"{staged.name}.old"))  # an interruption here leaves none, until the next sync
        staged.rename(target)
