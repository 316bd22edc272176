"""The commands that bring files in and write them out."""

import gc
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option, Typer

from cairn_cli.commands.options import DryRunOption, JsonOption, ScopeOption
from cairn_core.vocabulary import STATUSES

file_commands = Typer()


class Format(StrEnum):
    markdown = "markdown"
    jsonl = "jsonl"
    agents_md = "agents-md"


@file_commands.command("import")
def import_(
    paths: Annotated[list[Path], Argument(help="Files, or folders to look through.", readable=False)],
    scope: ScopeOption = "",
    request_review: Annotated[bool, Option("--request-review", help="Ask a maintainer to approve all of it.")] = False,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
    sync: Annotated[bool, Option("--sync", help="Also retire the memories of deleted files and sections.")] = False,
    force: Annotated[
        bool, Option("--force", help="Let --sync retire most of a scope, or run from an older commit.")
    ] = False,
    mask_secrets: Annotated[
        bool, Option("--mask-secrets", help="If a file holds a credential, import it with that left out.")
    ] = False,
) -> None:
    """Import decision records, instruction files, agents' memories, documentation, or an export."""
    from cairn_cli.importer import command

    gc.set_threshold(50_000)  # what it reads stays alive, so frequent collections cost a sixth of a sync for nothing
    raise Exit(
        command.run(paths, scope, request_review, dry_run, as_json, sync=sync, force=force, mask_secrets=mask_secrets)
    )


@file_commands.command()
def export(
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="The folder or file to write.",
            show_default="cairn-export/ for markdown, standard output for jsonl, AGENTS.md for agents-md",
        ),
    ] = None,
    format_: Annotated[
        Format, Option("--format", help="agents-md writes only approved text, into a block of AGENTS.md.")
    ] = Format.markdown,
    scope: ScopeOption = "",
    status: Annotated[
        str, Option(help=f"Only memories of this status: {', '.join(STATUSES)}.", show_default="any")
    ] = "",
    history: Annotated[bool, Option("--history", help="Include every revision.")] = False,
    check: Annotated[
        bool, Option("--check", help="With agents-md: write nothing, and fail if the file is out of date.")
    ] = False,
    as_json: JsonOption = False,
    descendants: Annotated[bool, Option("--descendants", help="Include the scopes below it.")] = False,
    max_bytes: Annotated[
        int | None, Option(min=1, help="With agents-md: the most that the whole file may hold.", show_default="32768")
    ] = None,
) -> None:
    """Write a scope's memories to files."""
    from cairn_cli.export import agents_block
    from cairn_cli.export import command as export

    if output == Path("-") and format_ is not Format.jsonl:
        raise BadParameter("only --format jsonl can go to standard output.", param_hint="--output")
    if format_ is Format.agents_md:
        if history or status:
            raise BadParameter("agents-md takes neither --history nor --status.", param_hint="--format")
        raise Exit(
            export.to_agents_md(scope, output, check, as_json, descendants, max_bytes or agents_block.MAX_FILE_BYTES)
        )
    if check or max_bytes:
        raise BadParameter("it needs --format agents-md.", param_hint="--check" if check else "--max-bytes")
    write = export.to_jsonl if format_ is Format.jsonl else export.to_markdown
    write(scope, output, status or "any", history, as_json, descendants)
