"""`cairn admin mirror`."""

from typing import Annotated

import typer
from typer import Argument, Context, Option

from cairn_server.admin.connection import as_operator, print_rows
from cairn_server.options import JsonOption

commands = typer.Typer(no_args_is_help=True, help="One-way copies of scopes in git.")

ScopeArgument = Annotated[str, Argument(metavar="PATH", help="A shared scope.")]
WhichRemote = Annotated[str, Argument(metavar="[REMOTE]", help="Which remote, if the scope has several mirrors.")]


@commands.command()
def add(
    context: Context,
    path: ScopeArgument,
    remote: Annotated[str, Argument(metavar="REMOTE", help="A bare repository's folder, or an HTTPS or SSH URL.")],
    descendants: Annotated[bool, Option("--descendants", help="Include the scopes below it, future ones too.")] = False,
    ssh_key: Annotated[str, Option(help="The key's file name in CAIRN_MIRROR_SECRETS_DIR.")] = "ssh_key",
) -> None:
    """Commit each change in a scope, past ones first, to the branch `main` of a remote."""
    from cairn_db.operator import mirrors
    from cairn_mirror.addresses import checked_key_name, checked_remote

    remote, ssh_key = checked_remote(remote), checked_key_name(ssh_key)
    as_operator(context, lambda db: mirrors.add_mirror(db, path, remote, descendants, ssh_key))
    typer.echo(f"Mirroring to {remote}. `cairn admin mirror list` shows how far it is.", err=True)


@commands.command("list")
def list_mirrors(context: Context, as_json: JsonOption = False) -> None:
    """List the mirrors, each with its backlog and its last error."""
    from cairn_db.operator import mirrors

    print_rows(as_operator(context, mirrors.list_mirrors), as_json)


@commands.command()
def remove(context: Context, path: ScopeArgument, remote: WhichRemote = "") -> None:
    """Stop mirroring. The remote keeps what it has."""
    from cairn_db.operator import mirrors
    from cairn_mirror.addresses import checked_remote

    remote = remote and checked_remote(remote)
    removed = as_operator(context, lambda db: mirrors.remove_mirror(db, path, remote))
    typer.echo(f"No longer mirroring to {removed}.", err=True)


@commands.command()
def resume(context: Context, path: ScopeArgument, remote: WhichRemote = "") -> None:
    """Restart a stopped mirror, and keep the commits that someone else pushed."""
    from cairn_db.operator import mirrors
    from cairn_mirror.addresses import checked_remote

    remote = remote and checked_remote(remote)
    resumed = as_operator(context, lambda db: mirrors.resume_mirror(db, path, remote))
    typer.echo(f"Mirroring to {resumed} again.", err=True)
