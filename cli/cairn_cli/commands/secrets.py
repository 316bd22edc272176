"""The commands that record where secrets are kept, and run a command with them."""

import sys
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from cairn_cli.commands.options import IdArgument, JsonOption, ScopeOption, UnusedScopeOption
from cairn_core.errors import InvalidArgument
from cairn_core.kinds.secret_references import FORMS

secret_commands = Typer()
_secret = Typer(no_args_is_help=True, help="Record where secrets are kept. Cairn never holds a value.")
secret_commands.add_typer(_secret, name="secret")

Reference = Annotated[str, Argument(metavar="REFERENCE", help=f"Where it is kept: {FORMS}.")]


@_secret.command()
def add(
    name: Annotated[str, Argument(metavar="NAME", help="The environment variable to set, such as STRIPE_KEY.")],
    reference: Reference,
    purpose: Annotated[list[str] | None, Argument(help="What it is for. Agents find it by these words.")] = None,
    scope: Annotated[
        str, Option(help="The scope to store it in.", show_default="personal, which only you can read")
    ] = "",
    as_json: JsonOption = False,
) -> None:
    """Record where a secret is kept. In a shared scope, this asks a maintainer to approve it."""
    from cairn_cli.secrets import command

    command.add(name, reference, " ".join(purpose or []), scope, as_json)


@_secret.command()
def move(
    memory_id: IdArgument, reference: Reference, scope: UnusedScopeOption = "", as_json: JsonOption = False
) -> None:
    """Change where a secret is kept. If it is approved, the change waits for a maintainer."""
    from cairn_cli.secrets import command

    command.move(memory_id, reference, as_json)


@_secret.command("list")
def list_secrets(scope: ScopeOption = "", as_json: JsonOption = False) -> None:
    """List the secrets that you can read, and where each is kept."""
    from cairn_cli.secrets import command

    command.list_secrets(scope, as_json)


@secret_commands.command()
def run(
    words: Annotated[list[str], Argument(metavar="-- COMMAND", help="The command, with its arguments.")],
    names: Annotated[list[str], Option("--secret", metavar="NAME", help="A secret to set as an environment variable.")],
    scope: ScopeOption = "",
    as_json: Annotated[
        bool, Option("--json", help="First print where each secret is kept, as JSON on standard error.")
    ] = False,
) -> None:
    """Run a command with secrets in its environment, and mask them in its output."""
    from cairn_cli.secrets import command

    # The parser drops the "--", before which any bare words are further names.
    after = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else words
    if not after:
        raise InvalidArgument("Give the command after --, as in: cairn run --secret STRIPE_KEY -- pytest")
    raise Exit(command.run([*names, *words[: len(words) - len(after)]], after, scope, as_json))
