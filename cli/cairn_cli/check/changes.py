"""What a branch changed since it left a base, committed or not, or what is staged for the next commit."""

from pathlib import Path

from cairn_cli import git
from cairn_cli.check.patches import changed_since
from cairn_cli.output import quoted
from cairn_client.files import repository_of
from cairn_core.errors import InvalidArgument


def _fork(root: Path, base: str) -> str:
    start, dots, end = base.replace("...", "..").partition("..")  # no name of a branch has two dots
    if dots and end not in ("", "HEAD") and git.commit_of(root, end) != git.commit_of(root):
        raise InvalidArgument(f"A range must end at what is checked out. Check out {quoted(end)}, or give only a base.")
    commit = git.commit_of(root, start)
    if not (fork := commit and git.ask(root, "merge-base", commit, "HEAD").strip()):
        fault = f"finds no commit that {quoted(base)} and HEAD share" if commit else f"knows no {quoted(base)} here"
        raise InvalidArgument(f"Git {fault}. Name a branch or commit. In CI, check out with `fetch-depth: 0`.")
    return fork


class Changes:
    def __init__(self, root: Path, base: str | None, only_staged: bool) -> None:
        if not repository_of(root):
            raise InvalidArgument("This folder is in no git repository, so it has no changes to check.")
        self.description = "by what is staged" if base is None else f"since {base}"
        start = git.commit_of(root) if base is None else _fork(root, base)
        # Before the first commit, against the empty tree.
        start = start or git.ask(root, "hash-object", "-t", "tree", "--stdin").strip()
        self.files = changed_since(root, start, only_staged)
        if base is None and (merged := git.commit_of(root, "MERGE_HEAD")):
            self._leave_out_merged(root, merged)
        self.paths = sorted({path for file in self.files for path in (file.path, file.renamed_from) if path})
        self._first_lines = {file.path: file.first_line for file in self.files}

    def _leave_out_merged(self, root: Path, merged: str) -> None:
        """A merge adds only the lines that neither side had."""
        theirs = {file.path: file for file in changed_since(root, merged, only_staged=True)}
        self.files = [file for file in self.files if file.path in theirs]
        for file in self.files:
            file.added = {number: line for number, line in file.added.items() if number in theirs[file.path].added}

    def first_line(self, path: str) -> int:
        return self._first_lines.get(path, 1)
