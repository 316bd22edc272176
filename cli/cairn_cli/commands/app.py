"""All commands. Modules import a service only to run it, so that client commands start fast."""

from importlib.util import find_spec
from typing import Annotated

import typer

from cairn_cli.commands.agents import agent_commands
from cairn_cli.commands.checks import check_commands
from cairn_cli.commands.help_pages import CommandsByJob
from cairn_cli.commands.import_export import file_commands
from cairn_cli.commands.learning import learning_commands
from cairn_cli.commands.memories import memory_commands
from cairn_cli.commands.secrets import secret_commands
from cairn_cli.commands.skills import skill_commands
from cairn_cli.commands.tables import table_commands
from cairn_cli.commands.tasks import task_commands
from cairn_cli.commands.writes import write_commands
from cairn_core.errors import SetupError

_HAS_SERVER = find_spec("cairn_server") is not None


def _needs_server() -> None:
    """Part of the server, which is not installed."""
    raise SetupError(
        "This command is part of the server, and only cairn-client is installed. "
        "Run `pip install git+URL` with the URL of Cairn's repository, without `#subdirectory=client`."
    )


app = typer.Typer(cls=CommandsByJob, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
if _HAS_SERVER:
    from cairn_server import serve, up
    from cairn_server.admin.commands import admin

    app.command()(up.up)
    app.command()(serve.serve)
    app.add_typer(admin, name="admin")
else:
    for name in ("up", "serve", "admin"):
        app.command(name, context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(_needs_server)
app.add_typer(agent_commands)
app.add_typer(memory_commands)
app.add_typer(write_commands)
app.add_typer(check_commands)
app.add_typer(file_commands)
app.add_typer(skill_commands, name="skills")
app.add_typer(table_commands, name="table")
app.add_typer(task_commands, name="task")
app.add_typer(learning_commands)
app.add_typer(secret_commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("cairn" if _HAS_SERVER else "cairn-client"))
        raise typer.Exit


@app.callback()
def _cairn(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Give every agent on your team the same reviewed rules and knowledge. Start with `cairn up` or `cairn connect`."""
