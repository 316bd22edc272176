"""A Cairn server, reached by MCP over HTTP. It is stateless, so a call needs no handshake and no SDK."""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import httpx2

from cairn_client.configuration import find_token, find_url
from cairn_client.output import Json
from cairn_client.protocol import (
    NEW_TOKEN,
    Unreachable,
    cannot_reach,
    is_loopback,
    request_body,
    request_headers,
    result_of,
)
from cairn_core.errors import Unavailable

__all__ = ["NEW_TOKEN", "Server", "Unreachable", "several_at_once"]

Item = TypeVar("Item")
Result = TypeVar("Result")

_CALLS_AT_ONCE = 4
_RATE_LIMIT_PATIENCE_S = 300
_RETRY_WAITS_S = (0.2, 1.0)  # every write is safe to send again


class Server:
    def __init__(self, url: str, token: str, is_patient: bool = True) -> None:
        self.url, self._token, self._is_patient = url, token, is_patient
        self._http = httpx2.Client(
            headers=request_headers(token),
            timeout=httpx2.Timeout(60, connect=5),
            trust_env=not is_loopback(url),  # no proxy for loopback
        )

    @classmethod
    def configured(cls, is_patient: bool = True) -> "Server":
        url = find_url()
        return cls(url, find_token(url), is_patient)

    def close(self) -> None:
        self._http.close()

    def _post(self, body: bytes) -> httpx2.Response:
        deadline = time.monotonic() + (_RATE_LIMIT_PATIENCE_S if self._is_patient else 0)
        while True:
            try:
                response = self._http.post(self.url, content=body)
            except (httpx2.HTTPError, httpx2.InvalidURL) as failure:
                raise cannot_reach(self.url, failure) from None
            asked = response.headers.get("Retry-After", "")
            wait_s = int(asked) if asked.isdecimal() else 1
            if response.status_code != 429 or time.monotonic() + wait_s > deadline:
                return response
            time.sleep(wait_s + random.random() / 10)

    def _result(self, response: httpx2.Response) -> Json:
        challenge = response.headers.get("WWW-Authenticate", "")
        return result_of(self.url, bool(self._token), response.status_code, challenge, response.content)

    def call(self, tool: str, /, **arguments: Any) -> Json:
        """Raises the tool's CairnError, or Unreachable."""
        body = request_body(tool, arguments)
        for wait_s in _RETRY_WAITS_S if self._is_patient else ():
            try:
                return self._result(self._post(body))
            except (Unavailable, Unreachable):
                time.sleep(wait_s)
        return self._result(self._post(body))

    def memories_of(self, scope: str, **filters: str) -> list[Json]:
        """That scope's alone, oldest first, without their bodies."""
        rows: list[Json] = []
        cursor: str | None = ""
        limit = 50
        while cursor is not None:
            page = self.call(
                "memory_list", scope=scope, only_scope=True, sort="created", limit=limit, cursor=cursor, **filters
            )
            rows += page["results"]
            cursor = page.get("next_cursor")
            limit = min(
                len(page["results"]) * 5 // 4 + 1, 200
            )  # the server would build, in vain, all that does not fit
        return rows[::-1]

    def memory(self, memory_id: str, revision: int) -> Json:
        """With its whole body."""
        page = self.call("memory_get", id=memory_id, revision=revision)
        memory: Json = page["memory"]
        while offset := page.get("next_offset"):
            page = self.call("memory_get", id=memory_id, revision=memory["revision"], offset=offset)
            memory["body"] += page["memory"]["body"]
        return memory


def several_at_once(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """In order. The first failure, or an interrupt, drops the work that has not begun."""
    pool = ThreadPoolExecutor(_CALLS_AT_ONCE)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)
