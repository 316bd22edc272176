"""The operator's commands for scopes, people, grants and credentials."""

import os
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Context, Option

from cairn_server.admin import passkeys
from cairn_server.admin.connection import as_operator, portal_url, print_rows
from cairn_server.admin.scrubbing import finish_erasing, scrub_files
from cairn_server.options import JsonOption

if TYPE_CHECKING:
    from cairn_core.scanning.secret_scan import SecretScanner

commands = typer.Typer()
scope = typer.Typer(no_args_is_help=True, help="Organizations, teams and projects.")
user = typer.Typer(no_args_is_help=True, help="People.")
agent = typer.Typer(no_args_is_help=True, help="Agents that a team owns, such as a CI bot.")
token = typer.Typer(no_args_is_help=True, help="Access tokens.")
for group_name, group in {
    "scope": scope,
    "user": user,
    "agent": agent,
    "token": token,
    "passkey": passkeys.commands,
}.items():
    commands.add_typer(group, name=group_name)

Path = Annotated[str, Argument(help="A scope, such as acme/platform.")]
Org = Annotated[str, Argument(help="The organization.")]
Name = Annotated[str, Argument(help="The user's or agent's name.")]
Yes = Annotated[bool, Option("--yes", help="Do not ask for confirmation.")]


def _done(message: str) -> None:
    typer.echo(message, err=True)


def _scanner() -> "SecretScanner":
    from cairn_core.scanning.secret_scan import SecretScanner
    from cairn_runtime.settings import CacheSettings
    from cairn_server.process import load_settings

    return SecretScanner(load_settings(CacheSettings).cache_dir)


def _show_ending_tokens(context: Context, yes: bool, name: str, **change: Any) -> None:
    """Lists the tokens that a change would end. It asks to confirm only if a team's agent would stop working."""
    from cairn_identity.actions import credentials

    tokens = as_operator(context, lambda db: credentials.list_ending_tokens(db, None, name, **change))
    if tokens:
        _done("These tokens will end:")
    for row in tokens:
        used = f"last used {row['last_used_at'][:10]}" if row["last_used_at"] else "no use recorded"
        _done(f"  {row['id']}  {row['client'] or 'unnamed'!r} of {row['name']}, {used}")
    if not yes and os.isatty(0) and any(row["maker"] not in ("", row["name"]) for row in tokens):
        typer.confirm("Go on?", abort=True, err=True)


@scope.command("create")
def create_scope(
    context: Context,
    path: Path,
    description: Annotated[str, Option(help="What belongs in the scope. Agents read this.")] = "",
) -> None:
    """Create a scope and any missing parents, or change its description."""
    from cairn_identity.actions import scopes
    from cairn_runtime.settings import Limits
    from cairn_server.process import load_settings

    text = description and scopes.checked_description(description, load_settings(Limits), _scanner())
    made, is_new = as_operator(context, lambda db: scopes.create_scope(db, None, path, text))
    _done(f"Created {made}." if is_new else f"Described {made}." if text else f"{made} already exists.")


@scope.command("list")
def list_scopes(context: Context, as_json: JsonOption = False) -> None:
    """List the shared scopes."""
    from cairn_identity.actions import scopes

    print_rows(as_operator(context, lambda db: scopes.list_scopes(db, None)), as_json)


@scope.command("delete")
def delete_scope(
    context: Context,
    path: Path,
    yes: Yes = False,
    no_wait: Annotated[bool, Option("--no-wait", help="Return at once, and let a running Cairn erase it.")] = False,
) -> None:
    """Delete a scope, its descendants and all their memories, for good."""
    from cairn_identity.actions import scopes

    if not yes and os.isatty(0):
        typer.confirm(f"Delete {path} and every memory in and under it?", abort=True)
    as_operator(context, lambda db: scopes.delete_scope(db, None, path))
    _done(f"Deleted {path}.")
    if no_wait:
        print(
            "Nobody can read its memories. A running Cairn erases them, from PostgreSQL's files too, "
            "and `cairn admin status` shows the scope until it has."
        )
    else:
        finish_erasing(context)
        scrub_files(context)


@user.command("create")
def create_user(
    context: Context, org: Org, name: Name, email: Annotated[str, Option(help="Their e-mail address.")] = ""
) -> None:
    """Create a user, with a personal scope and no grants."""
    from cairn_identity.actions import principals

    as_operator(context, lambda db: principals.create_user(db, org, name, email))
    _done(f"Created {name} in {org}.")


@user.command("set-email")
def set_email(
    context: Context, org: Org, name: Name, email: Annotated[str, Argument(help="Their e-mail address.")]
) -> None:
    """Give or correct a user's address. Their digest goes there, and the sign-in provider finds them by it."""
    from cairn_identity.actions import principals

    as_operator(context, lambda db: principals.set_address(db, org, name, email))
    _done(f"Set the address of {name}.")


@user.command("list")
def list_users(context: Context, org: Org, as_json: JsonOption = False) -> None:
    """List an organization's users and agents."""
    from cairn_identity.actions import principals

    print_rows(as_operator(context, lambda db: principals.list_principals(db, None, org)), as_json)


