"""A repository's other working trees, read from git's own files, since a hook has no time to start git."""

# ruff: noqa: PTH118, PTH119, PTH120, PTH123

import os

from cairn_cli.hooks.place import files_in


def _named_in(file_path: str) -> str:
    """The path that such a file holds, which may be relative to it. Empty if it cannot be read."""
    try:
        with open(file_path) as file:
            named = file.readline().strip().removeprefix("gitdir: ")
        return os.path.realpath(os.path.join(os.path.dirname(file_path), named))
    except (OSError, ValueError):
        return ""


def roots_of(root: str) -> list[str]:
    """The roots of all of the repository's working trees. A nested one comes before the one around it."""
    roots, git_folder = [root], os.path.join(root, ".git")
    above = os.path.dirname(_named_in(git_folder))
    if os.path.basename(above) == "worktrees":
        git_folder = os.path.dirname(above)
        roots += [os.path.dirname(git_folder)] * (os.path.basename(git_folder) == ".git")
    for entry in files_in(os.path.join(git_folder, "worktrees")):
        roots.append(os.path.dirname(_named_in(os.path.join(entry.path, "gitdir"))))
    return sorted(filter(None, roots), key=len, reverse=True)
