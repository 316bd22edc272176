"""Makes git ignore the synced skills."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from cairn_cli import git
from cairn_cli.hooks.place import digest
from cairn_client.files import repository_of


def git_folder(root: Path) -> Path:
    """Finds this worktree's git folder without starting git, which would slow every conversation's start."""
    if (dot_git := root / ".git").is_dir():
        return dot_git
    return root / os.fsdecode(dot_git.read_bytes()).removeprefix("gitdir:").strip()


def _children(folder: Path, *options: str) -> set[str]:
    if not (root := repository_of(folder)):
        return set()
    inside = folder.relative_to(root)
    paths = git.ask_paths(root, "ls-files", *options, "--", f":(literal,icase){inside}")
    return {parts[0].lower() for path in paths if (parts := Path(path).parts[len(inside.parts) :])}


def tracked_in(folder: Path) -> set[str]:
    return _children(folder)


def _set_block(path: Path, owner: str, patterns: Collection[str]) -> None:
    """Replaces our marked block in an ignore file. The other lines stay as they are, whatever their encoding."""
    start, end = f"# cairn skills sync {owner}\n".encode(), f"# end of {owner}\n".encode()
    before = path.read_bytes() if path.exists() else b""
    block = start + b"".join(os.fsencode(f"{pattern}\n") for pattern in sorted(patterns)) + end if patterns else b""
    if block and block in before:
        return
    others = re.sub(rb"(?s)%b.*?%b\r?\n?" % (re.escape(start.strip()), re.escape(end.strip())), b"", before)
    after = others + b"\n" * bool(block and others and not others.endswith(b"\n")) + block
    if after != before:
        path.parent.mkdir(exist_ok=True)
        (partial := path.with_name(f"{path.name}.{os.getpid()}.part")).write_bytes(after)
        partial.replace(path)
        if not after and path.name == ".gitignore":
            path.unlink()


def exclude(folder: Path, names: Collection[str]) -> None:
    """Lists the skills in `info/exclude`. All worktrees share that file, so each has a block of its own."""
    if not (root := repository_of(folder)):
        return
    own, inside = git_folder(root), folder.relative_to(root).as_posix()
    shared = own / (own / "commondir").read_text().strip() if (own / "commondir").exists() else own
    escaped = re.sub(r"[*?\[\\]", r"\\\g<0>", inside)
    owner = digest([own.name if shared != own else "", inside])
    _set_block(shared / "info" / "exclude", owner, [f"/{escaped}/{name}/" for name in names])


def overrule_gitignore(folder: Path, names: Collection[str]) -> bool:
    """Writes a .gitignore beside the skills if git still sees them, and returns False if that is not possible.

    A line such as `!.claude/skills/**` overrides `info/exclude`, and only a nearer .gitignore overrides that line.
    """
    nearest = folder / ".gitignore"
    is_seen = bool(_children(folder, "--others", "--exclude-standard") & set(names))
    is_ours = nearest.is_file() and nearest.read_bytes().startswith(b"# cairn skills sync")
    if nearest.is_symlink() or not (is_ours or (is_seen and not nearest.exists())):
        return not is_seen
    _set_block(nearest, "these skills", [f"/{name}" for name in (*names, nearest.name)] if names else [])
    return True
