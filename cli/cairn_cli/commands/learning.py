"""The command that turns review comments into rules."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from cairn_cli.commands.options import JsonOption, ScopeOption
from cairn_cli.commands.writes import Action, Counterexamples, Examples, Paths, Pattern
from cairn_core.errors import InvalidArgument

learning_commands = Typer()

_PANEL = "One theme"
_THEMES_SHOWN = 10


@learning_commands.command()
def learn(
    files: Annotated[
        list[Path] | None,
        Argument(help="Comments that `gh api` or `glab api` saved, or - for standard input.", readable=False),
    ] = None,
    github: Annotated[
        list[str] | None, Option(metavar="OWNER/REPO", help="Read this GitHub repository. Its URL works too.")
    ] = None,
    gitlab: Annotated[
        list[str] | None, Option(metavar="PROJECT", help="Read this GitLab project, named by path, number or URL.")
    ] = None,
    scope: ScopeOption = "",
    within: Annotated[str, Option(metavar="TIME", help="Only themes with a comment this recent, such as 7d.")] = "",
    limit: Annotated[
        int | None, Option(min=0, help="How many themes to list. 0 lists all.", show_default="10, or all with --json")
    ] = None,
    as_json: JsonOption = False,
    markdown: Annotated[bool, Option("--markdown", help="Print a summary for a CI job.")] = False,
    show: Annotated[str, Option(metavar="THEME", help="Print its comments and code.", rich_help_panel=_PANEL)] = "",
    dismiss: Annotated[
        str,
        Option(metavar="THEME", help="Hide it on this machine until it gets a new comment.", rich_help_panel=_PANEL),
    ] = "",
    propose: Annotated[
        str, Option(metavar="THEME", help="Write a rule, with its comments as the evidence.", rich_help_panel=_PANEL)
    ] = "",
    text: Annotated[str, Option(help="The rule's text. Without this, your editor opens.", rich_help_panel=_PANEL)] = "",
    title: Annotated[str, Option(help="The rule's title.", rich_help_panel=_PANEL)] = "",
    request_review: Annotated[
        bool, Option("--request-review", help="Ask a maintainer to approve it.", rich_help_panel=_PANEL)
    ] = False,
    on: Annotated[str | None, Option(help="edit (the default), command or error.", rich_help_panel="Triggers")] = None,
    pattern: Pattern = None,
    action: Action = None,
    paths: Paths = None,
    examples: Examples = None,
    counterexamples: Counterexamples = None,
) -> None:
    """Find what reviewers keep saying on this repository's pull requests, and turn it into rules."""
    from cairn_cli.learn import command, local_store, proposing, reports, settled
    from cairn_cli.output import print_json
    from cairn_client.configuration import find_scope, require_scope
    from cairn_client.files import project_root
    from cairn_core.times import parse_duration

    trigger = {"on": on, "pattern": pattern, "action": action, "paths": paths}
    trigger |= {"examples": examples, "counterexamples": counterexamples}
    if len(named := list(filter(None, (show, dismiss, propose)))) > 1:
        raise InvalidArgument("Choose one of --show, --dismiss and --propose.")
    if not propose and any((text, title, request_review, *trigger.values())):
        raise InvalidArgument("A rule's options need --propose THEME.")
    if markdown and (as_json or named):
        raise InvalidArgument("--markdown is for the list of themes, in place of --json.")
    since = (datetime.now(UTC) - parse_duration("--within", within)).date().isoformat() if within else ""
    sources, scope = command.Sources(files or [], github or [], gitlab or []), find_scope(scope)
    with local_store.opened() as store:
        if not named:
            found = command.learn(sources, scope, store)
            found = reports.narrowed(found, since, (0 if as_json else _THEMES_SHOWN) if limit is None else limit)
            if as_json:
                return print_json(found)
            return reports.print_markdown(found) if markdown else reports.print_list(found, project_root())
        theme = command.theme_named(named[0], sources, scope, store)
        if dismiss:
            settled.dismiss(theme, store)
            said = f"Theme {theme['id']} is hidden on this machine until it gets a new comment."
            return print_json({"dismissed": theme["id"]}) if as_json else print(said)
    if propose:
        draft = proposing.Draft(title, text, trigger, request_review)
        return proposing.propose(theme, draft, require_scope(scope), as_json)
    return (
        print_json({"notice": command.NOTICE, "theme": theme})
        if as_json
        else reports.print_theme(theme, project_root())
    )
