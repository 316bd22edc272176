"""Making a table, filling it from a file, and writing it out."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryFile

from rich.console import Console
from rich.progress import Progress

from cairn_cli.output import Json, counted, one_line, print_json, quoted
from cairn_cli.tables.queries import answer, warn_of_left_out
from cairn_client.configuration import find_scope
from cairn_client.files import BadFile
from cairn_client.tables import rows_of, upload
from cairn_client.transport import Server
from cairn_core.errors import CairnError, InvalidArgument, NotFound
from cairn_core.kinds.ready_made_tables import READY_MADE, usual_types
from cairn_core.scopes import PERSONAL, scope_path
from cairn_core.sheets.reading import Sheet
from cairn_core.sheets.source import Choices, Source
from cairn_core.sheets.writing import csv_header, csv_line, exported_types, json_line

_PAGE_ROWS = 200


def typed_fields(given: Sequence[str]) -> dict[str, str]:
    pairs = (text.rsplit("=", 1) if "=" in text else (text, "string") for text in given)
    return {name.strip(): kind.strip() for name, kind in pairs}


def create(name: str, scope: str, description: str, fields: Sequence[str], key: Sequence[str], as_json: bool) -> None:
    spec: Json = {"fields": [{"name": n, "type": kind} for n, kind in typed_fields(fields).items()], "primary_key": key}
    if not fields:
        if not (ready := READY_MADE.get(name.lower())):
            raise InvalidArgument(f"Name its fields with --field. Only {' and '.join(READY_MADE)} are ready-made.")
        spec, description = ready.spec | ({"primary_key": key} if key else {}), description or ready.description
    content = {"kind": "table", "title": name, "body": description or name, "spec": spec}
    made = Server.configured().call("memory_create", scope=find_scope(scope), **content)
    if as_json:
        return print_json(made)
    done = "Made" if made["created"] else "There is already"
    return print(f"{done} the table {quoted(name)} in {made['memory']['scope']}, id {made['memory']['id']}.")


def _outline(server: Server, name: str, scope: str, only_scope: bool) -> Json:
    """Runs a count, only to learn the table's `fields` and which `tables` have its name."""
    found = answer(server, "table_query", {"table": name, "scope": scope, "only_scope": only_scope, "metric": "count"})
    if found.get("fields_omitted"):  # more than a reply lists
        specs = (server.memory(table["id"], 0)["spec"] for table in found["tables"])
        found["fields"] += [field for spec in specs for field in spec["fields"]]
    if found.get("tables_omitted"):
        found["tables"] = []
    return found


def table_in(server: Server, name: str, scope: str) -> Json | None:
    """Returns the memory of the table with this name in exactly this scope, or None."""
    try:
        tables = _outline(server, name, scope, only_scope=True).get("tables")
    except NotFound:
        return None
    if not tables:
        raise InvalidArgument(f"`{name}` is one of Cairn's own tables, which can only be queried. Use another --name.")
    return server.memory(tables[0]["id"], 0)


def _usual_types(server: Server, name: str) -> dict[str, str]:
    with suppress(NotFound):
        return {field["name"]: field["type"] for field in _outline(server, name, "", only_scope=False)["fields"]}
    return usual_types(name)


def _progress() -> Progress:
    return Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty(), redirect_stdout=False
    )


def _sent_rows(sheet: Sheet, bar: Progress) -> Iterator[Json]:
    yield from bar.track(sheet.rows(), sheet.count, description="Sending")
    bar.add_task("Saving", total=None)


def _print_import(summary: Json) -> None:
    for field in summary["fields"]:
        key = ", key" if field["name"] in summary["primary_key"] else ""
        print(one_line(f"field: {field['name']} ({field['type']}{key})"))
    for note in summary["notes"]:
        print(one_line(f"note: {note}"))
    place = f"{'the new table' if summary['created'] else 'the table'} {quoted(summary['table'])} in {summary['scope']}"
    if summary["dry_run"]:
        return print(f"Dry run: {counted(summary['rows'], 'row')} would go into {place}.")
    counts = ", ".join(f"{summary[name]:,} {name}" for name in ("inserted", "updated", "unchanged", "deleted"))
    return print(f"Imported {counted(summary['rows'], 'row')} into {place}: {counts}.")


def import_(
    path: Path,
    name: str,
    scope: str,
    description: str,
    choices: Choices,
    *,
    replace: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    is_piped, scope = str(path) == "-", scope_path(find_scope(scope)) or PERSONAL
    if is_piped and not name:
        raise InvalidArgument("Name the table with --name.")
    server, name = Server.configured(), name.strip() or path.stem
    table = table_in(server, name, scope)
    with TemporaryFile() as spool, _progress() as bar:
        try:
            with nullcontext(sys.stdin.buffer) if is_piped else path.open("rb") as file:
                source, size = Source(file, path.name, choices), path.stat().st_size if path.is_file() else None
                sheet = Sheet(source, spool, table and table["spec"], {} if table else _usual_types(server, name))
                task = bar.add_task("Reading", total=size)
                sheet.read(lambda: bar.update(task, completed=file.tell() if size else 0))
        except OSError as failure:
            raise BadFile(path, f"{failure.strerror}.") from None
        except InvalidArgument as refusal:
            raise InvalidArgument(f"{refusal.message} Nothing was written.", **refusal.details) from None
        summary = {"table": name, "scope": scope, "rows": sheet.count, "dry_run": dry_run, "created": not table}
        summary |= {"primary_key": [], **sheet.spec, "notes": source.notes}
        if not dry_run:
            about = description or sheet.description(name)
            try:
                rows = _sent_rows(sheet, bar)
                changes = upload(server, name, scope, rows, spec=sheet.spec, description=about, replace=replace)
            except CairnError as refusal:
                raise sheet.located(refusal) from None
            summary |= changes | {"notes": sheet.remarks(changes)}
    (print_json if as_json else _print_import)(summary)


def _queried_rows(server: Server, **asked: object) -> Iterator[Json]:
    offset: int | None = 0
    while offset is not None:
        page = server.call("table_query", limit=_PAGE_ROWS, offset=offset, **asked)
        yield from page["rows"]
        offset = page.get("next_offset")


def export(name: str, scope: str, only_scope: bool, with_stamps: bool, as_json_lines: bool) -> None:
    server, scope = Server.configured(), find_scope(scope)
    found = _outline(server, name, scope, only_scope)
    warn_of_left_out(found)
    if tables := found.get("tables", []):
        rows: Iterator[Json] = (row for table in tables for row in rows_of(server, table["id"]))
    else:  # Cairn's own, or more tables than a reply lists
        rows = _queried_rows(server, table=name, scope=scope, only_scope=only_scope)
    fields = {field["name"]: field["type"] for field in found["fields"]}
    types = exported_types(fields, len(tables) != 1, with_stamps)
    line_of = json_line if as_json_lines else csv_line
    out = sys.stdout.buffer  # so that no line end is translated
    out.write(b"" if as_json_lines else csv_header(list(types)).encode())
    with nullcontext() if sys.stdout.isatty() else _progress() as bar:
        shown = bar.track(rows, found["total"], description="Exporting") if bar else rows
        out.writelines(line_of(types, row).encode() for row in shown)
    out.flush()
