"""`cairn up`."""

from typing import Annotated

import typer

from cairn_server.options import DataOption


def up(
    data: DataOption = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port for agents. 0 takes a free one.")] = 7700,
    portal_port: Annotated[int, typer.Option(min=0, max=65535, help="The port for the portal.")] = 7701,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    public_url: Annotated[
        str, typer.Option(envvar="CAIRN_PUBLIC_URL", help="The URL at which agents reach Cairn.")
    ] = "",
    portal_url: Annotated[
        str, typer.Option(envvar="CAIRN_PORTAL_URL", help="The URL at which people reach the portal.")
    ] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON once the model is ready.")] = False,
) -> None:
    """Run all of Cairn on this machine, until you stop it."""
    if host in ("0.0.0.0", "::") and not (public_url and portal_url):
        raise typer.BadParameter("it also needs --public-url and --portal-url.", param_hint="--host")

    from cairn_server.process import prepare_process

    prepare_process()

    from cairn_core.data_folder import DataFolder
    from cairn_server.local import instance

    instance.run(DataFolder.at(data), instance.Exposure(host, port, portal_port, public_url, portal_url), as_json)
