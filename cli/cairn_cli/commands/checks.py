"""The commands that check code against the team's rules and anchors."""

from enum import StrEnum
from typing import Annotated

from typer import Exit, Option, Typer

from cairn_cli.commands.options import IdArgument, JsonOption, ScopeOption, UnusedScopeOption
from cairn_core.errors import InvalidArgument
from cairn_core.vocabulary import TRUST_LEVELS

check_commands = Typer()
rule_commands = Typer(no_args_is_help=True, help="Try a rule on git's history, and see which rules help.")
check_commands.add_typer(rule_commands, name="rules")


class Format(StrEnum):
    text = "text"
    github = "github"
    gitlab = "gitlab"
    sarif = "sarif"


@check_commands.command()
def check(
    scope: ScopeOption = "",
    flag: Annotated[
        bool, Option("--flag", help="Flag each memory whose code is gone, and unflag it when the code is back.")
    ] = False,
    as_json: JsonOption = False,
    diff: Annotated[
        str | None,
        Option(
            metavar="BASE",
            help="Check the lines added since this branch or commit, and the memories about the changed files.",
        ),
    ] = None,
    staged: Annotated[bool, Option("--staged", help="Like --diff, for what is staged for a commit.")] = False,
    format_: Annotated[Format, Option("--format", help="Print annotations for this code host.")] = Format.text,
    fix: Annotated[bool, Option("--fix", help="Propose an edit for each memory whose code has moved.")] = False,
    min_trust: Annotated[
        str,
        Option(
            help=f"Missing code fails the check only for memories of at least this trust: {', '.join(TRUST_LEVELS)}."
        ),
    ] = "",
) -> None:
    """Check a change against the rules, and find memories whose code is gone. No code leaves this machine."""
    from cairn_cli.check import command

    if as_json and format_ is not Format.text:
        raise InvalidArgument(f"Choose --json or --format {format_}, not both.")
    options = command.Options(diff, staged, "json" if as_json else format_, flag, fix, min_trust or TRUST_LEVELS[0])
    raise Exit(command.run(scope, options))


@rule_commands.command("test")
def try_rule(
    memory_id: IdArgument,
    commits: Annotated[int, Option(min=1, max=1_000_000, help="How many commits to read, not counting merges.")] = 200,
    scope: UnusedScopeOption = "",
    as_json: JsonOption = False,
) -> None:
    """Show where a rule would have fired in this repository's history. It need not be approved yet."""
    from cairn_cli.check import rules

    rules.try_on_history(memory_id, commits, as_json)


@rule_commands.command("list")
def list_rules(scope: ScopeOption = "", as_json: JsonOption = False) -> None:
    """List the rules, with how often each was sent, fired, obeyed (heeded) and overridden."""
    from cairn_cli.check import rules

    rules.list_(scope, as_json)
