"""The commands that find and read memories, for people and scripts."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from cairn_cli.commands.options import IdArgument, JsonOption, MinTrustOption, ScopeOption, UnusedScopeOption
from cairn_core.vocabulary import KINDS, SEARCH_MODES, SORTS, STATUSES

memory_commands = Typer()


@memory_commands.command()
def search(
    query: Annotated[list[str], Argument(help="A question, some words, or an identifier.")],
    scope: ScopeOption = "",
    kind: Annotated[list[str] | None, Option(help=f"Only this kind: {', '.join(KINDS)}.")] = None,
    tag: Annotated[list[str] | None, Option(help="Only memories with this tag.")] = None,
    min_trust: MinTrustOption = "",
    include_inactive: Annotated[
        bool, Option("--include-inactive", help="Also find superseded and retired memories.")
    ] = False,
    limit: Annotated[int, Option(min=1, help="How many hits to print.")] = 10,
    mode: Annotated[str, Option(help=f"How to rank: {', '.join(SEARCH_MODES)}.")] = "",
    as_json: JsonOption = False,
    offset: Annotated[int, Option(min=0, help="Skip this many hits.")] = 0,
) -> None:
    """Find memories by their words and meaning, and print a snippet of each."""
    from cairn_cli.memories import search

    filters = {"kinds": kind, "tags": tag, "min_trust": min_trust, "include_inactive": include_inactive}
    search.run(scope, {"query": " ".join(query), "limit": limit, "offset": offset, "mode": mode, **filters}, as_json)


@memory_commands.command()
def recall(
    task: Annotated[list[str], Argument(help="What you are about to do, or want to know.")],
    path: Annotated[list[str] | None, Option(help="A file or folder that the task is about.")] = None,
    scope: ScopeOption = "",
    min_trust: MinTrustOption = "",
    max_chars: Annotated[int, Option(min=0, help="Print at most this many characters.", show_default="4000")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Print the passages to read before a task."""
    from cairn_cli.memories import recall

    recall.run(scope, path or [], {"task": " ".join(task), "min_trust": min_trust, "max_chars": max_chars}, as_json)


@memory_commands.command()
def get(
    memory_id: IdArgument,
    revision: Annotated[int, Option(min=0, help="Which revision.", show_default="the one that readers get")] = 0,
    section: Annotated[str, Option(help="Print only the part under this heading.")] = "",
    outline: Annotated[bool, Option("--outline", help="List its sections.")] = False,
    file: Annotated[str, Option(metavar="PATH", help="Print this attached file, in place of the text.")] = "",
    output: Annotated[Path | None, Option(metavar="FOLDER", help="Save all its attached files in this folder.")] = None,
    scope: UnusedScopeOption = "",
    as_json: JsonOption = False,
) -> None:
    """Print one memory in full."""
    from cairn_cli.memories import attachments, reads

    if sum(map(bool, (file, output, section or outline))) > 1:
        raise BadParameter("Give only one of --file, --output, and --section or --outline.")
    if file:
        attachments.print_one(memory_id, revision, file, as_json)
    elif output:
        attachments.save_all(memory_id, revision, output, as_json)
    else:
        reads.get(memory_id, {"revision": revision, "section": section, "outline": outline}, as_json)


@memory_commands.command("list")
def list_(
    scope: ScopeOption = "",
    kind: Annotated[list[str] | None, Option(help=f"Only this kind: {', '.join(KINDS)}.")] = None,
    tag: Annotated[list[str] | None, Option(help="Only memories with this tag.")] = None,
    min_trust: MinTrustOption = "",
    status: Annotated[str, Option(help=f"Only this status: {', '.join(STATUSES)} or any.", show_default="active")] = "",
    author: Annotated[str, Option(help="Only memories that this user or agent wrote.")] = "",
    sort: Annotated[str, Option(help=f"The order: {', '.join(SORTS)}.", show_default="updated")] = "",
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """List memories, and count them."""
    from cairn_cli.memories import reads

    filters = {"kinds": kind, "tags": tag, "min_trust": min_trust, "status": status, "author": author, "sort": sort}
    reads.list_(scope, filters, limit, as_json)


@memory_commands.command()
def reviews(
    scope: ScopeOption = "",
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """List the open reviews, oldest first. A maintainer decides each in the portal."""
    from cairn_cli.memories import reads

    reads.reviews(scope, limit, as_json)
