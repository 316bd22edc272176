"""The rules in reach, in a private file for one server, credential and scope. Run as a module, it renews them.

The first line has what every hook needs, and each further line one rule, which is parsed only when it is needed.
The file's time is that at which its last renewal began, so it holds every rule that was in force then.
"""

# ruff: noqa: PTH123

from __future__ import annotations

import json
import os
import sys
import time
from functools import cached_property

from cairn_cli.hooks.place import Place, files_in, remove_file, replace_file, state_path
from cairn_cli.output import Json
from cairn_core.triggers.prefilter import required_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cairn_client.transport import Server

SERVES_S = 7 * 24 * 3600


class RuleCopy:
    """It is empty if the file is missing, or too old to use."""

    def __init__(self, path: str) -> None:
        self.renewed_at, self.age_s, self._data = 0.0, float("inf"), b""
        head: Json = {}
        try:
            with open(path, "rb") as file:
                self.renewed_at = os.fstat(file.fileno()).st_mtime
                if (age_s := abs(time.time() - self.renewed_at)) < SERVES_S:
                    head, self._data, self.age_s = json.loads(file.readline()), file.read(), age_s
        except (OSError, ValueError):
            pass
        self.version: str = head.get("version", "")
        self.scopes: list[Json] = head.get("scopes", [])
        self.triggers: dict[str, list[tuple[str, int, list[list[str]]]]] = head.get("triggers", {})

    @property
    def exists(self) -> bool:
        return self.age_s < SERVES_S

    @cached_property
    def rules(self) -> list[Json]:
        return list(map(json.loads, self._data.splitlines()))

    def rule(self, memory_id: str) -> Json | None:
        start = self._data.find(f'{{"id": "{memory_id}", "revision"'.encode())
        return json.loads(self._data[start : self._data.index(b"\n", start)]) if start >= 0 else None


def is_rule(memory: Json) -> bool:
    """Whether this memory belongs in the copy, judging by the fields that a passage or a brief has."""
    is_in_force = memory.get("trust") == "approved" or memory.get("scope") == "personal"
    is_bound = any(map(memory.get, ("anchors", "pinned", "triggers")))
    return is_in_force and (memory.get("kind") in ("convention", "lesson") or is_bound)


def write(path: str, reply: Json, rules: list[Json], asked_at: float) -> None:
    triggers: dict[str, list[object]] = {}  # by event: the rule, the trigger's number, and the words of any match
    for rule in rules:
        for number, trigger in enumerate(rule.get("triggers", [])):
            triggers.setdefault(trigger["on"], []).append([rule["id"], number, required_words(trigger["pattern"])])
    head = {"version": reply["version"], "scopes": reply["scopes"], "triggers": triggers}
    lines = [head, *({"id": rule["id"], "revision": rule["revision"]} | rule for rule in rules)]
    replace_file(path, "".join(json.dumps(line) + "\n" for line in lines), asked_at)


def erase(account: str) -> None:
    """Deletes the account's rules and counts. Its conversations' logs go too, since they hold rules' titles."""
    from cairn_cli.hooks.conversation import Conversation

    if files := files_in(state_path("accounts", account)):
        Conversation.erase_all_of(account)
    for file in files:
        remove_file(file)


def drop_old_ones() -> None:
    for account in files_in(state_path("accounts")):
        for file in files_in(account.path):
            remove_file(file, SERVES_S)
    for memo in files_in(state_path("places")):
        remove_file(memo, SERVES_S)


def renew(server: Server, place: Place) -> None:
    """Fetches the rules. If the server refuses access, the copy is emptied. After any other error it is kept."""
    from cairn_core.errors import Forbidden, InvalidDestination, NotFound, Unauthenticated

    known, asked_at = RuleCopy(place.rules_path), time.time()
    try:
        first = page = server.call_once("memory_rules", scope=place.scope, known=known.version)
        rules = {rule["id"]: rule for rule in page.get("results", [])}
        while cursor := page.get("next_cursor"):
            page = server.call_once("memory_rules", scope=place.scope, cursor=cursor)
            rules |= {rule["id"]: rule for rule in page["results"]}
    except Unauthenticated:
        erase(place.account)
        raise
    except (Forbidden, InvalidDestination, NotFound):  # the scope is gone, or no longer the caller's
        if known.exists:
            write(place.rules_path, {"version": "", "scopes": []}, [], asked_at)
        raise
    if not first.get("unchanged"):
        write(place.rules_path, first, list(rules.values()), asked_at)
    elif first["scopes"] != known.scopes:
        write(place.rules_path, first, known.rules, asked_at)
    else:
        os.utime(place.rules_path, (asked_at, asked_at))


def renew_in_background(place: Place) -> None:
    """For a renewal that takes longer than a hook's time limit. Without this, it would never finish."""
    import subprocess

    command, quiet = [sys.executable, "-P", "-m", "cairn_cli.hooks.rule_copy", place.scope], subprocess.DEVNULL
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def _renew_alone(scope: str) -> None:
    import fcntl

    from cairn_cli.hooks.place import open_private
    from cairn_client.transport import Server

    place = Place.find(".", ".", scope)
    with open(f"{place.rules_path}.lock", "w", opener=open_private) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # raises if another renewal is running
        renew(Server.configured(), place)


if __name__ == "__main__":
    _renew_alone(sys.argv[1])
