"""What git knows about the working tree. Outside a repository, or without git, it knows nothing."""

import os
from collections.abc import Sequence
from pathlib import Path


def ask(folder: Path, *arguments: str, timeout_s: float | None = None) -> str:
    import subprocess  # here, since most hooks never ask

    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout_s, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(done.stdout)


def ask_paths(folder: Path, command: str, *arguments: str, timeout_s: float | None = None) -> list[str]:
    return list(filter(None, ask(folder, command, "-z", *arguments, timeout_s=timeout_s).split("\0")))


def renames(root: Path) -> list[tuple[str, str]]:
    """Old and new paths, oldest first, the staged ones too."""
    only = ("--find-renames", "--diff-filter=R", "--name-status")
    fields = ask_paths(root, "log", *only, "--format=", "--reverse", "--topo-order", "--no-show-signature")
    fields += ask_paths(root, "diff", *only, "HEAD")
    return list(zip(fields[1::3], fields[2::3], strict=True))


def renamed(path: str, moves: Sequence[tuple[str, str]]) -> str:
    """Where a file is now. A folder follows the files that left it under their own names."""
    before = path
    for old, new in moves:
        if old == path:
            path = new
    if path == before:
        for old, new in moves:
            if old.startswith(f"{path}/") and new.endswith(rest := old.removeprefix(path)):
                path = new.removesuffix(rest)
    return path
