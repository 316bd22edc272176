"""`cairn brief`. It runs whenever an agent's session starts, so it imports little."""

import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cairn_cli import git
from cairn_cli.hooks import client_formats, handlers, run
from cairn_cli.hooks.turn import Turn
from cairn_cli.memories import brief_text
from cairn_cli.output import Json, print_json
from cairn_client.configuration import find_scope
from cairn_client.files import project_root, repository_of
from cairn_client.transport import Server

_MAX_PATHS = 20


def _paths_in_hand(given: Sequence[str]) -> list[str]:
    """Those given, or else the current folder and the files with uncommitted changes."""
    root = project_root()
    paths = [os.path.relpath(path, root) for path in given or ["."]]
    if not given and repository_of(root):
        with suppress(git.GitFailed):  # as before the first commit. The paths only order the brief
            paths += git.ask_paths(root, "diff", "--name-only", "HEAD", timeout_s=0.3)[: _MAX_PATHS - 1]
    return [path for path in paths if path != "." and path.isprintable() and ".." not in Path(path).parts]


def _fetch(options: argparse.Namespace) -> Json:
    arguments = {"scope": find_scope(options.scope), "paths": _paths_in_hand(options.paths)}
    return Server.configured().call("memory_brief", max_chars=options.max_chars, **arguments)


def _run_as_hook(options: argparse.Namespace) -> None:
    room = min(options.max_chars or client_formats.HOOK_CHARS, client_formats.HOOK_CHARS)

    def start(turn: Turn) -> None:
        handlers.on_start(turn, _paths_in_hand(options.paths), room)

    run.run(client_formats.client_name(options.hook), "start", start, options.timeout, options.scope)


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("cairn brief", description="Print what an agent should know before it starts.")
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="what you will work on (default: this folder and its changed files)")
    add("--scope", default="", help="a scope's path (default: the one this repository is bound to)")
    add("--max-chars", type=int, default=0, metavar="N", help="the budget")
    add(
        "--hook",
        metavar="CLIENT",
        help=f"print as that client's start-up hook must: {', '.join(client_formats.HOOKS)}",
    )
    add(
        "--timeout",
        type=float,
        default=run.default_timeout_s(),
        metavar="SECONDS",
        help=f"when a hook gives up (default: CAIRN_HOOK_TIMEOUT, or {run.TIMEOUT_S})",
    )
    add("--json", action="store_true", help="print JSON")
    return parser


def main(arguments: Sequence[str]) -> None:
    options = command_line().parse_intermixed_args(arguments)
    if options.hook:
        _run_as_hook(options)
    elif options.json:
        print_json(_fetch(options))
    else:
        print(brief_text.whole(_fetch(options)))
