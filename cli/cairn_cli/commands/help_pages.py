"""How `--help` looks: commands are grouped by job, and an option shows what to type, not its Python type."""

from typing import Any

from typer.core import TyperGroup

JOBS = {
    "Set up": ("up", "connect", "doctor"),
    "Make and check rules": ("learn", "rules", "check", "why"),
    "Find memories": ("search", "recall", "get", "list", "brief", "reviews"),
    "Write memories": ("add", "update", "retire", "flag", "import", "export"),
    "Share skills, tasks, tables and secrets": ("skills", "task", "table", "secret", "run"),
    "Run it for a team": ("admin", "serve"),
    "Called by agents": ("hook",),
}
_PLACEHOLDERS = {"int": "N", "float": "N", "path": "PATH", "file": "FILE", "directory": "FOLDER"}
_REPEATABLE = "Can be repeated."


def _placeholder(parameter: Any, context: Any) -> str:
    shown = str(parameter.display_type(context)).strip("<>").removeprefix("list[").rstrip("]").removesuffix(" range")
    if "|" in shown:  # its choices
        return shown
    if parameter.param_type_name == "argument" or parameter.is_flag:
        return ""
    return str(parameter.metavar or _PLACEHOLDERS.get(shown.lower(), "TEXT"))


def _reword(command: Any, context: Any) -> None:
    for parameter in command.get_params(context):
        # Typer has no setting for this column: a metavar does not reach an argument's.
        parameter.display_type_rich = lambda ctx, parameter=parameter: _placeholder(parameter, ctx)
        if parameter.multiple and _REPEATABLE not in (said := parameter.help or ""):
            parameter.help = f"{said} {_REPEATABLE}".strip()


def _reword_all(command: Any, context: Any) -> None:
    _reword(command, context)
    for child in getattr(command, "commands", {}).values():
        _reword_all(child, context)


class CommandsByJob(TyperGroup):
    """The root command. One that `JOBS` does not name is listed under "Commands"."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(dict.fromkeys([*(name for names in JOBS.values() for name in names), *self.commands]))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if command := super().get_command(ctx, cmd_name):
            _reword_all(command, ctx)
        return command

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _reword(self, ctx)
        for job, names in JOBS.items():
            for name in names:
                self.get_command(ctx, name).rich_help_panel = job
        super().format_help(ctx, formatter)
