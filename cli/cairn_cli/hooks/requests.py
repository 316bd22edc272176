"""A hook's requests. Each runs in a thread, since no socket timeout covers a name lookup or a slow answer."""

import threading
import time
from collections.abc import Callable
from typing import Any

from cairn_client.transport import Server


class Request(threading.Thread):
    def __init__(self, send: Callable[[Server], Any]) -> None:
        super().__init__(daemon=True)
        self._send = send
        self._answer: Any = None
        self._failure: Exception | None = None
        self.start()

    def run(self) -> None:
        try:
            self._answer = self._send(Server.configured())
        except Exception as failure:
            self._failure = failure

    def answer(self, deadline: float) -> Any:
        self.join(max(deadline - time.monotonic(), 0))
        if self.is_alive():
            raise TimeoutError("The server did not answer in time. CAIRN_HOOK_TIMEOUT sets the limit, in seconds.")
        if self._failure:
            raise self._failure
        return self._answer
