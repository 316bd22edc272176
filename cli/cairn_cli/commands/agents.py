"""The commands that connect agents, those that their hooks run, and `why`."""

from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

from cairn_cli.commands.options import DryRunOption, JsonOption, ScopeOption

agent_commands = Typer()

_PASSED_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


@agent_commands.command()
def connect(
    clients: Annotated[
        list[str] | None,
        Argument(help="claude-code, codex, cursor, vscode or gemini.", show_default="all that are installed"),
    ] = None,
    url: Annotated[
        str,
        Option(
            metavar="URL",
            help="The server's MCP address.",
            show_default="CAIRN_URL, or the one that this repository names, or the last one used",
        ),
    ] = "",
    scope: ScopeOption = "",
    oauth: Annotated[
        bool, Option("--oauth", help="Let agents sign in with a browser, in place of CAIRN_TOKEN.")
    ] = False,
    hook: Annotated[bool, Option(help="Install the hooks, which apply rules and send the agent what it needs.")] = True,
    remove: Annotated[bool, Option("--remove", help="Take Cairn out of the agents' configuration.")] = False,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
    propose: Annotated[
        bool | None,
        Option(
            help="Ask the agent to propose what it learns from a correction or a fix.",
            show_default="on, unless you turned it off",
        ),
    ] = None,
    sign_in: Annotated[
        bool, Option("--sign-in", help="Use a browser to sign in the `cairn` command and the hooks.")
    ] = False,
) -> None:
    """Add Cairn to your agents' configuration, and set the scope that this repository uses."""
    from cairn_cli.agents import connect

    if remove:
        connect.remove(clients or [], dry_run, as_json)
    else:
        connect.add(clients or [], url, scope, oauth, hook, dry_run, as_json, propose, sign_in)


@agent_commands.command()
def doctor(scope: ScopeOption = "", as_json: JsonOption = False) -> None:
    """Check your connection, rules and agents' configuration, and say how to fix each fault."""
    from cairn_cli.agents import doctor

    raise Exit(doctor.run(scope, as_json))


@agent_commands.command(add_help_option=False, context_settings=_PASSED_ON)
def brief(context: Context) -> None:
    """Print what an agent is told when a conversation starts."""
    from cairn_cli.memories import brief

    brief.main(context.args)


@agent_commands.command(context_settings=_PASSED_ON)
def hook(
    client: Annotated[str, Argument(help="claude-code, codex, cursor, vscode or gemini.")],
    moment: Annotated[str, Argument(help="prompt, before, file, failure, subagent, compact or end.")],
) -> None:
    """Answer a client's event, read as JSON from standard input. `cairn connect` installs these."""
    from cairn_cli.hooks import run

    run.main([client, moment])


@agent_commands.command()
def why(scope: ScopeOption = "", as_json: JsonOption = False) -> None:
    """Show what the hooks sent in this repository's last conversation, why, and what they left out."""
    from cairn_cli.hooks import why

    why.run(scope, as_json)
