"""`cairn admin webhook`."""

from typing import Annotated

import typer
from typer import Argument, Context, Option

from cairn_server.admin.connection import as_operator, print_rows
from cairn_server.options import JsonOption

commands = typer.Typer(no_args_is_help=True, help="URLs that are told of reviews, approvals, flags and assigned tasks.")

Named = Annotated[str, Argument(metavar="ID_OR_PATH")]
WhichUrl = Annotated[str, Argument(metavar="[URL]", help="Which address, if the scope has several webhooks.")]


@commands.command()
def add(
    context: Context,
    path: Annotated[str, Argument(metavar="PATH", help="A shared scope.")],
    url: Annotated[str, Argument(metavar="URL")],
    its_format: Annotated[str, Option("--format", help="standard or slack.")] = "standard",
    events: Annotated[str, Option(help="The event types to send, separated by commas. Default: all.")] = "",
    descendants: Annotated[bool, Option("--descendants", help="Include the scopes below it, future ones too.")] = False,
    name: Annotated[str, Option(help="A name to recognize it by, since its URL's path is never shown.")] = "",
) -> None:
    """Post a scope's events from now on to a URL, and print the signing secret."""
    from cairn_db.operator import webhooks
    from cairn_runtime.webhooks import WebhookSettings
    from cairn_server.process import load_settings

    asked = (path, url, its_format, events.split(","), descendants, load_settings(WebhookSettings).webhook_networks)
    print(as_operator(context, lambda db: webhooks.add_webhook(db, *asked, name)))


@commands.command("list")
def list_webhooks(context: Context, as_json: JsonOption = False) -> None:
    """List all webhooks, each with its state, its waiting messages and its last error."""
    from cairn_db.operator import webhooks

    print_rows(as_operator(context, webhooks.list_webhooks), as_json)


@commands.command()
def resume(context: Context, webhook: Named, url: WhichUrl = "") -> None:
    """Restart a stopped webhook, and send the messages that waited."""
    from cairn_db.operator import webhooks

    as_operator(context, lambda db: webhooks.resume_webhook(db, webhook, url))
    typer.echo("Resumed.", err=True)


@commands.command()
def remove(context: Context, webhook: Named, url: WhichUrl = "") -> None:
    """Remove a webhook."""
    from cairn_db.operator import webhooks

    as_operator(context, lambda db: webhooks.remove_webhook(db, webhook, url))
    typer.echo("Removed.", err=True)
