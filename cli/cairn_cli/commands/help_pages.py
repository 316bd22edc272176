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


def _placeholder(parameter: Any, context: Any) -> str:
    shown = str(parameter.display_type(context)).strip("<>").removeprefix("list[").rstrip("]").removesuffix(" range")
    if "|" in shown:  # its choices
        return shown
    if parameter.param_type_name == "argument" or parameter.is_flag:
        return ""
    return str(parameter.metavar or _PLACEHOLDERS.get(shown.lower(), "TEXT"))


def _in_usage(argument: Any) -> list[str]:
    name = argument.metavar + "..." * (argument.nargs != 1)
    return [name if argument.required else f"[{name}]"]


def _in_words(parameter: Any) -> str:
    """Its help, with the limit and the default as sentences."""
    sentences = [parameter.help or ""]
    if parameter.multiple:
        sentences.append("Can be repeated.")
    if parameter.max is not None:
        sentences.append(f"At most {parameter.max:,}.")
    if isinstance(parameter.show_default, str):
        sentences.append(f"Default: {parameter.show_default}.")
    return " ".join(filter(None, sentences))


def _reword(command: Any, context: Any) -> None:
    """Typer has no settings for these, so each parameter gets methods of its own."""
    for parameter in command.get_params(context):
        if "display_type_rich" in vars(parameter):  # done already
            continue
        parameter.display_type_rich = lambda ctx, parameter=parameter: _placeholder(parameter, ctx)
        parameter._get_number_range_help_str = lambda: None
        parameter.help, parameter.show_default = _in_words(parameter), parameter.show_default is True
        if parameter.param_type_name == "argument":
            parameter.get_usage_pieces = lambda ctx, parameter=parameter: _in_usage(parameter)
            parameter.metavar = (parameter.metavar or parameter.name.upper()).strip("[].")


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
