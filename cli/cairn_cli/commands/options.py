"""Options that several commands take."""

from typing import Annotated

import typer

from cairn_core.vocabulary import TRUST_LEVELS

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ScopeOption = Annotated[
    str, typer.Option("--scope", help="A scope, such as acme/web.", show_default="this repository's")
]
MinTrustOption = Annotated[
    str, typer.Option("--min-trust", help=f"The lowest trust to include: {', '.join(TRUST_LEVELS)}.")
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")]
IdArgument = Annotated[str, typer.Argument(metavar="ID", help="A memory's id, or its first 8 characters.")]
UnusedScopeOption = Annotated[str, typer.Option("--scope", help="Ignored, since the id is enough.")]
