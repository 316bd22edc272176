"""The commands that write, change and end memories."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cairn_cli.commands.options import IdArgument, JsonOption, UnusedScopeOption
from cairn_core.content import CLEARABLE
from cairn_core.vocabulary import KINDS

write_commands = Typer()

_PANEL = "Triggers"
_KINDS = f"One of {', '.join(KINDS)}."

File = Annotated[Path | None, Option(help="Take the text from this file.")]
Attach = Annotated[list[Path] | None, Option(help="Attach this file, or every file in this folder.")]
Tags = Annotated[list[str] | None, Option("--tag", help="A short label.")]
Source = Annotated[str, Option(help="A link to the evidence.")]
Anchors = Annotated[
    list[str] | None, Option("--anchor", help="The code that it is about: a path, a glob, path:line or path::quote.")
]
ReviewBy = Annotated[str, Option(metavar="DATE", help="When to check it again.")]
RequestReview = Annotated[bool, Option("--request-review", help="Ask a maintainer to approve it.")]
ExpectedRevision = Annotated[int, Option(min=0, help="Fail unless this is its latest revision.", show_default=False)]
On = Annotated[str | None, Option(help="When it acts: command, edit or error.", rich_help_panel=_PANEL)]
Pattern = Annotated[str | None, Option(help="What to look for, as a regular expression (RE2).", rich_help_panel=_PANEL)]
Action = Annotated[
    str | None,
    Option(
        help="tell (the default) informs the agent, stop refuses the call once, and block always refuses it.",
        rich_help_panel=_PANEL,
    ),
]
Paths = Annotated[list[str] | None, Option("--path", help="A glob of the files to watch.", rich_help_panel=_PANEL)]
Examples = Annotated[
    list[str] | None, Option("--example", help="A line that the pattern must match.", rich_help_panel=_PANEL)
]
Counterexamples = Annotated[
    list[str] | None, Option("--counterexample", help="A line that the pattern must not match.", rich_help_panel=_PANEL)
]
Triggers = Annotated[
    str,
    Option(
        metavar="JSON", help="All its triggers as JSON, or the name of a file that holds them.", rich_help_panel=_PANEL
    ),
]


@write_commands.command()
def add(
    text: Annotated[
        list[str] | None, Argument(help="What to remember, in Markdown.", show_default="standard input")
    ] = None,
    file: File = None,
    attach: Attach = None,
    scope: Annotated[
        str, Option(help="The scope to store it in.", show_default="personal, which only you can read")
    ] = "",
    title: Annotated[str, Option(help="A short title.", show_default="made from the text")] = "",
    kind: Annotated[str, Option(help=_KINDS, show_default="fact, or convention or lesson if it has a trigger")] = "",
    tags: Tags = None,
    source: Source = "",
    anchors: Anchors = None,
    review_by: ReviewBy = "",
    request_review: RequestReview = False,
    on: On = None,
    pattern: Pattern = None,
    action: Action = None,
    paths: Paths = None,
    examples: Examples = None,
    counterexamples: Counterexamples = None,
    triggers: Triggers = "",
    as_json: JsonOption = False,
) -> None:
    """Record a memory. Add --on and --pattern to make it a rule for commands, edits or errors."""
    from cairn_cli.memories import writes
    from cairn_cli.memories.trigger_options import TriggerOptions

    fields = {"title": title, "kind": kind, "tags": tags, "source": source, "anchors": anchors, "review_by": review_by}
    options = TriggerOptions(triggers, on, pattern, action, paths, examples, counterexamples)
    writes.add(
        text or [], file, fields | {"scope": scope, "request_review": request_review}, options, as_json, attach or []
    )


@write_commands.command()
def update(
    memory_id: IdArgument,
    text: Annotated[list[str] | None, Argument(help="The new text, or - for standard input.")] = None,
    file: File = None,
    attach: Attach = None,
    title: Annotated[str, Option(help="The new title.")] = "",
    kind: Annotated[str, Option(help=_KINDS)] = "",
    tags: Tags = None,
    source: Source = "",
    anchors: Anchors = None,
    review_by: ReviewBy = "",
    clear: Annotated[list[str] | None, Option(help=f"Empty a field: {', '.join(CLEARABLE)}.")] = None,
    request_review: RequestReview = False,
    expected_revision: ExpectedRevision = 0,
    on: On = None,
    pattern: Pattern = None,
    action: Action = None,
    paths: Paths = None,
    examples: Examples = None,
    counterexamples: Counterexamples = None,
    triggers: Triggers = "",
    scope: UnusedScopeOption = "",
    as_json: JsonOption = False,
) -> None:
    """Edit a memory. Only the fields that you give change. An edit to approved text waits for a maintainer."""
    from cairn_cli.memories import writes
    from cairn_cli.memories.trigger_options import TriggerOptions

    fields = {"title": title, "kind": kind, "tags": tags, "source": source, "anchors": anchors, "review_by": review_by}
    how = {"clear": clear, "request_review": request_review, "expected_revision": expected_revision}
    options = TriggerOptions(triggers, on, pattern, action, paths, examples, counterexamples)
    writes.update(memory_id, text or [], file, fields | how, options, as_json, attach or [])


@write_commands.command()
def retire(
    memory_id: IdArgument,
    reason: Annotated[str, Option(help="Why it is no longer true.")] = "",
    superseded_by: Annotated[str, Option(metavar="ID", help="The memory that replaces it.")] = "",
    expected_revision: ExpectedRevision = 0,
    scope: UnusedScopeOption = "",
    as_json: JsonOption = False,
) -> None:
    """Mark a memory as no longer true. If it is approved, a maintainer must agree."""
    from cairn_cli.memories import writes

    fields = {"reason": reason, "superseded_by": superseded_by, "expected_revision": expected_revision}
    writes.retire(memory_id, fields, as_json)


@write_commands.command()
def flag(
    memory_id: IdArgument,
    reason: Annotated[str, Option(help="What is wrong, and how you know.")],
    contradicts: Annotated[str, Option(metavar="ID", help="A memory that says otherwise.")] = "",
    duplicates: Annotated[str, Option(metavar="ID", help="A memory that says the same.")] = "",
    revision: Annotated[int, Option(min=0, help="Which revision.", show_default="the one that readers get")] = 0,
    scope: UnusedScopeOption = "",
    as_json: JsonOption = False,
) -> None:
    """Report that a memory is wrong or out of date."""
    from cairn_cli.memories import writes

    fields = {"reason": reason, "contradicts": contradicts, "duplicates": duplicates, "revision": revision}
    writes.flag(memory_id, fields, as_json)
