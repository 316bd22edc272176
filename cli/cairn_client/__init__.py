"""Cairn from Python. What it returns is stored text: check its `trust` before you act on it."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, cast

from cairn_client.configuration import find_scope, find_token, find_url
from cairn_client.protocol import Unreachable
from cairn_client.results import Found, Hit, Kind, Memory, Passage, Recalled, Review, Trigger, Trust, Written
from cairn_client.rules import rules_in_force
from cairn_client.tasks import TaskMethods
from cairn_client.transport import Server
from cairn_core.errors import CairnError, NotFound, SetupError

__all__ = [
    "Cairn",
    "CairnError",
    "Found",
    "Hit",
    "Memory",
    "Passage",
    "Recalled",
    "Review",
    "SetupError",
    "Trigger",
    "Unreachable",
    "Written",
]

Files = Path | str | Sequence[Mapping[str, Any]]

_PAGE_ROWS = 200


def _plain(arguments: dict[str, Any]) -> dict[str, Any]:
    """A date, a datetime or a Decimal goes as its text."""
    return dict(json.loads(json.dumps(arguments, default=str)))


class Cairn(TaskMethods):
    """What is not given is found as the commands find it. `scope` is that of reads; a write names its own.

    A method's further keywords go to its tool. A refusal raises CairnError, with `code` and `details`,
    and a server that does not answer raises Unreachable.
    """

    def __init__(self, url: str = "", token: str = "", scope: str = "") -> None:
        self.url, self.scope = find_url(url), find_scope(scope)
        self._server = Server(self.url, token.strip() or find_token(self.url))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """No connection outlives its call, so nothing is left to release."""

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """Any tool, such as `memory_promote`."""
        return self._server.call(tool, **arguments)

    def add(
        self,
        body: str = "",
        *,
        scope: str = "",
        title: str = "",
        kind: Kind | None = None,
        tags: Sequence[str] = (),
        source: str = "",
        anchors: Sequence[str] = (),
        triggers: Sequence[Trigger] = (),
        files: Files = (),
        **more: Any,
    ) -> Written:
        """To `personal`, unless a scope is named. `files` is a folder, or a list as the tool takes it."""
        labels = {"title": title, "kind": kind, "tags": tags, "source": source, "anchors": anchors}
        more["files"] = self._uploaded(files)
        return self._whole(self.call("memory_create", body=body, scope=scope, triggers=triggers, **labels, **more))

    def update(self, memory_id: str, expected_revision: int, *, files: Files = (), **fields: Any) -> Written:
        fields["files"] = self._uploaded(files)
        return self._whole(self.call("memory_update", id=memory_id, expected_revision=expected_revision, **fields))

    def retire(self, memory_id: str, expected_revision: int, reason: str = "", **more: Any) -> Written:
        """For an approved memory, this asks a maintainer."""
        arguments = {"id": memory_id, "expected_revision": expected_revision, "reason": reason} | more
        return self._whole(self.call("memory_retire", **arguments))

    def flag(self, memory_id: str, revision: int, reason: str, **more: Any) -> Written:
        return self._whole(self.call("memory_flag", id=memory_id, revision=revision, reason=reason, **more))

    def _uploaded(self, files: Files) -> Sequence[Mapping[str, Any]]:
        from cairn_client.attachments import uploaded  # the hooks import this package, and must start quickly

        return uploaded(self._server, files)

    def _whole(self, written: dict[str, Any]) -> Written:
        if written.pop("next_offset", None) or written.get("memory", {}).get("files_omitted"):
            written["memory"] = self.get(written["memory"]["id"], written["memory"]["revision"])
        return cast(Written, written)

    def get(self, memory_id: str, revision: int = 0) -> Memory:
        """With its whole body."""
        return cast(Memory, self._server.memory(memory_id, revision))

    def file(self, memory_id: str, path: str, revision: int = 0) -> bytes:
        """One of a memory's `files`, whole."""
        from cairn_client.attachments import fetch

        for entry in self.get(memory_id, revision).get("files", ()):
            if entry["path"] == path:
                return fetch(self._server, [entry])[entry["sha256"]]
        raise NotFound(f"This revision has no file {path}.", field="file")

    def search(self, query: str, *, min_trust: Trust | None = None, limit: int = 10, **more: Any) -> Found:
        arguments = {"scope": self.scope, "min_trust": min_trust, "limit": limit} | more
        return cast(Found, self.call("memory_search", query=query, **arguments))

    def recall(self, task: str, *, paths: Sequence[str] = (), min_trust: Trust | None = None, **more: Any) -> Recalled:
        arguments = {"scope": self.scope, "paths": paths, "min_trust": min_trust} | more
        return cast(Recalled, self.call("memory_recall", task=task, **arguments))

    def list(self, **filters: Any) -> Iterator[Hit]:
        """All that match, fetched a page at a time."""
        arguments = {"scope": self.scope, "limit": _PAGE_ROWS, "cursor": ""} | filters
        while arguments["cursor"] is not None:
            page = self.call("memory_list", **arguments)
            yield from page["results"]
            arguments["cursor"] = page.get("next_cursor")

    def table_query(self, table: str, **arguments: Any) -> dict[str, Any]:
        """One page of `rows` or `groups`, or a metric's `value`."""
        return self.call("table_query", table=table, **_plain({"scope": self.scope} | arguments))

    def table_write(
        self, table: str, rows: Sequence[dict[str, Any]] = (), *, scope: str = "", **more: Any
    ) -> dict[str, Any]:
        """To the table in `personal`, unless a scope is named."""
        arguments = {"rows": rows, "scope": scope, "request_id": os.urandom(16).hex()} | more
        return self.call("table_write", table=table, **_plain(arguments))

    def secrets(self) -> Iterator[Hit]:
        """Those in reach, each with its `spec`, which says where it is kept."""
        from cairn_client.secrets import secrets_in_reach

        return cast(Iterator[Hit], secrets_in_reach(self._server, self.scope))

    def secret(self, name: str, scope: str = "") -> str:
        """Its value, from your own store, as `cairn run` finds it. Nothing masks it here."""
        from cairn_client.secrets import resolve

        return resolve(self._server, scope or self.scope, [name])[name].value

    def rules(self) -> Sequence[Memory]:
        """Those in force, whole, with their triggers."""
        return cast(Sequence[Memory], rules_in_force(self._server, self.scope))

    def reviews(self) -> Iterator[Review]:
        """The open ones, oldest first. Only a person decides one, at its `url`."""
        offset: int | None = 0
        while offset is not None:
            page = self.call("memory_reviews", scope=self.scope, limit=_PAGE_ROWS, offset=offset)
            yield from page["results"]
            offset = page.get("next_offset")
