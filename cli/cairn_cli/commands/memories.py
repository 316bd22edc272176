"""The commands that write and read single memories, for people and scripts."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cairn_cli.commands.agents import MinTrustOption
from cairn_cli.commands.options import JsonOption, ScopeOption
from cairn_core.vocabulary import KINDS, SORTS, STATUSES

memory_commands = Typer()


@memory_commands.command()
def add(
    text: Annotated[list[str] | None, Argument(help="In Markdown.", show_default="standard input")] = None,
    file: Annotated[Path | None, Option(help="Take the text from this file.")] = None,
    scope: Annotated[
        str, Option(help="Where it belongs.", show_default="personal, so that sharing is deliberate")
    ] = "",
    title: Annotated[str, Option(show_default="made from the text")] = "",
    kind: Annotated[str, Option(help=", ".join(KINDS), show_default="fact")] = "",
    tag: Annotated[list[str] | None, Option(help="A short label.")] = None,
    source: Annotated[str, Option(help="A link to the evidence.")] = "",
    anchor: Annotated[list[str] | None, Option(help="A path, a glob, path:line or path::quote.")] = None,
    request_review: Annotated[bool, Option("--request-review", help="Ask a maintainer to approve it.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Record a memory."""
    from cairn_cli.memories import actions as memories

    labels = {"title": title, "kind": kind, "tags": tag, "source": source, "anchors": anchor}
    memories.add(text or [], file, labels | {"scope": scope, "request_review": request_review}, as_json)


@memory_commands.command()
def get(
    memory_id: Annotated[str, Argument(metavar="ID")],
    revision: Annotated[int, Option(min=0, show_default="the one that is served")] = 0,
    section: Annotated[str, Option(help="Only the part under this heading.")] = "",
    outline: Annotated[bool, Option("--outline", help="List its sections.")] = False,
    scope: Annotated[str, Option(help="Not needed: an id names one memory in any scope.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Print one memory, whole."""
    from cairn_cli.memories import actions as memories

    memories.get(memory_id, {"revision": revision, "section": section, "outline": outline}, as_json)


@memory_commands.command("list")
def list_(
    scope: ScopeOption = "",
    kind: Annotated[list[str] | None, Option(help=f"Only these: {', '.join(KINDS)}.")] = None,
    tag: Annotated[list[str] | None, Option(help="Only memories with all of these.")] = None,
    min_trust: MinTrustOption = "",
    status: Annotated[str, Option(help=f"{', '.join(STATUSES)} or any.", show_default="active")] = "",
    author: Annotated[str, Option(help="Only this user's or agent's.")] = "",
    sort: Annotated[str, Option(help=", ".join(SORTS), show_default="updated")] = "",
    limit: Annotated[int, Option(min=1, help="How many.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """List memories, with an exact total."""
    from cairn_cli.memories import actions as memories

    filters = {"kinds": kind, "tags": tag, "min_trust": min_trust, "status": status, "author": author, "sort": sort}
    memories.list_(scope, filters, limit, as_json)


@memory_commands.command()
def reviews(
    scope: ScopeOption = "", limit: Annotated[int, Option(min=1, help="How many.")] = 20, as_json: JsonOption = False
) -> None:
    """List the open reviews, oldest first. A maintainer decides each in the portal."""
    from cairn_cli.memories import actions as memories

    memories.reviews(scope, limit, as_json)
