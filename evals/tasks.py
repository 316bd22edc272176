"""How often a right section reaches an agent in 6,000 characters: by recall, by search, and by grep."""

import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cairn_cli.importer.record import Record
from cairn_cli.importer.sync.credentials import masked
from cairn_cli.importer.sync.recall_hints import Hints, as_argument, weight_of
from cairn_core.text.passages import split
from cairn_core.text.stop_words import STOP_WORDS
from cairn_gateway.replies import as_text, fitting
from evals.mcp_client import McpClient, ToolError
from evals.metrics import mean_and_interval
from evals.scratch import Scratch, scratch_cairn
from evals.task_sets import Change, Page, Place, TaskSet

_ROOM = 6000
_MAX_GREP_LINE_CHARS = 300


@dataclass(frozen=True)
class Outcome:
    is_shown: bool
    is_listed: bool = False
    match: str = ""
    text_share: float | None = None


@dataclass(frozen=True)
class _Loaded:
    client: McpClient
    pages: dict[str, Page]  # by memory

    def places(self, entries: Iterable[Any]) -> set[Place]:
        return {Place.of(self.pages[entry["id"]].path, entry["section"]) for entry in entries}

    def recall(self, task: Change) -> Outcome:
        reply = self.client.call("memory_recall", task=task.text, paths=task.paths[:200], max_chars=_ROOM)
        if reply.get("degraded"):
            raise SystemExit(f"The recall was degraded, so its figures would mislead: {reply['degraded']}")
        shown, listed = (bool(task.places & self.places(reply[name])) for name in ("passages", "more"))
        share = sum(len(passage["text"]) for passage in reply["passages"]) / len(as_text(reply))
        return Outcome(shown, listed, reply["match"], share if reply["passages"] else None)

    def _snippet_places(self, hit: Any) -> set[Place]:
        """For a hit that names no section. Its snippet is looked for: the start, middle and end all count."""
        page, snippet = self.pages[hit["id"]], hit["snippet"].strip("…")
        start = page.text.find(snippet)
        return {page.place_at(start + (len(snippet) - 1) * half // 2) for half in range(3)} if start >= 0 else set()

    def search(self, task: Change) -> Outcome:
        reply = self.client.call("memory_search", query=task.text, limit=10)
        hits = fitting(reply["results"], _ROOM - len(reply["notice"]))
        places = [self.places([hit]) if "section" in hit else self._snippet_places(hit) for hit in hits]
        return Outcome(any(task.places & each for each in places), match=reply.get("match", ""))


def send_hints(client: McpClient, pages: dict[str, Page], history: Sequence[Change]) -> None:
    """As `cairn import` would from the repository it No history clears them."""
    for memory_id, page in pages.items():
        hints: Hints = defaultdict(float)
        for section in {passage.section for passage in split(page.text)}:
            for change in (change for change in history if Place.of(page.path, section) in change.places):
                for path in change.paths:
                    hints[section, path] += weight_of(len(change.paths), len(change.places))
        client.call("import_hints", memories=[as_argument(memory_id, hints)])


def _load(cairn: Scratch, data: TaskSet) -> _Loaded:
    """As `cairn import --mask-secrets` would. Each page has as long a source, since that takes room in a reply."""
    org = re.sub("[^a-z0-9]+", "-", data.name.lower()).strip("-")[:60] or "set"
    client, pages = cairn.client(cairn.new_org(org)), {}
    for written in data.pages:
        page = replace(written, text=masked(Record(Path(written.path), written.title, written.text, "")).record.body)
        source = f"https://example.com/acme/{org}/blob/{'0' * 40}/{page.path}"
        try:
            made = client.call("memory_create", title=page.title[:300], body=page.text, scope=org, source=source)
            pages[made["memory"]["id"]] = page
        except ToolError as refusal:  # it then counts as missed
            print(f"{page.path} was refused: {refusal}", file=sys.stderr)
    client.close()  # the server would drop it meanwhile
    cairn.wait_until_embedded(patience_s=600)
    return _Loaded(client, pages)


def grep(data: TaskSet, is_sorted: bool, room: int = _ROOM) -> Callable[[Change], Outcome]:
    """The lines that hold any of the task's words: in file order, or those with the most and rarest first.
    One line of a right section counts as showing it."""
    lines = [(page, line.start(), line.group().lower()) for page in data.pages for line in re.finditer(".+", page.text)]

    def run(task: Change) -> Outcome:
        scores: Counter[int] = Counter()
        for word in set(re.findall(r"\w{3,}", task.text.lower())) - STOP_WORDS:
            found = [at for at, (_, _, text) in enumerate(lines) if word in text]
            scores.update(dict.fromkeys(found, round(100 * math.log(len(lines) / (1 + len(found))))))
        ranked = [lines[at] for at in sorted(scores, key=lambda at: (-scores[at] * is_sorted, at))]
        printed = fitting((f"{page.path}:100:{text[:_MAX_GREP_LINE_CHARS]}" for page, _, text in ranked), room, len)
        return Outcome(any(page.place_at(start) in task.places for page, start, _ in ranked[: len(printed)]))

    return run


def _share(truths: Sequence[bool]) -> str:
    return f"{sum(truths) / len(truths):.0%}" if truths else "-"


def _print_row(name: str, way: str, outcomes: Sequence[Outcome], elsewhere: Sequence[Outcome] = ()) -> None:
    shares = [each.text_share for each in outcomes if each.text_share is not None]
    cells = [
        "{:.0%} ({:.0%}-{:.0%})".format(*mean_and_interval([each.is_shown for each in outcomes])),
        _share([each.is_shown or each.is_listed for each in outcomes if shares]),
        _share([each.match != "strong" for each in outcomes if each.match and each.is_shown]),
        _share([each.match != "strong" for each in elsewhere]),
        f"{sum(shares) / len(shares):.0%}" if shares else "-",
    ]
    print(f"| {name} | {way} | {' | '.join(cells)} |", flush=True)


def report(sets: Sequence[TaskSet], kept_data: Path | None) -> None:
    columns = ("Shown", "Shown or listed", "Not strong: rightly answered", "other sets' tasks", "Passage text")
    print(f"| Tasks | By | {' | '.join(columns)} |\n{'|---' * (len(columns) + 2)}|", flush=True)
    with scratch_cairn(kept_data, comparer="none") as cairn:
        for data in sets:
            loaded, foreign = _load(cairn, data), [task for other in sets if other is not data for task in other.tasks]
            send_hints(loaded.client, loaded.pages, [])
            for way, ask in (("recall", loaded.recall), ("search", loaded.search)):
                _print_row(data.name, way, list(map(ask, data.tasks)), list(map(ask, foreign)))
            if data.history:
                send_hints(loaded.client, loaded.pages, data.history)
                _print_row(data.name, "recall with history", list(map(loaded.recall, data.tasks)))
            for way, is_sorted in (("grep", False), ("grep, best lines first", True)):
                _print_row(data.name, way, list(map(grep(data, is_sorted), data.tasks)))
    print()
