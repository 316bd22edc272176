"""Brings the rows of an export's tables in, once the tables are there."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from cairn_cli.importer.record import Reading, Record, Remark
from cairn_cli.importer.sync.item import Item
from cairn_cli.output import Json, quoted
from cairn_client.files import BadFile
from cairn_client.tables import upload
from cairn_client.transport import Server
from cairn_core.errors import CairnError
from cairn_core.kinds.tables import rows_file
from cairn_core.memory_files import document_id


def _lines(path: Path) -> Iterator[Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                try:
                    yield from [json.loads(line)] if line.strip() else []
                except (ValueError, RecursionError):
                    raise BadFile(path, f"Line {number} is not one whole JSON object.") from None
    except UnicodeDecodeError:
        raise BadFile(path, "It is not UTF-8. Save the file as UTF-8.") from None
    except OSError as failure:
        raise BadFile(path, f"{failure.strerror}.") from None


def _rows(record: Record, path: Path) -> Iterator[Json]:
    """Yields the rows with null for each missing field. An export omits empty fields, which a write would keep."""
    empty = dict.fromkeys(field["name"] for field in record.spec["fields"])
    given = _lines(path) if record.rows is None else record.rows
    for number, row in enumerate(given if isinstance(given, list | Iterator) else [None], 1):
        if not isinstance(row, dict):
            raise BadFile(path, f"Row {number} is not a JSON object.")
        yield empty | row


def _file_of(record: Record) -> Path | None:
    if record.rows is not None:
        return record.path
    memory_id = document_id(f"table--{record.exported_id}.md")  # so that it names no other folder
    path = record.path.with_name(rows_file(memory_id or ""))
    return path if path.is_file() and not path.is_symlink() else None


def send(server: Server, scope: str, items: Mapping[Record, Item], reading: Reading, dry_run: bool) -> None:
    """No row is deleted, and none that was changed here after the export's is overwritten."""
    for record, item in items.items():
        if record.kind != "table" or not record.exported_id or item.action == "failed":
            continue
        name, memory = quoted(record.title), item.memory or {}
        if not (path := _file_of(record)):
            said = f"No file of rows is beside it, so {name} gets none."
        elif dry_run:
            said = f"The rows of {name} would be imported too. A dry run does not check them."
        elif memory.get("status") != "active":
            said = f"The rows of {name} are left out, since it is {memory.get('status')} here."
        else:
            try:
                counts = upload(server, memory.get("title", record.title), scope, _rows(record, path), keep_newer=True)
            except (BadFile, CairnError) as failure:
                cause = failure.cause if isinstance(failure, BadFile) else failure.message
                reading.failed.append(Remark(path, f"The rows of {name} were not imported. {cause}"))
                continue
            record.included.append(path)
            reading.skipped = [remark for remark in reading.skipped if remark.path != path]
            if item.action == "unchanged" and counts["inserted"] + counts["updated"]:
                item.action = "updated"
            said = (
                f"Rows of {name}: {counts['inserted']:,} added, {counts['updated']:,} updated, "
                f"{counts['unchanged']:,} the same or newer here."
            )
        reading.notes.append(Remark(record.path, said))
