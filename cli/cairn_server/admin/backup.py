"""Backing up and restoring a data folder, and what must follow any restore."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Context, Option

from cairn_core.errors import SetupError
from cairn_server.admin.connection import database_url
from cairn_server.admin.scrubbing import finish_erasing, scrub_files

if TYPE_CHECKING:
    from cairn_db.operator.recovery import Repeated

commands = typer.Typer()

_SHOWN = 50
FormerOption = Annotated[
    str | None,
    Option(
        envvar="CAIRN_FORMER_DATABASE_URL",
        metavar="FOLDER|URL",
        help="The database that this one replaces. Its later revocations, purges and deletions are applied again.",
    ),
]


def _report(repeated: "Repeated") -> None:
    lines = ["Every token and sign-in has been revoked."]
    if repeated.obstacle:
        lines.append(
            f"Cairn could not apply the revocations and purges made since the backup. {repeated.obstacle} "
            "Before you issue new tokens, run `cairn admin after-restore --former FOLDER|URL`, or repeat them by hand."
        )
    elif repeated.done:
        lines.append("These revocations and deletions came after the backup, and were applied again:")
    else:
        lines.append("Nothing was revoked or deleted in the former database after the backup.")
    for words, subjects in repeated.done.items():
        more = f", and {len(subjects) - _SHOWN:,} more in the audit log" if len(subjects) > _SHOWN else ""
        lines.append(f"  {words} ({len(subjects):,}): {', '.join(subjects[:_SHOWN])}{more}")
    typer.echo("\n".join(lines), err=True)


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
    replace: Annotated[
        bool, Option("--replace", help="Replace the folder's data, and keep the old data in a subfolder.")
    ] = False,
    former: FormerOption = None,
) -> None:
    """Restore a backup, with Cairn stopped. Every token and sign-in ends, and later revocations are repeated."""
    from cairn_server.local import backup_file

    _require_data_folder()
    set_aside, repeated = backup_file.restore(file, context.obj, former, may_replace=replace)
    if set_aside:
        typer.echo(f"The former data is in {shlex.quote(str(set_aside))}, which works as a --data folder.", err=True)
    typer.echo(f"Restored {file}.", err=True)
    _report(repeated)


@commands.command("after-restore")
def after_restore(context: Context, former: FormerOption = None) -> None:
    """End all credentials and repeat later revocations. Run it after your own restore, before you start Cairn."""
    import asyncio

    from cairn_server.local import backup_file

    with database_url(context.obj) as url:
        repeated = asyncio.run(backup_file.after_restore(url, former))
    _report(repeated)
    if repeated.done:
        finish_erasing(context)
        scrub_files(context)
    if former and repeated.obstacle:
        raise typer.Exit(1)
