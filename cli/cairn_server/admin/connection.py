"""How an operator's command reaches the database, and prints what it found."""

import json
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from cairn_core.data_folder import DataFolder
from cairn_core.errors import InvalidDestination, SetupError

if TYPE_CHECKING:
    from cairn_db.database import Database

Result = TypeVar("Result")


@contextmanager
def database_url(folder: DataFolder, *, may_create: bool = False) -> Iterator[str]:
    if url := os.environ.get("CAIRN_DATABASE_URL"):
        yield url
        return
    if not may_create and not folder.postgres.exists():
        raise SetupError(f"There is no Cairn in {folder.path}: run `cairn up` first, or name its folder with --data.")

    from cairn_server.local.postgres import borrowed_postgres

    with borrowed_postgres(folder) as url:
        yield url


def as_operator(context: typer.Context, work: "Callable[[Database], Awaitable[Result]]") -> Result:
    import asyncio

    from cairn_db.database import open_as_owner

    async def run(url: str) -> Result:
        async with open_as_owner(url) as db:
            return await work(db)

    try:
        with database_url(context.obj) as url:
            return asyncio.run(run(url))
    except InvalidDestination as error:  # its message is written for an agent
        raise SetupError(f"There is no scope {error.details['destination']!r}: see `cairn admin scope list`.") from None


def portal_url(context: typer.Context) -> str:
    """Returns the portal's URL from the setting, or else from the local instance."""
    from cairn_runtime.settings import PublicUrls
    from cairn_server.process import load_settings

    urls = load_settings(PublicUrls)
    saved = {} if "portal_url" in urls.model_fields_set else context.obj.urls()
    return str(saved.get("portal_url", urls.portal_url))


def _cell(value: object) -> str:
    text = {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value or "-")
    return "".join(character if character.isprintable() else " " for character in text)


def print_rows(rows: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    """Prints one line for each row, whatever the terminal's width, so that ids can be copied and piped."""
    if as_json:
        print(json.dumps(rows, default=str))
    elif not rows:
        typer.echo("There are none.", err=True)
    else:
        lines = [[name.upper() for name in rows[0]], *([_cell(value) for value in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ".join(map(str.ljust, line, widths)).rstrip())
