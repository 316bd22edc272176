"""Passkeys: the organization's rule, and the way back in for someone who has lost theirs."""

from typing import Annotated

import typer
from typer import Argument, Context, Option

from cairn_server.admin.connection import as_operator, portal_url, print_rows
from cairn_server.options import JsonOption

commands = typer.Typer(no_args_is_help=True, help="Passkeys, and whether approvals need one.")

Org = Annotated[str, Argument(help="The organization.")]
Name = Annotated[str, Argument(help="The user's name.")]


def _need(is_required: bool) -> str:
    return "need a passkey" if is_required else "need no passkey, except from those who have one"


@commands.command("list")
def list_passkeys(context: Context, org: Org, as_json: JsonOption = False) -> None:
    """List an organization's passkeys."""
    from cairn_identity.passkeys import actions

    rows, is_required = as_operator(context, lambda db: actions.list_passkeys(db, None, org))
    print_rows([{column: value for column, value in row.items() if column != "id"} for row in rows], as_json)
    typer.echo(f"Decisions in {org} {_need(is_required)}.", err=True)


@commands.command()
def require(
    context: Context, org: Org, off: Annotated[bool, Option("--off", help="Stop requiring one.")] = False
) -> None:
    """Require a passkey of everyone, for every change to approved text."""
    from cairn_core.passkeys import passkey_origin
    from cairn_identity.passkeys import actions

    where = "" if off else f", at {passkey_origin(portal_url(context))}. `passkey list` shows which ones count"
    as_operator(context, lambda db: actions.set_rule(db, None, not off, org))
    typer.echo(f"Decisions in {org} now {_need(not off)}{where}.", err=True)


@commands.command()
def confirm(
    context: Context,
    org: Org,
    name: Name,
    code: Annotated[str, Argument(help="The passkey's code. Ask its holder for it.")],
) -> None:
    """Confirm a user's first passkey, so that they can approve with it. They find its code under Connections."""
    from cairn_identity.passkeys import actions

    as_operator(context, lambda db: actions.confirm_passkey(db, None, code, org, name))
    typer.echo(f"Confirmed {name}'s passkey.", err=True)


@commands.command()
def reset(context: Context, org: Org, name: Name) -> None:
    """Remove a user's passkeys, sign their browsers out, and print a new sign-in link."""
    from cairn_identity.actions import credentials
    from cairn_identity.passkeys import actions

    removed = as_operator(context, lambda db: actions.reset_passkeys(db, org, name))
    typer.echo(
        f"Passkeys removed: {removed}. If passkeys are required, {name}'s next one needs `passkey confirm`.", err=True
    )
    secret = as_operator(context, lambda db: credentials.create_sign_in_link(db, org, name))
    print(f"{portal_url(context)}/sign-in/{secret}")
