"""What git knows about a repository. Where git fails, so does the command: no answer must not pass for "no files"."""

import os
from collections.abc import Sequence
from pathlib import Path

from cairn_client.files import repository_of
from cairn_core.errors import SetupError

_SAY_NO_BY_STATUS_1 = {"check-ignore", "config", "merge-base", "rev-parse"}


class GitFailed(SetupError):
    pass


def ask(folder: Path, *arguments: str, timeout_s: float | None = None) -> str:
    """Empty where git's answer is no, and after `timeout_s`, which is for answers that the caller can do without."""
    import subprocess  # here, since most hooks never ask

    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout_s, check=False)
    except subprocess.TimeoutExpired:
        return ""
    except OSError as failure:
        raise GitFailed(f"{folder} is in a git repository, but git cannot be run: {failure.strerror}.") from None
    if done.returncode and not (done.returncode == 1 and arguments[0] in _SAY_NO_BY_STATUS_1):
        message = done.stderr.decode(errors="replace").strip() or f"It ended with status {done.returncode}."
        raise GitFailed(f"Git failed in {folder}: {message}")
    return os.fsdecode(done.stdout)


def ask_paths(folder: Path, command: str, *arguments: str, timeout_s: float | None = None) -> list[str]:
    return list(filter(None, ask(folder, command, "-z", *arguments, timeout_s=timeout_s).split("\0")))


def commit_of(root: Path, name: str = "HEAD") -> str:
    """Empty where git knows no such commit, as before the first."""
    return ask(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}").strip()


def is_shallow(root: Path) -> bool:
    return ask(root, "rev-parse", "--is-shallow-repository").strip() == "true"


def renames(root: Path) -> list[tuple[str, str]]:
    """Old and new paths, oldest first, the staged ones too."""
    if not (repository_of(root) and commit_of(root)):
        return []
    only = ("--find-renames", "--diff-filter=R", "--name-status")
    fields = ask_paths(root, "log", *only, "--format=", "--reverse", "--topo-order", "--no-show-signature")
    fields += ask_paths(root, "diff", *only, "HEAD", "--")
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
