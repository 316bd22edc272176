"""Backing up and restoring a data folder, and what must follow any restore."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Context, Option

from cairn_core.errors import SetupError
from cairn_server.admin.connection import as_operator, database_url

commands = typer.Typer()

_AFTER_RESTORE = (
    "Every token and sign-in is void. Before you issue new ones, repeat the revocations and purges "
    "made since the backup: see docs/backups.md."
)


def _require_data_folder() -> None:
    if os.environ.get("CAIRN_DATABASE_URL"):
        raise SetupError(
            "This command works on a `cairn up` folder, but CAIRN_DATABASE_URL is set: "
            "unset it, or see docs/backups.md for a server of your own."
        )


@commands.command()
def backup(context: Context, file: Annotated[Path, Argument(help="The file to write. It must not exist.")]) -> None:
    """Write all of a data folder's contents to one file. Cairn may be running."""
    from cairn_server.local import backup_file

    _require_data_folder()
    with database_url(context.obj) as url:
        backup_file.write(url, file)
    typer.echo(f"Wrote {file}. It holds every memory, personal ones too, unencrypted.", err=True)


@commands.command()
def restore(
    context: Context,
    file: Annotated[Path, Argument(help="A file that `backup` wrote.", exists=True, dir_okay=False)],
    replace: Annotated[bool, Option("--replace", help="Set aside the data that the folder already holds.")] = False,
) -> None:
    """Fill a data folder from a backup, and void all credentials. Cairn must be stopped."""
    from cairn_server.local import backup_file

    _require_data_folder()
    if set_aside := backup_file.restore(file, context.obj, may_replace=replace):
        typer.echo(f"The former data is in {shlex.quote(str(set_aside))}, which works as a --data folder.", err=True)
    typer.echo(f"Restored {file}. {_AFTER_RESTORE}", err=True)


@commands.command("after-restore")
def after_restore(context: Context) -> None:
    """Void all credentials in a database that was restored by other means. Run it before the services start."""
    from cairn_db.operator import recovery

    as_operator(context, recovery.after_restore)
    typer.echo(_AFTER_RESTORE, err=True)
