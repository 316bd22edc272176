"""Calls GitHub's or GitLab's API, with paging, rate limits and errors. No request goes to any other host."""

import json
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from cairn_cli.learn.comments import error_in
from cairn_cli.learn.repositories import Repository
from cairn_cli.output import Json
from cairn_client import http
from cairn_client.protocol import Reply, Unreachable
from cairn_core.errors import SetupError

_LONGEST_WAIT_S = 120
_UNSTATED_WAIT_S = 60  # as GitHub's docs ask
_RETRY_WAITS_S = (0.5, 2)
_MOST_TRIES = 6
_NEXT = re.compile(r'<([^>]+)>\s*;\s*rel="next"')


class HostError(SetupError):
    pass


class NotShown(HostError):
    """The resource does not exist, or the token may not read it."""


class Page(NamedTuple):
    items: list[Json]
    next_url: str
    date: str  # the host's clock, as HTTP writes it


def _rate_limit_wait_s(reply: Reply) -> float | None:
    """How long to wait if a rate limit refused the request, or else None.

    GitLab's headers are GitHub's without the `X-`.
    """

    def number(name: str) -> int | None:
        value = reply.headers.get(name) or reply.headers.get(f"X-{name}") or ""
        return int(value) if re.fullmatch("[0-9]{1,11}", value) else None

    if reply.status not in (403, 429):
        return None
    if (asked_s := number("Retry-After")) is not None:
        return asked_s
    if number("RateLimit-Remaining") == 0 and (reset := number("RateLimit-Reset")):
        return max(reset - time.time(), 0) + 1
    return _UNSTATED_WAIT_S if reply.status == 429 or b"rate limit" in reply.body else None


class Api:
    def __init__(self, repository: Repository) -> None:
        if not re.fullmatch("[!-~]*", repository.token):
            raise HostError(f"The token has a space or another invalid character. {repository.token_advice}")
        self._repository = repository
        self._name = urlsplit(repository.url).netloc
        self._headers = {"Authorization": f"Bearer {repository.token}"} if repository.token else {}
        self._headers["Accept"] = "application/vnd.github+json" if repository.kind == "GitHub" else "application/json"

    def _linked(self, base: str, link: str) -> str:
        url = urljoin(base, link)
        if urlsplit(url)[:2] != urlsplit(self._repository.api_url)[:2]:
            raise HostError(
                f"{self._name} pointed to another host, and Cairn did not follow. Give the repository's own address."
            )
        return url

    def _send(self, url: str) -> Reply:
        for wait_s in _RETRY_WAITS_S:
            with suppress(Unreachable):
                if (reply := http.send(url, None, self._headers)).status < 500:
                    return reply
            time.sleep(wait_s)
        try:
            return http.send(url, None, self._headers)
        except Unreachable as failure:
            cause = str(failure).partition(": ")[2].partition(". Start Cairn")[0]
            raise HostError(f"Cannot reach {self._name}: {cause}.") from None

    def _refusal(self, reply: Reply) -> HostError:
        said = f"HTTP {reply.status}"
        with suppress(ValueError, RecursionError):
            said += f', "{message}"' if (message := error_in(json.loads(reply.body))) else ""
        if token := self._repository.token:
            said = said.replace(token, "***")
        advice = f"{'' if token else 'No token is set for this host. '}{self._repository.token_advice}"
        if (wait_s := _rate_limit_wait_s(reply)) is not None:
            until = time.strftime("%H:%M %Z", time.localtime(time.time() + wait_s + 59))
            return HostError(f"The rate limit of {self._name} is spent until {until}.{'' if token else f' {advice}'}")
        if reply.status == 401:
            return HostError(f"{self._name} refused {'the token' if token else 'the request'} ({said}). {advice}")
        if reply.status in (403, 404):
            return NotShown(f"{self._repository.url} is not there, or may not be read ({said}). {advice}")
        return HostError(f"{self._name} failed ({said}). Try again later.")

    def get(self, url: str) -> Reply:
        for tries_left in reversed(range(_MOST_TRIES)):
            reply = self._send(url)
            if reply.status == 200:
                return reply
            if reply.status in (301, 302, 307, 308):  # a repository that was renamed
                url = self._linked(url, reply.headers.get("Location", ""))
            elif tries_left and (wait_s := _rate_limit_wait_s(reply)) is not None and wait_s <= _LONGEST_WAIT_S:
                print(f"Waiting {wait_s:.0f} s for the rate limit of {self._name}.", file=sys.stderr)
                time.sleep(wait_s)
            else:
                break
        raise self._refusal(reply)

    def pages(self, url: str) -> Iterator[Page]:
        asked = set()
        while url:
            asked.add(url)
            reply, items = self.get(url), None
            with suppress(ValueError, RecursionError):
                items = json.loads(reply.body)
            link = _NEXT.search(reply.headers.get("Link", ""))
            url = self._linked(url, link[1]) if link else ""
            if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)) or url in asked:
                raise HostError(f"{self._name} sent a page that is cut off, or is not {self._repository.kind}'s.")
            yield Page(items, url, reply.headers.get("Date", ""))
