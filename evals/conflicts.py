"""Whether new notes are shown, and later suspected of repeating or contradicting, the right old ones.

A folder holds `notes.jsonl` (`_id`, `title`, `text`), and `incoming.jsonl`, whose lines also have a `label`
(`duplicate`, `contradicts`, `related` or `new`) and the id of the note that it is `of`.
"""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cairn_db.operator import status
from evals.metrics import mean_and_interval
from evals.scratch import Scratch, scratch_cairn

_LINK_TYPES = {"duplicate": "duplicates", "contradicts": "contradicts"}
_PATIENCE_S = 600  # the model may have to be downloaded

Note = dict[str, Any]


def find_sets(folder: Path) -> list[Path]:
    return [each for each in (folder, *sorted(folder.glob("*"))) if (each / "incoming.jsonl").is_file()]


def _read(path: Path) -> list[Note]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def wait_until_compared(cairn: Scratch) -> None:
    backlog, deadline = -1, 0.0
    while now := cairn.as_operator(status.status)["comparison_backlog"]:
        if now != backlog:
            backlog, deadline = now, time.monotonic() + _PATIENCE_S
        elif time.monotonic() > deadline:
            sys.exit(f"The comparer is stuck with {backlog} memories to go.")
        time.sleep(0.5)


def _outcomes(cairn: Scratch, folder: Path, org: str) -> Iterator[tuple[str, float]]:
    """The old notes lie in the organization, and each new one in a team of its own, from where it sees only them."""
    incoming = _read(folder / "incoming.jsonl")
    teams = [f"{org}/team{number}" for number in range(len(incoming))]
    client = cairn.client(cairn.new_org(org, teams))

    def create(note: Note, scope: str) -> Any:
        return client.call("memory_create", title=note.get("title") or "", body=note["text"], scope=scope)

    old = {note["_id"]: create(note, org)["memory"]["id"] for note in _read(folder / "notes.jsonl")}
    cairn.wait_until_embedded()
    wait_until_compared(cairn)
    replies = list(map(create, incoming, teams))
    wait_until_compared(cairn)
    for note, reply in zip(incoming, replies, strict=True):
        links = client.call("memory_get", id=reply["memory"]["id"]).get("links", [])
        suspected = {(link["type"], link["id"]) for link in links if link["state"] == "suspected"}
        if kind := _LINK_TYPES.get(note["label"]):
            yield "similar", old[note["of"]] in [each["id"] for each in reply.get("similar", [])[:3]]
            yield kind, (kind, old[note["of"]]) in suspected
        else:
            yield "false", bool(suspected)
    client.close()


def report(folders: Sequence[Path]) -> None:
    columns = {
        "similar": "Among the first three of `similar`",
        "duplicates": "Duplicates found",
        "contradicts": "Contradictions found",
        "false": "False alarms",
    }
    print(f"\n| Set | {' | '.join(columns.values())} |\n|---{'|---' * len(columns)}|", flush=True)
    with scratch_cairn(comparer="local") as cairn:
        for number, folder in enumerate(folders):
            outcomes, cells = list(_outcomes(cairn, folder, f"conflicts{number}")), []
            for column in columns:
                values = [float(value) for name, value in outcomes if name == column]
                cells.append("{:.0%} ({:.0%}-{:.0%})".format(*mean_and_interval(values)) if values else "-")
            print(f"| {folder.name} | {' | '.join(cells)} |", flush=True)
