"""Fetches whole revisions, many in each call."""

from collections.abc import Iterable

from cairn_cli.output import Json
from cairn_client.transport import Server

Name = tuple[str, int]  # a memory's id and a revision's number

_ASKED_AT_ONCE = 500


def get_revisions(server: Server, names: Iterable[Name]) -> dict[Name, Json]:
    """Leaves out those that were purged or hidden meanwhile."""
    asked, done = [f"{memory_id}:{number}" for memory_id, number in dict.fromkeys(names)], 0
    found: dict[Name, Json] = {}
    at_once = _ASKED_AT_ONCE
    while done < len(asked):
        page = server.call("import_revisions", revisions=asked[done : done + at_once])
        found |= {(memory["id"], memory["revision"]): memory for memory in page["memories"]}
        done += page["answered"]
        at_once = min(2 * page["answered"], _ASKED_AT_ONCE)
    return found
