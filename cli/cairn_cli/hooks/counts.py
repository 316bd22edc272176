"""How often each rule was sent, fired, heeded and overridden. Counts wait in a file until the server has them."""

# ruff: noqa: PTH104, PTH118, PTH123

from __future__ import annotations

import json
import os
from collections import Counter

from cairn_cli.hooks.place import account_of, files_in, open_private, remove_file, state_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cairn_client.transport import Server

Count = tuple[str, str, int]  # a memory's id, what is counted, and by how much it changes

_NAMES = ("sent", "fired", "heeded", "overridden")
_MEMORIES_A_CALL = 200


def add(account: str, counts: list[Count]) -> None:
    if counts:
        with open(state_path("accounts", account, "counts"), "a", opener=open_private) as file:
            file.write(json.dumps(counts) + "\n")


def are_pending(account: str) -> bool:
    return any(file.name.startswith(("counts", "batch-")) for file in files_in(state_path("accounts", account)))


def _totals(path: str) -> list[dict[str, object]]:
    totals: dict[str, Counter[str]] = {}
    with open(path) as file:
        for line in file:
            try:
                for memory_id, name, change in json.loads(line):
                    totals.setdefault(memory_id, Counter())[name] += change
            except ValueError:  # a full disk cut the line short
                continue
    return [{"id": memory_id} | {name: total[name] for name in _NAMES} for memory_id, total in totals.items()]


def send_pending(server: Server) -> None:
    """A batch gets its name before it is sent, so that sending it again counts nothing twice."""
    import time
    from contextlib import suppress

    from cairn_core.errors import Forbidden, InvalidArgument

    folder = state_path("accounts", account_of(server.url))
    with suppress(FileNotFoundError):
        os.rename(os.path.join(folder, "counts"), os.path.join(folder, f"batch-{time.time_ns()}-{os.urandom(8).hex()}"))
    for batch in files_in(folder):
        if batch.name.startswith("batch-"):
            with suppress(FileNotFoundError, Forbidden, InvalidArgument):  # already sent, or refused for good
                totals = _totals(batch.path)
                for start in range(0, len(totals), _MEMORIES_A_CALL):
                    part = totals[start : start + _MEMORIES_A_CALL]
                    server.call_once("memory_rule_counts", counts=part, request_id=f"{batch.name}-{start}")
            remove_file(batch)
