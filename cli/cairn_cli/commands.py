"""All commands. Modules import a service only to run it, so that client commands start fast."""

from typing import Annotated

import typer

from cairn_cli import serve, up
from cairn_cli.admin.commands import admin
from cairn_cli.client.commands import client
from cairn_cli.client.memory_commands import memory_commands

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(up.up)
app.command()(serve.serve)
app.add_typer(client)
app.add_typer(memory_commands)
app.add_typer(admin, name="admin")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("cairn"))
        raise typer.Exit


@app.callback()
def _cairn(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """A permission-aware memory for developers and their AI agents, served over MCP."""
