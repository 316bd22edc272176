"""Migrations, status, dead letters and purging."""

import json
import os
from typing import Annotated

import typer
from typer import Argument, Context, Option

from cairn_server.admin.connection import as_operator, database_url, print_rows
from cairn_server.admin.scrubbing import finish_erasing, scrub_files
from cairn_server.local.disk import Disk
from cairn_server.options import JsonOption

commands = typer.Typer()
dead_letters = typer.Typer(no_args_is_help=True, help="Events that a worker gave up on.")
commands.add_typer(dead_letters, name="dead-letters")


@commands.command()
def migrate(context: Context) -> None:
    """Bring the database to this release's schema."""
    import asyncio

    from cairn_db.upgrade import migrate

    with database_url(context.obj, may_create=True) as url:
        applied = asyncio.run(migrate.migrate(url, lambda news: typer.echo(news, err=True)))
    typer.echo(f"Applied {', '.join(applied)}." if applied else "The database is up to date.", err=True)


@commands.command()
def status(context: Context, as_json: JsonOption = False) -> None:
    """Show what is stored, and what is waiting."""
    from cairn_db.operator import status as operator

    figures = as_operator(context, operator.status)
    if not os.environ.get("CAIRN_DATABASE_URL") and Disk(context.obj).is_full():
        figures["disk"] = "full"
    if as_json:
        print(json.dumps(figures))
        return
    off = ", ".join(f"{name} ({reason.replace('_', ' ')})" for name, reason in figures["workers_off"].items())
    erased = ", ".join(
        f"{scope} ({left:,} memories left)" if left else f"{scope} (still in PostgreSQL's files)"
        for scope, left in figures["being_erased"].items()
    )
    largest = ", ".join(f"{org} ({size:,} bytes)" for org, size in figures["largest_orgs"].items())
    worded = {"workers_off": off or "none", "being_erased": erased or "none", "largest_orgs": largest or "none"}
    if figures["disk"] == "full":
        worded["disk"] = "full, so writes are refused until there is room"
    print("\n".join(f"{name}: {value}" for name, value in (figures | worded).items()))


@dead_letters.command("list")
def list_dead_letters(context: Context, as_json: JsonOption = False) -> None:
    """List the events that a worker gave up on, each with its cause."""
    from cairn_db.operator import status as operator

    print_rows(as_operator(context, operator.list_dead_letters), as_json)


@dead_letters.command("replay")
def replay_dead_letters(context: Context) -> None:
    """Have the workers try all of these events again."""
    from cairn_db.operator import status as operator

    typer.echo(f"Queued {as_operator(context, operator.replay_dead_letters)} again.", err=True)


@commands.command()
def purge(
    context: Context,
    memory_id: Annotated[str, Argument(metavar="ID", help="The memory's id, or its first 8 digits.")],
    key: Annotated[
        list[str] | None,
        Option(
            "--key",
            metavar="VALUE",
            help="Erase only the table's row with this key. Repeat it for each field of the key.",
        ),
    ] = None,
    no_scrub: Annotated[
        bool, Option("--no-scrub", help="Return at once, and let a running Cairn clear the files.")
    ] = False,
) -> None:
    """Erase a memory and all its revisions, from PostgreSQL's files too. The audit log keeps the fact."""
    from cairn_db.operator import purge as operator

    if key:
        table_id = as_operator(context, lambda db: operator.purge_row(db, memory_id, key))
        return _finish_purge(context, f"that row of {table_id}", no_scrub)
    purged = as_operator(context, lambda db: operator.purge(db, memory_id))
    for copy in purged.copies:
        print(f"{copy['id']} in {copy['scope']} is linked to it by promotion, and may hold the same text.")
    for remote in purged.remotes:
        if remote["is_removed"]:
            print(f"{remote['remote']} is no longer mirrored to: its files and its history still hold the text.")
        else:
            print(f"The mirror will delete its file from {remote['remote']}, whose history still holds the text.")
    if not all(remote["is_removed"] for remote in purged.remotes):
        print("Cairn keeps that file's name, made from the title, until then, and clears it afterwards.")
    return _finish_purge(context, str(purged.id), no_scrub)


def _finish_purge(context: Context, what: str, no_scrub: bool) -> None:
    if no_scrub:
        print(f"Nobody can read {what}. PostgreSQL's files hold its text until a running Cairn has cleared them.")
    else:
        scrub_files(context, f"Purged {what}.")


@commands.command()
def scrub(context: Context) -> None:
    """Clear deleted text out of PostgreSQL's files now, as a running Cairn does by itself."""
    finish_erasing(context)
    if not scrub_files(context):
        raise typer.Exit(1)
