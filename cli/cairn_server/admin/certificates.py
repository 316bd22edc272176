"""The command that the chart's hook runs when `tls.source` is `generated`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

commands = typer.Typer()


@commands.command(hidden=True)
def certificates(
    secrets: Annotated[list[str], Argument(metavar="SERVICE=SECRET...")],
    release: Annotated[str, Option(help="The Helm release, for the Secrets' labels.")],
    account: Annotated[Path, Option(help="The service account's files.")] = Path(
        "/var/run/secrets/kubernetes.io/serviceaccount"
    ),
) -> None:
    """Keep a certificate for each service in its Secret."""
    from cairn_server.certificates import ensure

    names = {service: name for service, _, name in (pair.partition("=") for pair in secrets)}
    is_new = ensure(names, {"app.kubernetes.io/name": "cairn", "app.kubernetes.io/instance": release}, account)
    typer.echo("Made new certificates." if is_new else "The certificates stay as they are.", err=True)
