"""Writes docs/reference.md and tests/pinned/interface.txt from the code. With --check, fails where either is stale."""

import inspect
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, Literal, get_args, get_origin

import typer.main
from pydantic import SecretStr

from cairn_api import v1
from cairn_cli.commands.app import app
from cairn_cli.memories import brief
from cairn_cli.skills import command as skills_sync
from cairn_gateway.arguments import schema_of
from cairn_gateway.tools.registry import TOOLS
from cairn_gateway.tools.tool import Tool
from cairn_runtime.settings import Settings
from cairn_runtime.telemetry import metrics
from cairn_server.serve import Service

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs" / "reference.md"
PINNED = ROOT / "tests" / "pinned" / "interface.txt"

_COMMON_SETTINGS = {
    "CAIRN_URL": "For commands and hooks: the server's MCP URL. `cairn connect` saves it for you.",
    "CAIRN_TOKEN": "For commands, hooks and agents: your token.",
    "CAIRN_SCOPE": "For commands and hooks: the scope to read, in place of the one in `.cairn.toml`.",
    "CAIRN_DATA": "The folder in which `cairn up` keeps its data.",
    "CAIRN_PUBLIC_URL": "Where agents reach the server. Set it when they are on other machines.",
    "CAIRN_PORTAL_URL": "Where people reach the portal. Set it along with `CAIRN_PUBLIC_URL`.",
    "CAIRN_DATABASE_URL": "A PostgreSQL of your own. Without it, `cairn up` runs one.",
    "CAIRN_OIDC_ISSUER": "Your [sign-in provider](sign-in.md#your-provider), which needs a few more settings.",
    "CAIRN_SMTP_URL": "A mail server, for [digests and invitations](notifications.md#mail).",
    "CAIRN_EMBEDDER_MODEL": "`multilingual` if your notes are not in English, or [another model](models.md).",
    "CAIRN_RATE_LIMIT": "How many calls a second each user or agent may make.",
    "CAIRN_METRICS_LISTEN": "The host and port for [Prometheus metrics](observability.md).",
}

_COMMENTED_FIELD = re.compile(r"^((?:    # .*\n)*)    (\w+): .*?(?:  # (?:noqa.*|(.*)))?$", re.MULTILINE)


def _commands(command: Any, name: str = "cairn") -> Iterator[tuple[str, Any]]:
    yield name, command
    for child_name, child in getattr(command, "commands", {}).items():
        yield from _commands(child, f"{name} {child_name}")


def _as_typed(default: object) -> str:
    if isinstance(default, timedelta):
        return f"`{default.days}d`" if default.days else f"`{default.seconds}s`"
    if isinstance(default, bool):
        return f"`{default}`".lower()
    return "" if default in (None, "", [], {}) else f"`{default}`"


def _kinds_of_settings() -> Iterator[type[Settings]]:
    for module in ("cairn_server.replica", *(service.app_module for service in Service)):
        import_module(module)
    kinds = [Settings]
    while kinds:
        kinds += (kind := kinds.pop()).__subclasses__()
        yield kind


def _settings() -> dict[str, set[str]]:
    """Each variable, with its defaults."""
    found: dict[str, set[str]] = {}
    for kind in _kinds_of_settings():
        for name, field in kind.model_fields.items():
            default = field.default.get_secret_value() if isinstance(field.default, SecretStr) else field.default
            if field.is_required():
                shown = "required"
            elif isinstance(default, Path) or field.default_factory:
                shown = "depends on the machine" if isinstance(default, Path) else ""
            else:
                shown = _as_typed(default)
            found.setdefault(f"CAIRN_{name.upper()}", set()).add(shown)
    return dict(sorted(found.items()))


def _meanings() -> dict[str, set[str]]:
    """What is said of each variable: its choices, and the comment above or beside its field."""
    found: defaultdict[str, set[str]] = defaultdict(set)
    for kind in _kinds_of_settings():
        for above, name, beside in _COMMENTED_FIELD.findall(inspect.getsource(kind)):
            if field := kind.model_fields.get(name):
                said = " ".join(above.replace("#", "").split()) or beside
                said = re.sub(r"^[a-z](?=[a-z]*[ ,])", lambda first: first[0].upper(), said)  # but not host:port
                sentences = [f"{said.rstrip('.')}."] if said else []
                for annotation in (field.annotation, *get_args(field.annotation)):
                    if get_origin(annotation) is Literal:
                        sentences.insert(0, f"One of: {', '.join(get_args(annotation))}.")
                found[f"CAIRN_{name.upper()}"].add(" ".join(sentences))
    return found


