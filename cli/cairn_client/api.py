"""The `Cairn` class."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, cast

from cairn_client import tasks
from cairn_client.attachments import fetch, uploaded
from cairn_client.configuration import find_scope, find_token, find_url
from cairn_client.results import Found, Hit, Kind, Memory, Recalled, Review, Trigger, Trust, Written
from cairn_client.rules import rules_in_force
from cairn_client.secrets import resolve, secrets_in_reach
from cairn_client.transport import Server
from cairn_core.errors import NotFound

Files = Path | str | Sequence[Mapping[str, Any]]

_PAGE_ROWS = 200
_PAGE_TASKS = 100


def _plain(arguments: dict[str, Any]) -> dict[str, Any]:
    """Turns each date, datetime and Decimal into its text."""
    return dict(json.loads(json.dumps(arguments, default=str)))


class Cairn:
    """A client for one server. It finds the URL, token and scope as the `cairn` command does, unless you give them.

    `scope` applies to reads. Each write names its own scope.
    A method passes any further keywords to its tool.
    A refusal raises CairnError, with `code` and `details`. A server that does not answer raises Unreachable.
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
        """Calls any tool, such as `memory_promote`."""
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
        """Creates a memory, in `personal` unless you name a scope. `files` is a folder, or the tool's own list."""
        labels = {"title": title, "kind": kind, "tags": tags, "source": source, "anchors": anchors}
        more["files"] = uploaded(self._server, files)
        return self._whole(self.call("memory_create", body=body, scope=scope, triggers=triggers, **labels, **more))

    def update(self, memory_id: str, expected_revision: int, *, files: Files = (), **fields: Any) -> Written:
        fields["files"] = uploaded(self._server, files)
        return self._whole(self.call("memory_update", id=memory_id, expected_revision=expected_revision, **fields))

    def retire(self, memory_id: str, expected_revision: int, reason: str = "", **more: Any) -> Written:
        """Retires a memory. If it is approved, this opens a review instead."""
        arguments = {"id": memory_id, "expected_revision": expected_revision, "reason": reason} | more
        return self._whole(self.call("memory_retire", **arguments))

    def flag(self, memory_id: str, revision: int, reason: str, **more: Any) -> Written:
        return self._whole(self.call("memory_flag", id=memory_id, revision=revision, reason=reason, **more))

    def _whole(self, written: dict[str, Any]) -> Written:
        if written.pop("next_offset", None) or written.get("memory", {}).get("files_omitted"):
            written["memory"] = self.get(written["memory"]["id"], written["memory"]["revision"])
        return cast(Written, written)

    def get(self, memory_id: str, revision: int = 0) -> Memory:
        """Returns the memory with its whole body. The default revision is the one in force."""
        return cast(Memory, self._server.memory(memory_id, revision))

    def file(self, memory_id: str, path: str, revision: int = 0) -> bytes:
        """Downloads one of a memory's `files`."""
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
        """All memories that match, fetched a page at a time."""
        arguments = {"scope": self.scope, "limit": _PAGE_ROWS, "cursor": ""} | filters
        while arguments["cursor"] is not None:
            page = self.call("memory_list", **arguments)
            yield from page["results"]
            arguments["cursor"] = page.get("next_cursor")

    def task_claim(self, task_id: str = "", *, lease_s: int = 900, **more: Any) -> tasks.Claimed:
        """Claims the next ready task, or the one that is named. `task` is None if there is none."""
        arguments = {"scope": self.scope, "id": task_id, "lease_s": lease_s} | more
        return cast(tasks.Claimed, tasks.claim(self._server, "task_claim", **arguments))

    def task_report(self, claim: str, state: tasks.Report, note: str = "", **more: Any) -> tasks.Reported:
        """`working` renews the lease. A claim that has lapsed or ended raises CairnError, with the code `conflict`."""
        return cast(tasks.Reported, tasks.report(self._server, claim=claim, state=state, note=note, **more))

    def task_list(self, **filters: Any) -> Iterator[dict[str, Any]]:
        """All tasks that match, fetched a page at a time."""
        return self._server.results("task_list", **{"scope": self.scope, "limit": _PAGE_TASKS} | filters)

    def table_query(self, table: str, **arguments: Any) -> dict[str, Any]:
        """One page of `rows` or `groups`, or a metric's `value`."""
        return self.call("table_query", table=table, **_plain({"scope": self.scope} | arguments))

    def table_write(
        self, table: str, rows: Sequence[dict[str, Any]] = (), *, scope: str = "", **more: Any
    ) -> dict[str, Any]:
        """Writes rows to the table in `personal`, unless you name a scope."""
        arguments = {"rows": rows, "scope": scope, "request_id": os.urandom(16).hex()} | more
        return self.call("table_write", table=table, **_plain(arguments))

    def secrets(self) -> Iterator[Hit]:
        """The secrets that you can use. Each one's `spec` says where its value is kept."""
        return cast(Iterator[Hit], secrets_in_reach(self._server, self.scope))

    def secret(self, name: str, scope: str = "") -> str:
        """Reads a secret's value from your own store, as `cairn run` does. Nothing masks it if you print it."""
        return resolve(self._server, scope or self.scope, [name])[name].value

    def rules(self) -> Sequence[Memory]:
        """The rules in force, with their whole text and their triggers."""
        return cast(Sequence[Memory], rules_in_force(self._server, self.scope))

    def reviews(self) -> Iterator[Review]:
        """The open reviews, oldest first. Only a person can decide one, at its `url`."""
        return cast(Iterator[Review], self._server.results("memory_reviews", scope=self.scope, limit=_PAGE_ROWS))
