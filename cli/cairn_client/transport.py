"""A Cairn server, reached by MCP over HTTP. It is stateless, so a call needs no handshake and no SDK."""

import time
from collections.abc import Iterator
from typing import Any

from cairn_client.configuration import find_token, find_url
from cairn_client.protocol import Json, NotSent, Reply, Unreachable, request_body, request_headers, result_of
from cairn_core.errors import Unavailable

__all__ = ["Server", "Unreachable"]

# Reads, and writes for which the server answers a repeat with the first result.
SAFE_TO_REPEAT = frozenset(
    {
        *("memory_brief", "memory_get", "memory_list", "memory_recall", "memory_reviews", "memory_search"),
        *("doctor_advice", "import_inventory", "import_revisions", "team_list"),
        *("memory_approve", "memory_confirm", "memory_create", "memory_flag", "memory_promote", "memory_restore"),
        *("task_claim", "task_claim_run", "task_get", "task_list", "task_reopen", "task_report"),
        *("task_import_outcome", "task_notes"),
        *("memory_rules", "memory_rule_counts", "memory_rule_usage", "memory_skills"),
        *("secret_list", "secret_resolve"),
        *("file_missing", "file_read", "file_upload"),
        *("memory_retire", "memory_update", "import_apply", "import_hints", "import_synced"),
        *("learn_evidence", "learn_proposals", "learn_repeats", "learn_vectors"),
        *("table_history", "table_pin", "table_query", "table_restore", "table_rows", "table_write"),
        *("table_upload_begin", "table_upload_commit", "table_upload_stage"),
    }
)

_MAX_RATE_LIMIT_WAIT_S = 300
_RETRY_WAITS_S = (0.2, 1.0)


class Server:
    def __init__(self, url: str, token: str) -> None:
        self.url, self._token = url, token

    @classmethod
    def configured(cls) -> "Server":
        url = find_url()
        return cls(url, find_token(url))

    def _post(self, body: bytes) -> Reply:
        from cairn_client import http  # a hook that asks nothing must not pay for it

        return http.send(self.url, body, request_headers(self._token))

    def _post_within_rate_limit(self, body: bytes) -> Reply:
        """A call that is refused with 429 did not run, so any may be sent again."""
        import random

        deadline = time.monotonic() + _MAX_RATE_LIMIT_WAIT_S
        while True:
            reply = self._post(body)
            asked = reply.headers.get("Retry-After", "")
            wait_s = int(asked) if asked.isdecimal() else 1
            if reply.status != 429 or time.monotonic() + wait_s > deadline:
                return reply
            time.sleep(wait_s + random.random() / 10)

    def call_once(self, tool: str, /, **arguments: Any) -> Json:
        """For a hook, which has no time to wait or retry. Raises as `call` does."""
        return result_of(self.url, bool(self._token), self._post(request_body(tool, arguments)))

    def call(self, tool: str, /, **arguments: Any) -> Json:
        """Raises the tool's CairnError, or Unreachable."""
        body, waits_s = request_body(tool, arguments), list(_RETRY_WAITS_S)
        while True:
            try:
                return result_of(self.url, bool(self._token), self._post_within_rate_limit(body))
            except (Unavailable, Unreachable) as failure:
                if not waits_s or not (tool in SAFE_TO_REPEAT or isinstance(failure, NotSent)):
                    raise
            time.sleep(waits_s.pop(0))

    def results(self, tool: str, /, **arguments: Any) -> Iterator[Json]:
        """Every result of a tool that pages by `offset`."""
        arguments.setdefault("offset", 0)
        while arguments["offset"] is not None:
            page = self.call(tool, **arguments)
            yield from page["results"]
            arguments["offset"] = page.get("next_offset")

    def memories_of(self, scope: str, **filters: str) -> list[Json]:
        """The memories of that one scope, oldest first, without their bodies."""
        rows: list[Json] = []
        cursor: str | None = ""
        limit = 50
        while cursor is not None:
            page = self.call(
                "memory_list", scope=scope, only_scope=True, sort="created", limit=limit, cursor=cursor, **filters
            )
            rows += page["results"]
            cursor = page.get("next_cursor")
            # Ask for little more than fitted last time, or the server would build rows that it cannot send.
            limit = min(len(page["results"]) * 5 // 4 + 1, 200)
        return rows[::-1]

    def memory(self, memory_id: str, revision: int) -> Json:
        """Fetches a memory with its whole body and its whole list of files."""
        page = self.call("memory_get", id=memory_id, revision=revision)
        memory: Json = page["memory"]
        while offset := page.get("next_offset"):
            page = self.call("memory_get", id=memory_id, revision=memory["revision"], offset=offset)
            memory["body"] += page["memory"]["body"]
        while memory.pop("files_omitted", 0):
            arguments = {"id": memory_id, "revision": memory["revision"], "files_offset": len(memory["files"])}
            more = self.call("memory_get", **arguments)["memory"]
            memory |= {
                "files": memory["files"] + more["files"],
                "files_omitted": more["files"] and more.get("files_omitted"),
            }
        return memory
