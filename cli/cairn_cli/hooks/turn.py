"""One run of a hook: what it knows, and what it has chosen to say."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from cairn_cli.hooks.client_formats import HOOK_CHARS, size_for
from cairn_cli.hooks.conversation import Conversation, checksums
from cairn_cli.hooks.event import Event
from cairn_cli.output import Json
from cairn_client.configuration import find_scope
from cairn_client.transport import Server

_MAX_LEFT_OUT = 50


class Item(NamedTuple):
    memory: Json
    grounds: str  # for `cairn why`. It is kept on disk, so it quotes no command, output or code
    text: str = ""  # what was sent of the memory
    key: str = ""  # for memory_recall's `seen`


class Choice(NamedTuple):
    text: str = ""
    sent: Sequence[Item] = ()
    left_out: Sequence[Item] = ()
    paths: Sequence[str] = ()  # those that are now dealt with
    notes: Json | None = None  # for the conversation's later choices
    scopes: Sequence[Json] | None = None  # the caller's, if the text gives them


class Request(threading.Thread):
    """In a thread, since no socket timeout covers a name lookup or a server that answers drop by drop."""

    def __init__(self, send: Callable[[], Any]) -> None:
        super().__init__(daemon=True)
        self._send = send
        self._answer: Any = None
        self._failure: Exception | None = None
        self.start()

    def run(self) -> None:
        try:
            self._answer = self._send()
        except Exception as failure:
            self._failure = failure

    def answer(self, deadline: float) -> Any:
        self.join(max(deadline - time.monotonic(), 0))
        if self.is_alive():
            raise TimeoutError("The server did not answer in time.")
        if self._failure:
            raise self._failure
        return self._answer


def _described(item: Item) -> Json:
    return {name: item.memory.get(name) for name in ("id", "revision", "title")} | {"grounds": item.grounds}


class Turn:
    def __init__(self, event: Event, conversation: Conversation, deadline: float, scope: str = "") -> None:
        self.event, self.conversation, self.deadline = event, conversation, deadline
        self.scope = find_scope(scope)
        self.size: Callable[[str], int] = partial(size_for, event.client)
        self.room = HOOK_CHARS
        self.texts: list[str] = []

    @cached_property
    def rules(self) -> list[Json]:
        return []

    def ask(self, tool: str, /, **arguments: Any) -> Json:
        answer: Json = Request(lambda: Server.configured().call_once(tool, **arguments)).answer(self.deadline)
        return answer

    def take(self, choice: Choice) -> None:
        if choice.text:
            self.texts.append(choice.text)
            self.room -= self.size(choice.text) + 2
        self.conversation.note(
            sent=[_described(item) | {"lines": checksums(item.text), "key": item.key} for item in choice.sent],
            left_out=[_described(item) for item in choice.left_out[:_MAX_LEFT_OUT]],
            paths=list(choice.paths),
            notes=choice.notes,
        )
