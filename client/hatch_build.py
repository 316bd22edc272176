"""Gives cairn-client the repository's modules that its commands and API import, and no others."""  # noqa: INP001

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_LIBRARY = "cairn_client_lib"
_ENTRIES = ("cairn_client", "cairn_cli.__main__")
_SERVERS = ("cairn_server",)  # commands.py imports them where they exist


def _imports(path: Path) -> Iterator[str]:
    """With names that may be no modules."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _files(repository: Path) -> dict[Path, str]:
    """Each with its place in the library."""
    roots = {package.name: package.parent for package in repository.glob("*/cairn_*")}
    roots |= {package.name: package.parent for package in repository.glob("libs/*/cairn_*")}
    files: dict[Path, str] = {}
    waiting, known = list(_ENTRIES), set()
    while waiting:
        name = waiting.pop()
        if name in known or name.startswith(_SERVERS) or not (root := roots.get(name.partition(".")[0])):
            continue
        known.add(name)
        stem = root.joinpath(*name.split("."))
        found = [path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()]
        waiting += [name.rpartition(".")[0], *(imported for path in found for imported in _imports(path))]
        for path in found:
            data = [beside for beside in path.parent.iterdir() if beside.suffix in (".typed", ".yml")]
            files |= {each: each.relative_to(root).as_posix() for each in (path, *data)}
    return files


class ClientFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        if (here / _LIBRARY).is_dir():  # an unpacked sdist
            build_data["force_include"][str(here / _LIBRARY)] = _LIBRARY
        else:
            files = _files(here.parent).items()
            build_data["force_include"] |= {str(path): f"{_LIBRARY}/{place}" for path, place in files}