def _usage(command: Any) -> str:
    words = []
    for parameter in command.params:
        if parameter.param_type_name == "option":
            words.append(f"[{parameter.opts[0]}{'' if parameter.is_flag else ' …'}]")
        else:
            words.append(parameter.name.upper() if parameter.required else f"[{parameter.name.upper()}]")
    return " ".join(words)


def _arguments(tool: Tool) -> Iterator[tuple[str, dict[str, Any], bool, list[str]]]:
    """Each one's name, its schema, whether it is required, and its choices. The required ones come first."""
    schema = schema_of(tool.arguments)
    required = schema.get("required", [])
    for name, part in sorted(schema["properties"].items(), key=lambda item: item[0] not in required):
        yield name, part, name in required, part.get("items", part).get("enum", [])


def _reference() -> Iterator[str]:
    yield "# Reference\n\n`make reference` writes this page from the code. [MCP](mcp.md) describes results and errors."
    yield "\nIt lists the [tools](#tools), [commands](#commands), [all settings](#settings) and [metrics](#metrics)."
    yield "\n## Common settings\nSettings are environment variables. All are optional for `cairn up`."
    yield "\n| Variable | Sets |\n|---|---|"
    yield from (f"| `{name}` | {meaning} |" for name, meaning in _COMMON_SETTINGS.items())
    yield "\n## Tools\nRequired arguments are bold."
    for tool in TOOLS.values():
        yield f"\n### `{tool.name}`\n{tool.description()}\n\n| Argument | Type | Meaning |\n|---|---|---|"
        for name, part, is_required, choices in _arguments(tool):
            shown = f"**`{name}`**" if is_required else f"`{name}`"
            one_of = f" One of: {', '.join(choices)}." if choices else ""
            yield f"| {shown} | {part.get('type', 'any')} | {part.get('description', '')}{one_of} |"
    yield "\n## Commands\n`--help` explains options. Exit status: 0 done, 1 failed or found problems, 2 wrong usage."
    yield "\n| Command | Does |\n|---|---|"
    for name, command in _commands(typer.main.get_command(app)):
        if command.params or not hasattr(command, "commands"):
            summary = " ".join((command.help or "").partition("\n\n")[0].split())
            yield f"| `{f'{name} {_usage(command)}'.strip()}` | {summary} |"
    yield "\n## Settings\n| Variable | Default | Notes |\n|---|---|---|"
    meanings = _meanings()
    for name, defaults in _settings().items():
        yield f"| `{name}` | {', '.join(sorted(defaults - {''}))} | {' '.join(sorted(meanings[name] - {''}))} |"
    yield "\n## Metrics\n| Metric | Kind | Labels | Meaning |\n|---|---|---|---|"
    for metric in metrics.ALL:
        yield f"| `{metric.name}` | {metric.kind} | {', '.join(metric.labels)} | {metric.meaning} |"


def public_names() -> Iterator[str]:
    """One line for each public name, so that a change to one shows in review."""
    for tool in TOOLS.values():
        yield f"tool {tool.name} requires {','.join(schema_of(tool.arguments).get('required', [])) or '-'}"
        yield from (f"tool {tool.name} returns {name}" for name in tool.result["properties"])
        for name, part, _, choices in _arguments(tool):
            yield f"tool {tool.name} takes {name} {part.get('type', 'any')}"
            yield from (f"tool {tool.name} takes {name}={choice}" for choice in choices)
    for name, command in _commands(typer.main.get_command(app)):
        yield f"command {name}"
        options = [p for p in command.params if p.param_type_name == "option"]
        yield from (f"command {name} {flag}" for p in options for flag in (*p.opts, *p.secondary_opts))
    yield from (f"command cairn brief {flag}" for flag in re.findall(r"--[\w-]+", brief.command_line().format_usage()))
    sync_usage = skills_sync.command_line().format_usage()
    yield from (f"command cairn skills sync {flag}" for flag in re.findall(r"--[\w-]+", sync_usage))
    yield from (f"setting {name}" for name in _settings())
    for module in iter_modules(v1.__path__, f"{v1.__name__}."):
        if module.name.endswith("_pb2"):
            file = import_module(module.name).DESCRIPTOR
            for service in file.services_by_name.values():
                yield from (
                    f"rpc {service.name}.{m.name} {m.input_type.name} {m.output_type.name}" for m in service.methods
                )
            for message in file.message_types_by_name.values():
                for f in message.fields:
                    yield f"field {message.name}.{f.name} {f.number} {f.type}{'[]' if f.is_repeated else ''}"


def main() -> None:
    for path, lines in ((REFERENCE, list(_reference())), (PINNED, sorted(set(public_names())))):
        text = "\n".join(lines) + "\n"
        if "--check" not in sys.argv:
            path.write_text(text, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path.relative_to(ROOT)} is stale. Run `make reference`.")


if __name__ == "__main__":
    main()
