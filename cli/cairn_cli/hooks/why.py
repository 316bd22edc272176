"""`cairn why`: what the hooks sent in this repository's last conversation, on what grounds, and what they left out."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime

from cairn_cli.hooks.conversation import Conversation, logs
from cairn_cli.output import Json, counted, one_line, print_json, quoted
from cairn_client.configuration import bound_root
from cairn_core.scopes import scope_path

_MOMENTS = {
    "start": "At the start",
    "prompt": "At a prompt",
    "before": "Before a tool call",
    "file": "After a tool call",
    "failure": "After a failed call",
    "subagent": "At its start",
}
_LISTS = {"sent": "sent", "waiting": "waiting", "ended": "ended", "overridden": "overridden", "left_out": "left out"}


def _last_conversation(scope: str) -> list[Conversation]:
    """The main agent's log, and its subagents'."""
    root = str(bound_root())
    for log in sorted(logs(), key=os.path.getmtime, reverse=True):
        places = [entry["place"] for entry in Conversation(log.path).entries if "place" in entry]
        if any(its_root == root and (not scope or scope_path(its) in (scope, "")) for its_root, its, _ in places):
            session = log.name.partition("-")[0]
            return [Conversation(other.path) for other in logs() if other.name.startswith(session)]
    return []


def _items(conversation: Conversation) -> Iterator[tuple[str, Json]]:
    """Yields each item with the name of its list. A memory that was left out and sent later counts as sent."""
    sent = {item["id"] for entry in conversation.entries for item in entry.get("sent", ())}
    listed = set()
    for entry in conversation.entries:
        about = {
            "moment": entry["moment"],
            "at": datetime.fromtimestamp(entry["at"], UTC).isoformat(timespec="milliseconds"),
            "subagent": conversation.latest.get("subagent"),
        }
        for name in ("sent", "ended", "overridden", "left_out"):
            for item in entry.get(name, ()):
                key = (name, item["id"], item["grounds"], None if name == "left_out" else entry["at"])
                if key not in listed and not (name == "left_out" and item["id"] in sent):
                    listed.add(key)
                    is_waiting = name == "sent" and entry in conversation.held
                    described = {field: item[field] for field in ("id", "revision", "title", "grounds")}
                    yield "waiting" if is_waiting else name, described | about


def _explain(conversations: list[Conversation]) -> Json:
    entries = [entry for conversation in conversations for entry in conversation.entries]
    found: Json = {name: [] for name in _LISTS}
    items = [item for conversation in conversations for item in _items(conversation)]
    for name, item in sorted(items, key=lambda pair: pair[1]["at"]):
        found[name].append(item)
    return found | {
        "client": next((entry["client"] for entry in entries if "client" in entry), None),
        "characters": sum(entry.get("characters", 0) for entry in entries),
        "more_left_out": sum(entry.get("more_left_out", 0) for entry in entries),
        "failures": list(dict.fromkeys(entry["failure"] for entry in entries if "failure" in entry)),
    }


def _lines(found: Json) -> Iterator[str]:
    memories = counted(len({item["id"] for item in found["sent"]}), "memory", "memories")
    yield f"The last conversation here, in {found['client']}, got {memories} in {found['characters']:,} characters."
    heading = None
    labelled = [(label, item) for name, label in _LISTS.items() for item in found[name]]
    for label, item in sorted(labelled, key=lambda pair: pair[1]["at"]):
        if item["at"] != heading:
            heading, whom = item["at"], ", for a subagent" if item["subagent"] else ""
            time = datetime.fromisoformat(item["at"]).astimezone().strftime("%b %d %H:%M:%S")
            yield f"\n{time}  {_MOMENTS.get(item['moment'], item['moment'])}{whom}"
        yield f"  {label:11}{item['id'][:8]}  {quoted(item['title'] or '')}: {one_line(item['grounds'])}"
    if found["more_left_out"]:
        yield f"\n{found['more_left_out']:,} more were left out."
    yield from (f"\nA hook failed: {failure}" for failure in found["failures"])


def run(scope: str, as_json: bool) -> None:
    conversations = _last_conversation(scope_path(scope))
    if as_json:
        print_json(_explain(conversations))
    elif conversations:
        print("\n".join(_lines(_explain(conversations))))
    else:
        print("No hook has run in this repository in the last 30 days. `cairn doctor` checks that they are set up.")
