"""Options that several of the server's commands take."""

from pathlib import Path
from typing import Annotated

import typer

DataOption = Annotated[
    Path | None,
    typer.Option("--data", envvar="CAIRN_DATA", help="The data folder.", show_default="one for this user"),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
