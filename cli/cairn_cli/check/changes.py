"""What a branch changed, committed or not, since it left a base."""

import re
from pathlib import Path

from cairn_cli import git
from cairn_cli.output import quoted
from cairn_core.errors import InvalidArgument


class Changes:
    def __init__(self, root: Path, base: str) -> None:
        self._root = root
        commit = git.ask(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{commit}}").strip()
        self._fork = commit and git.ask(root, "merge-base", commit, "HEAD").strip()
        if not self._fork:
            fault = f"finds no commit that {quoted(base)} and HEAD share" if commit else f"knows no {quoted(base)} here"
            raise InvalidArgument(f"Git {fault}. Name a branch or commit. In CI, check out with `fetch-depth: 0`.")
        changed = git.ask_paths(root, "diff", "--name-only", "--no-renames", self._fork, "--")
        self.paths = sorted({*changed, *git.ask_paths(root, "ls-files", "--others", "--exclude-standard")})
        self._first_lines: dict[str, int] = {}

    def first_line(self, path: str) -> int:
        if path not in self._first_lines:
            plain = ("--unified=0", "--no-color", "--no-ext-diff")
            patch = git.ask(self._root, "--literal-pathspecs", "diff", *plain, self._fork, "--", path)
            hunk = re.search(r"(?m)^@@ \S+ \+(\d+)", patch)
            self._first_lines[path] = max(int(hunk[1]), 1) if hunk else 1
        return self._first_lines[path]
