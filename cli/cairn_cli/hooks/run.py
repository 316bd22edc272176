"""`cairn hook CLIENT MOMENT`. It never fails and never hangs: status 2 would block the agent's prompt or tool."""

import json
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from cairn_cli.hooks import client_formats, handlers
from cairn_cli.hooks.conversation import Conversation
from cairn_cli.hooks.event import Event, read_input
from cairn_cli.output import one_line

TIMEOUT_S = 1.5  # leaves time for the interpreter to start and stop within two seconds

_MOMENTS = {
    "prompt": handlers.on_prompt,
    "file": handlers.on_file,
    "end": handlers.on_end,
    "compact": handlers.on_compact,
}
_LOST = {"start": "no brief for this session", "prompt": "no recall for this prompt", "file": "no rules for this file"}

Moment = Callable[[Event, Conversation], str]


def default_timeout_s() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get("CAIRN_HOOK_TIMEOUT", ""))) < 3600:
            return seconds
    return TIMEOUT_S


class _Work(threading.Thread):
    """In a thread, since no socket timeout covers a name lookup, a lock or a server that answers drop by drop."""

    def __init__(self, client: str, moment: str, act: Moment) -> None:
        super().__init__(daemon=True)
        self._client, self._moment, self._act = client, moment, act
        self.conversation: Conversation | None = None
        self.output, self.failure = "", ""

    def run(self) -> None:
        try:
            client = client_formats.client_name(self._client)
            event = Event(client, read_input())
            with suppress(OSError, ValueError):
                os.chdir(event.text("cwd") or ".")
            self.conversation = Conversation(event.conversation)
            if event.client == "gemini":
                self.conversation.notice_compression(event.text("transcript_path"))
            if text := self._act(event, self.conversation):
                name = event.text("hook_event_name") if self._moment == "file" else ""  # it may be moved to after
                self.output = json.dumps(client_formats.answer(event.client, self._moment, text, name))
        except Exception as failure:
            self.failure = one_line(str(failure)) or type(failure).__name__


def run(client: str, moment: str, act: Moment, timeout_s: float) -> NoReturn:
    """What was not printed is not noted as sent."""
    work = _Work(client, moment, act)
    work.start()
    work.join(timeout_s)
    if work.is_alive():
        work.failure = f"No answer came within {timeout_s:g} s."
        if work.conversation:
            work.conversation.note_timeout()
    with suppress(OSError):  # the client has stopped listening
        if work.failure:
            print(f"cairn: {_LOST.get(moment, 'the hook did nothing')}. {work.failure}", file=sys.stderr, flush=True)
        elif work.conversation:
            if work.output:
                print(work.output, flush=True)
            work.conversation.save()
    if work.conversation:
        work.conversation.close()
    os._exit(0)  # the agent is waiting, and the thread may still be


def _unknown(_event: Event, _conversation: Conversation) -> str:
    raise ValueError(f"Run it as `cairn hook CLIENT {'|'.join(_MOMENTS)}`.")


def main(arguments: Sequence[str]) -> NoReturn:
    client, moment, *_ = *arguments, "", ""
    run(client, moment, _MOMENTS.get(moment, _unknown), default_timeout_s())
