"""Released versions of Cairn, unpacked from git's history. They run on the libraries of this environment."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cairn_runtime.settings import CacheSettings

# The commit that released each format version. The upgrade test runs against every row.
COMMITS = {1: "3d12c0c4dc0d6cc4d6a2437cb781d6b85e6ebc14", 2: "1c44e7c546050b0c39bcf38a4313658aac3bc175"}

_ROOT = Path(__file__).parents[1]


class NoHistory(Exception):
    pass


@dataclass(frozen=True)
class Release:
    version: int
    folder: Path  # its whole tree

    @property
    def python(self) -> tuple[str, ...]:
        """A command for Python in which `cairn_*`, `evals` and `tools` are this release's, whatever the folder."""
        project = tomllib.loads((self.folder / "pyproject.toml").read_text(encoding="utf-8"))
        packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
        path = os.pathsep.join(map(str, [*((self.folder / package).parent for package in packages), self.folder]))
        return "env", f"PYTHONPATH={path}", sys.executable, "-P"

    @property
    def cairn(self) -> tuple[str, ...]:
        return *self.python, "-m", "cairn_cli"


def _archive(commit: str) -> bytes:
    with suppress(FileNotFoundError, subprocess.CalledProcessError):
        return subprocess.run(["git", "archive", commit], cwd=_ROOT, capture_output=True, check=True).stdout
    raise NoHistory(
        f"This needs git, and a clone that holds the commit {commit[:7]}. "
        f"In a shallow one, run `git fetch origin {commit}`."
    )


def released(version: int) -> Release:
    """Unpacks it into the user's cache, once. Raises NoHistory in a shallow clone or a bare copy of the files."""
    folder = CacheSettings().cache_dir.absolute() / "releases" / COMMITS[version]
    if not folder.exists():
        archive = _archive(COMMITS[version])
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as beside, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
            tar.extractall(Path(beside, "tree"))
            try:
                Path(beside, "tree").rename(folder)
            except OSError:
                if not folder.exists():  # otherwise another process was first
                    raise
    return Release(version, folder)
