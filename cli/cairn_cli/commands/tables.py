"""The commands for tables."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cairn_cli.commands.options import DryRunOption, JsonOption, ScopeOption

table_commands = Typer(no_args_is_help=True, help="Import, query and export tables, and pin a query to a dashboard.")


class Format(StrEnum):
    csv = "csv"
    jsonl = "jsonl"


Name = Annotated[str, Argument(help="The table's name.")]
Key = Annotated[list[str] | None, Option(metavar="FIELD", help="A field that identifies a row.")]
Description = Annotated[str, Option(help="What a new table holds. Agents find it by these words.")]
OnlyScope = Annotated[bool, Option("--only-scope", help="Leave out the scopes above it, and personal.")]
Where = Annotated[
    list[str] | None,
    Option(
        metavar="CONDITION",
        help="Such as tier=gold, tier!=gold, 'cost>=100', 'name contains pay', 'tier in a,b' or 'due is_null'.",
    ),
]
Sort = Annotated[list[str] | None, Option(metavar="FIELD", help="Sort by this field. Add :desc for the largest first.")]
Select = Annotated[
    list[str] | None, Option(metavar="FIELD", help="The fields to show, such as name,cost.", show_default="all")
]
Search = Annotated[str, Option(metavar="WORDS", help="Only rows with any of these words, the best match first.")]
Metric = Annotated[str, Option(help="What to compute: count, sum, min, max, mean, median, mode, var or std.")]
Of = Annotated[str, Option(metavar="FIELD", help="The field to compute the metric of.")]
GroupBy = Annotated[list[str] | None, Option(metavar="FIELD", help="Compute the metric for each value of this field.")]
Limit = Annotated[int, Option(min=0, max=200, help="How many rows or groups to show.", show_default=False)]


@table_commands.command("import")
def import_(
    file: Annotated[Path, Argument(help="CSV, TSV, XLSX or JSON Lines. - reads standard input.", readable=False)],
    name: Annotated[str, Option(help="The table's name. A new table is created.", show_default="the file's name")] = "",
    key: Key = None,
    scope: ScopeOption = "",
    description: Description = "",
    replace: Annotated[bool, Option("--replace", help="Also delete the rows that the file does not hold.")] = False,
    types: Annotated[list[str] | None, Option("--type", metavar="FIELD=TYPE", help="Choose a field's type.")] = None,
    dates: Annotated[str, Option(help="How to read 01/02/2026: day-first or month-first.")] = "",
    decimal: Annotated[str, Option(help="The decimal mark in a number such as 1.234: point or comma.")] = "",
    sheet: Annotated[str, Option(help="The sheet of an XLSX file.", show_default="the first with a table")] = "",
    header_row: Annotated[int, Option(min=0, help="The row that names the columns.", show_default="detected")] = 0,
    encoding: Annotated[str, Option(help="The file's encoding, such as cp1252 or utf-16.", show_default="UTF-8")] = "",
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
) -> None:
    """Add a file's rows to a table. Rows with the same key are updated. A failed import changes nothing."""
    from cairn_cli.tables import files
    from cairn_core.sheets.source import Choices

    choices = Choices(key or [], files.typed_fields(types or []), dates, decimal, sheet, header_row, encoding)
    files.import_(file, name, scope, description, choices, replace=replace, dry_run=dry_run, as_json=as_json)


@table_commands.command()
def export(
    name: Name,
    format_: Annotated[Format, Option("--format", help="CSV, or JSON Lines.")] = Format.csv,
    scope: ScopeOption = "",
    only_scope: OnlyScope = False,
    stamps: Annotated[bool, Option("--stamps", help="Add each row's scope, author and last change.")] = False,
    as_json: Annotated[bool, Option("--json", help="The same as --format jsonl.")] = False,
) -> None:
    """Print all of a table's rows. In CSV, text that a spreadsheet would run as a formula gets a leading '."""
    from cairn_cli.tables import files

    files.export(name, scope, only_scope, stamps, as_json or format_ is Format.jsonl)


@table_commands.command()
def create(
    name: Annotated[
        str, Argument(help="The table's name. `contacts` and `owners` are ready-made, and need no --field.")
    ],
    fields: Annotated[
        list[str] | None,
        Option(
            "--field",
            metavar="NAME[=TYPE]",
            help="A field. Its type is string, unless you add integer, number, boolean, date or datetime.",
        ),
    ] = None,
    key: Key = None,
    scope: ScopeOption = "",
    description: Description = "",
    as_json: JsonOption = False,
) -> None:
    """Make an empty table."""
    from cairn_cli.tables import files

    files.create(name, scope, description, fields or [], key or [], as_json)


@table_commands.command()
def query(
    name: Name,
    where: Where = None,
    search: Search = "",
    sort: Sort = None,
    select: Select = None,
    metric: Metric = "",
    of: Of = "",
    group_by: GroupBy = None,
    limit: Limit = 0,
    offset: Annotated[int, Option(min=0, help="Skip this many rows or groups.")] = 0,
    scope: ScopeOption = "",
    only_scope: OnlyScope = False,
    as_json: JsonOption = False,
) -> None:
    """Print rows, or a metric such as a sum. Tables of one name in several scopes are read as one."""
    from cairn_cli.tables import queries

    asked = queries.arguments(name, where, search, sort, select, metric, of, group_by, limit, only_scope)
    queries.query(asked | {"offset": offset}, scope, as_json)


@table_commands.command()
def pin(
    name: Name,
    scope: Annotated[str, Option(help="The scope whose dashboard gets the tile.", show_default="personal")] = "",
    data_scope: Annotated[
        str,
        Option(
            metavar="PATH",
            help="The scope to read the rows from.",
            show_default="the dashboard's, or all of yours for a personal dashboard",
        ),
    ] = "",
    title: Annotated[str, Option(help="The tile's title.", show_default="made from the query")] = "",
    shape: Annotated[str, Option(help="number, table, bar or line.", show_default="what suits the query")] = "",
    wide: Annotated[bool, Option("--wide", help="Take the dashboard's whole width.")] = False,
    where: Where = None,
    search: Search = "",
    sort: Sort = None,
    select: Select = None,
    metric: Metric = "",
    of: Of = "",
    group_by: GroupBy = None,
    limit: Limit = 0,
    only_scope: OnlyScope = False,
    as_json: JsonOption = False,
) -> None:
    """Pin a query to a dashboard as a tile. Each viewer sees in it only what they may read."""
    from cairn_cli.tables import queries

    asked = queries.arguments(name, where, search, sort, select, metric, of, group_by, limit, only_scope)
    queries.pin(
        asked | {"scope": scope, "data_scope": data_scope, "title": title, "shape": shape, "wide": wide}, as_json
    )
