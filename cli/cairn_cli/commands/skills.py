"""The commands for skills."""

from typer import Context, Typer

skill_commands = Typer(no_args_is_help=True, help="Install the team's skills for your agents.")


@skill_commands.command(
    add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True}
)
def sync(context: Context) -> None:
    """Install the approved skills in this repository, and remove those that have ended."""
    from cairn_cli.skills import command

    command.main(context.args)
