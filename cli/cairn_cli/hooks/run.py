"""`cairn hook CLIENT MOMENT`. It never fails and never hangs: status 2 would block the agent's prompt or tool."""

import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from cairn_cli.hooks import client_formats, handlers
from cairn_cli.hooks.conversation import Conversation
from cairn_cli.hooks.event import Event, read_input
from cairn_cli.hooks.turn import Request, Turn
from cairn_cli.output import one_line

TIMEOUT_S = 1.5  # leaves time for the interpreter to start and stop within two seconds

_MOMENTS = {
    "prompt": handlers.on_prompt,
    "file": handlers.on_file,
    "end": handlers.on_end,
    "compact": handlers.on_compact,
}
_LOST = {"start": "no brief for this session", "prompt": "no recall for this prompt", "file": "no rules for this file"}

Moment = Callable[[Turn], None]


def default_timeout_s() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get("CAIRN_HOOK_TIMEOUT", ""))) < 3600:
            return seconds
    return TIMEOUT_S


def run(client: str, moment: str, act: Moment, timeout_s: float, scope: str = "") -> NoReturn:
    """What was not printed is not noted as sent."""
    try:
        deadline = time.monotonic() + timeout_s
        event = Event(client_formats.client_name(client), Request(read_input).answer(deadline))
        with suppress(OSError, ValueError):
            os.chdir(event.text("cwd") or ".")
        turn = Turn(event, Conversation(event.conversation), deadline, scope)
        if event.client == "gemini":
            turn.conversation.notice_compression(event.text("transcript_path"))
        try:
            act(turn)
        finally:
            if turn.texts:
                name = event.text("hook_event_name") if moment == "file" else ""  # it may be moved to after
                answer = client_formats.answer(event.client, moment, "\n\n".join(turn.texts), name)
                print(json.dumps(answer), flush=True)
            turn.conversation.save()
    except Exception as failure:
        said = one_line(str(failure)) or type(failure).__name__
        print(f"cairn: {_LOST.get(moment, 'the hook did nothing')}. {said}", file=sys.stderr, flush=True)
    os._exit(0)  # the agent is waiting, and a request may still be


def _unknown(_: Turn) -> None:
    raise ValueError(f"Run it as `cairn hook CLIENT {'|'.join(_MOMENTS)}`.")


def main(arguments: Sequence[str]) -> NoReturn:
    client, moment, *_ = *arguments, "", ""
    run(client, moment, _MOMENTS.get(moment, _unknown), default_timeout_s())
