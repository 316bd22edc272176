"""`cairn hook CLIENT MOMENT`. It never fails and never hangs: status 2 would block the agent's prompt or tool."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence

from cairn_cli.hooks import client_formats, firing
from cairn_cli.hooks.conversation import Conversation, log_path
from cairn_cli.hooks.event import Event, read_input
from cairn_cli.hooks.place import Place
from cairn_cli.hooks.turn import LOST, Turn, failure_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

TIMEOUT_S = 1.5  # leaves time for the interpreter to start and stop within two seconds

_START_PATIENCE_S = 0.2  # `cairn brief --hook` needs no event, and scripts run it with none


def default_timeout_s() -> float:
    try:
        seconds = float(os.environ.get("CAIRN_HOOK_TIMEOUT", ""))
    except ValueError:
        return TIMEOUT_S
    return seconds if 0 < seconds < 3600 else TIMEOUT_S


def _place_at_call(event: Event) -> Place:
    """If a settings file breaks during a conversation, the last known place is used, so that triggers still act."""
    try:
        return Place.remembered(event.folder, event.project_folder)
    except Exception:
        if event.moment != "before" or not (known := Conversation(log_path(event.session)).latest.get("place")):
            raise
        return Place(*known)


def run(client: str, moment: str, act: Callable[[Turn], None], timeout_s: float, scope: str = "") -> NoReturn:
    try:
        fields = read_input(_START_PATIENCE_S if moment == "start" else timeout_s)
        event = Event(client_formats.client_name(client), moment, fields)
        if moment in ("before", "file", "failure", "end"):
            place = _place_at_call(event)
        else:
            place = Place.find(event.folder, event.project_folder, scope)
        event.root_path = place.root
        turn = Turn(event, place, timeout_s)
        turn.run(act)
        said = turn.failure
    except Exception as failure:
        said = failure_line(LOST.get(moment, "the hook did nothing"), failure)
    try:
        if said:
            print(f"cairn: {said}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)  # the agent is waiting, so do not wait for a request that is still running


def _unknown(_: Turn) -> None:
    raise ValueError("Run it as `cairn hook CLIENT prompt|before|file|failure|subagent|compact|end`.")


def main(arguments: Sequence[str]) -> NoReturn:
    client, moment, *_ = *arguments, "", ""
    if moment == "before":
        run(client, moment, firing.before_call, default_timeout_s())
    from cairn_cli.hooks import handlers

    run(client, moment, handlers.MOMENTS.get(moment, _unknown), default_timeout_s())
