"""Keeps the table `owners` in step with the CODEOWNERS and catalog-info.yaml files under an import's paths."""

import os
from functools import cache
from pathlib import Path

from cairn_cli import git
from cairn_cli.importer.formats.ownership import catalog_entities, code_owners
from cairn_cli.importer.record import Reading, Remark
from cairn_cli.importer.sync.repositories import Repository
from cairn_cli.output import Json, counted
from cairn_cli.tables.files import table_in
from cairn_client.files import BadFile, read_text, repository_of, with_lf
from cairn_client.tables import rows_of, upload
from cairn_client.transport import Server
from cairn_core.errors import InvalidArgument, SecretDetected
from cairn_core.kinds.ready_made_tables import READY_MADE
from cairn_core.kinds.tables import MAX_WRITTEN_ROWS, field_types

_NAMES = ("CODEOWNERS", "catalog-info.yaml", "catalog-info.yml")
_HOMES = (".github", ".gitlab", ".gitea", ".forgejo", ".bitbucket")  # hidden folders that may hold CODEOWNERS
_OWNERS = READY_MADE["owners"]


def _key_of(row: Json) -> tuple[str, ...]:
    return tuple(row[name] for name in _OWNERS.key)


class Owners:
    """Picks its files out of those that the import skipped, or could not read as documents."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._name_of = cache(lambda root: Repository(root).address.partition("://")[2] if repository_of(root) else "")
        self._rows: dict[Path, list[Json]] = {}
        passed = [remark.path for remark in (*reading.skipped, *reading.failed)]
        passed += [path / "CODEOWNERS" for path in passed if path.name in _HOMES and not path.is_symlink()]
        found = {path for path in passed if path.name in _NAMES and self._is_own_file(path)}
        reading.skipped = [remark for remark in reading.skipped if remark.path not in found]
        reading.failed = [remark for remark in reading.failed if remark.path not in found]
        for path in sorted(found):
            try:
                self._rows[path] = self._read(path)
            except BadFile as failure:
                reading.failed.append(Remark(path, failure.cause))

    def _is_own_file(self, path: Path) -> bool:
        if not os.path.isfile(path) or path.is_symlink():  # noqa: PTH113 (Path.is_file raises on a closed folder)
            return False
        is_asked = path not in self._reading.roots and repository_of(path.parent)
        return not (is_asked and git.ask(path.parent, "check-ignore", path.name))

    def _place(self, path: Path) -> tuple[str, Path]:
        """The repository's name and root. Outside git, the folder that was named stands for it."""
        named = next((root for root in self._reading.roots if root.is_dir() and path.is_relative_to(root)), path.parent)
        root = repository_of(path) or named
        return self._name_of(root) or root.name or "/", root

    def _read(self, path: Path) -> list[Json]:
        text, (repository, root) = with_lf(read_text(path)), self._place(path)
        rows = code_owners(text) if path.name == "CODEOWNERS" else catalog_entities(path, text)
        place = {
            "repository": repository,
            "file": os.fsencode(path.relative_to(root).as_posix()).decode(errors="replace"),
        }
        return [{name: (row | place).get(name) or None for name in _OWNERS.types} for row in rows]

    @property
    def files(self) -> int:
        return len(self._rows)

    def _gone(self, stored: list[Json], kept: set[tuple[str, ...]], sync: bool) -> list[Json]:
        """The rows to delete: those that a file no longer has, and with `sync` also those of deleted files."""
        places = {path: self._place(path) for path in (*self._rows, *(self._reading.roots if sync else ()))}
        roots = dict(places.values())

        def is_gone(row: Json) -> bool:
            if row["repository"] not in roots or _key_of(row) in kept:
                return False
            path = roots[row["repository"]] / row["file"]
            is_covered = sync and path.name in _NAMES and any(map(path.is_relative_to, self._reading.roots))
            return path in self._rows or (is_covered and not os.path.lexists(path))

        return [{name: row[name] for name in _OWNERS.key} for row in stored if is_gone(row)]

    def _write(self, server: Server, scope: str, dry_run: bool, sync: bool) -> Json:
        rows = {_key_of(row): row for each in self._rows.values() for row in each}
        table = table_in(server, "owners", scope)
        if table and not (
            field_types(table["spec"]).items() >= _OWNERS.types.items()
            and set(table["spec"].get("primary_key", ())) == set(_OWNERS.key)
        ):
            cause = f"{scope} has a table `owners` with other fields. To have this one made, rename that."
            self._reading.skipped += [Remark(path, cause) for path in self._rows]
            self._rows = {}
            return {}
        gone = self._gone(list(rows_of(server, table["id"])), set(rows), sync) if table else []
        if not dry_run:
            if rows:
                upload(server, "owners", scope, rows.values(), spec=_OWNERS.spec, description=_OWNERS.description)
            for start in range(0, len(gone), MAX_WRITTEN_ROWS):
                server.call("table_write", table="owners", scope=scope, delete=gone[start : start + MAX_WRITTEN_ROWS])
        for path, own in self._rows.items():
            self._reading.notes.append(Remark(path, f"{counted(len(own), 'row')} for the table `owners`."))
        if gone:
            self._reading.notes.append(Remark(self._reading.roots[0], f"{counted(len(gone), 'row')} of `owners` gone."))
        return {"rows": len(rows), "deleted": len(gone)}

    def store(self, server: Server, scope: str, dry_run: bool, sync: bool) -> Json:
        """Writes the rows. If the server refuses a row, only that row's file fails."""
        while self._rows or sync:
            try:
                return self._write(server, scope, dry_run, sync)
            except (InvalidArgument, SecretDetected) as refusal:
                if "row" not in refusal.details:
                    raise
                sent = {_key_of(row): path for path, rows in self._rows.items() for row in rows}
                path = list(sent.values())[refusal.details["row"] - 1]
                self._reading.failed.append(Remark(path, refusal.message.partition(": ")[2]))
                del self._rows[path]
        return {}
