"""JSONL: Cairn's export, or the knowledge graph of the reference MCP memory server."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cairn_cli.importer.formats import cairn_export
from cairn_cli.importer.record import Reading, Record, Remark
from cairn_cli.output import Json
from cairn_client.files import BadFile
from cairn_core.memory_files import FORMAT_KEY

_MAX_BAD_LINES = 20


class _Graph:
    """One memory for each entity, with its observations and the relations that start at it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._types: dict[str, str] = {}
        self._facts: dict[str, list[str]] = defaultdict(list)

    def _texts(self, row: Json, *names: str) -> list[str]:
        for name in names:
            if not (isinstance(row.get(name), str) and row[name].strip()):
                raise BadFile(self._path, f"`{name}` must be text.")
        return [row[name].strip() for name in names]

    def add(self, row: Json) -> None:
        if (kind := str(row.get("type")).strip().lower()) == "relation":
            start, relation, end = self._texts(row, "from", "relationType", "to")
            self._facts[start].append(f"{start} {relation} {end}")
        elif kind == "entity":
            (name,), observations = self._texts(row, "name"), row.get("observations") or []
            if not (isinstance(observations, list) and all(isinstance(text, str) for text in observations)):
                raise BadFile(self._path, "`observations` must be a list of texts.")
            self._types[name] = str(row.get("entityType") or "").strip()
            self._facts[name] += observations
        else:
            raise BadFile(self._path, "It is not an entity, a relation or a line of Cairn's export.")

    def records(self) -> list[Record]:
        records = []
        for name, facts in self._facts.items():
            kind = self._types.get(name, "")
            lines = [f"{name} ({kind})" if kind else name, "", *(f"- {fact}" for fact in dict.fromkeys(facts))]
            tags = [kind[:64].strip()] if kind else []
            records.append(
                Record(self._path, " ".join(name.split()), "\n".join(lines).strip(), "fact", part=name, tags=tags)
            )
        return records


def _rows(path: Path, text: str) -> Iterator[tuple[str, str]]:
    """Yields each JSON row with its place. A graph may also come as one array, or as a `read_graph` reply."""
    if not re.match(r'\s*+(?:\[|\{\s*+\n|\{\s*+"(?:entities|relations)")', text):
        return ((f"Line {number}", line) for number, line in enumerate(text.split("\n"), 1) if line.strip())
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as failure:
        where = f" at line {failure.lineno}" if isinstance(failure, json.JSONDecodeError) else ""
        raise BadFile(path, f"It starts as one JSON document and not as JSON Lines, but breaks{where}.") from None
    if isinstance(whole, dict):
        lists = {"entity": whole.get("entities"), "relation": whole.get("relations")}
        typed = [(kind, row) for kind, rows in lists.items() if isinstance(rows, list) for row in rows]
        whole = [{"type": kind} | row if isinstance(row, dict) else row for kind, row in typed] or [whole]
    return ((f"Item {number}", json.dumps(row)) for number, row in enumerate(whole, 1))


def read(path: Path, text: str, reading: Reading) -> None:
    graph, bad_lines = _Graph(path), 0
    for place, line in _rows(path, text):
        try:
            if not isinstance(row := json.loads(line), dict):
                raise BadFile(path, "It is not a JSON object.")
            if FORMAT_KEY in row:
                reading.records.append(cairn_export.read(path, row))
            else:
                graph.add(row)
        except (BadFile, ValueError, RecursionError) as failure:
            cause = failure.cause if isinstance(failure, BadFile) else "It is not one whole JSON object."
            reading.failed.append(Remark(path, f"{place}: {cause}"))
            if (bad_lines := bad_lines + 1) == _MAX_BAD_LINES:
                reading.failed.append(Remark(path, f"Too many bad lines, so it was not read past {place.lower()}."))
                break
    reading.records += graph.records()
