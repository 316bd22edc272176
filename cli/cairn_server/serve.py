"""`cairn serve`."""

from enum import StrEnum
from typing import Annotated

import typer


class Service(StrEnum):
    gateway = "gateway"
    portal = "portal"
    memory = "memory"
    search = "search"
    identity = "identity"
    embedder = "embedder"
    mirror = "mirror"
    comparer = "comparer"
    notifier = "notifier"

    @property
    def app_module(self) -> str:
        return "cairn_embedder.comparer.app" if self is Service.comparer else f"cairn_{self}.app"


def serve(name: Annotated[Service, typer.Argument(help="The service to run.")]) -> None:
    """Run one service by itself. CAIRN_* variables configure it."""
    from cairn_server.process import prepare_process, run_until_signalled

    prepare_process()

    from cairn_server.replica import run_replica

    run_until_signalled(run_replica(name.value), f"cairn-{name}")