@user.command("disable")
@agent.command("disable")
def disable(context: Context, org: Org, name: Name, yes: Yes = False) -> None:
    """Disable a user or agent for good. Their credentials end, as do the tokens that they made. Their notes stay."""
    from cairn_identity.actions import principals

    _show_ending_tokens(context, yes, name, org=org)
    as_operator(context, lambda db: principals.disable_principal(db, None, name, org))
    _done(f"Disabled {name}.")


@user.command("resume")
def resume(context: Context, org: Org, name: Name) -> None:
    """Give a paused user their access back."""
    from cairn_identity.actions import principals

    was_paused = as_operator(context, lambda db: principals.resume_user(db, org, name))
    _done(f"Resumed {name}." if was_paused else f"{name} was not paused.")


@agent.command("create")
def create_agent(context: Context, team_path: Path, name: Name) -> None:
    """Create an agent that writes to its team by default."""
    from cairn_identity.actions import principals

    as_operator(context, lambda db: principals.create_agent(db, None, team_path, name))
    _done(f"Created the agent {name}, owned by {team_path}.")


@commands.command()
def grant(
    context: Context,
    path: Path,
    name: Name,
    role: Annotated[str, Argument(help="reader, writer or maintainer.")],
    cascade: Annotated[bool, Option("--cascade", help="Also on every scope below it, including future ones.")] = False,
    yes: Yes = False,
) -> None:
    """Give a user or agent a role on a scope. It replaces the role that they have there."""
    from cairn_identity.actions import grants

    _show_ending_tokens(context, yes, name, path=path, role=role, cascades=cascade)
    warning = as_operator(context, lambda db: grants.give_grant(db, None, path, name, role, cascade))
    _done(f"{name} is now a {role} of {path}{' and all under it' if cascade else ''}.")
    if warning:
        _done(f"Warning: {warning}")


@commands.command()
def revoke(context: Context, path: Path, name: Name, yes: Yes = False) -> None:
    """Take away a grant. This takes effect at once."""
    from cairn_core.errors import SetupError
    from cairn_identity.actions import grants

    _show_ending_tokens(context, yes, name, path=path)
    if not as_operator(context, lambda db: grants.revoke_grant(db, None, path, name)):
        raise SetupError(f"{name} has no grant on {path} itself; any access comes from a grant on another scope.")
    _done(f"Revoked {name}'s grant on {path}.")


@token.command("create")
def create_token(
    context: Context,
    org: Org,
    name: Name,
    read_only: Annotated[bool, Option("--read-only", help="Allow only reading.")] = False,
    held_to: Annotated[str, Option("--scope", help="Limit it to this scope and those below.")] = "",
    coordinator: Annotated[
        bool, Option("--coordinator", help="Also allow creating scopes and managing members.")
    ] = False,
    expires: Annotated[str, Option(help="Its lifetime, such as 12h or 1y.")] = "90d",
    client: Annotated[str, Option("--name", help="A label that is shown on what the token writes.")] = "",
) -> None:
    """Print a new token. It is shown only this once."""
    from cairn_identity.actions import credentials, invitations
    from cairn_identity.policy import TokenTerms

    client = client and credentials.checked_client_name(client, _scanner())
    terms = TokenTerms(client, read_only, held_to, coordinator, expires)
    print(as_operator(context, lambda db: credentials.create_token(db, None, name, terms, org)))
    if suspended := as_operator(context, lambda db: invitations.list_suspended(db, None, name, org)):
        _done(
            f"What {name} made through their invitation ({len(suspended)} in all) is suspended until they confirm it "
            "under Connections. `cairn admin login-link` gets them there."
        )


@token.command("list")
def list_tokens(
    context: Context,
    org: Org = "",
    name: Name = "",
    as_json: JsonOption = False,
    include_ended: Annotated[bool, Option("--all", help="Include revoked and expired ones.")] = False,
) -> None:
    """List the live tokens, connected clients and browser sign-ins, with their last use."""
    from cairn_identity.actions import credentials

    rows = as_operator(context, lambda db: credentials.list_credentials(db, None, name, org, include_ended))
    print_rows([{column: value for column, value in row.items() if column != "is_current"} for row in rows], as_json)


@token.command("revoke")
def revoke_token(
    context: Context, id_or_token: Annotated[str, Argument(help="The token's id, or the token itself.")]
) -> None:
    """End a token, a connected client or a browser sign-in. This takes effect at once."""
    from cairn_identity.actions import credentials

    as_operator(context, lambda db: credentials.revoke_credential(db, None, id_or_token))
    _done("Revoked.")


@commands.command("login-link")
def login_link(context: Context, org: Org, name: Name) -> None:
    """Print a portal link that signs this user in once, within an hour."""
    from cairn_identity.actions import credentials

    secret = as_operator(context, lambda db: credentials.create_sign_in_link(db, org, name))
    print(f"{portal_url(context)}/sign-in/{secret}")
