"""`cairn admin retention`."""

import json
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Context, Option

from cairn_core.times import parse_duration
from cairn_server.admin.connection import as_operator
from cairn_server.options import JsonOption

if TYPE_CHECKING:
    from cairn_db.database import Database, Row

commands = typer.Typer()


@commands.command()
def retention(
    context: Context,
    audit: Annotated[str | None, Option(help="How long the audit log is kept, such as 400d or forever.")] = None,
    credentials: Annotated[str | None, Option(help="How long tokens and sign-ins are kept after they end.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show or set how long the audit log and ended credentials are kept. Older ones are deleted at once."""
    from cairn_db.operator import retention

    periods = {
        name: None if typed.strip().lower() == "forever" else parse_duration(name, typed)
        for name, typed in {"audit": audit, "credentials": credentials}.items()
        if typed is not None
    }

    async def work(db: "Database") -> "Row":
        if periods:
            await retention.change(db, periods)
            typer.echo(f"Removed {await retention.apply(db):,} rows that were too old to keep.", err=True)
        return await retention.current(db)

    kept = {
        name: "forever" if period is None else f"{period / timedelta(days=1):g}d"
        for name, period in as_operator(context, work).items()
    }
    print(json.dumps(kept) if as_json else "\n".join(f"{name}: {period}" for name, period in kept.items()))
