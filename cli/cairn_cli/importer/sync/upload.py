"""Sends an import's changes, many to a call, and records on each item what came of it."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from cairn_cli.importer.record import Reading, Remark
from cairn_cli.importer.sync import ended_by
from cairn_cli.importer.sync.item import Action, Item
from cairn_cli.output import Json, quoted
from cairn_client.attachments import send_missing
from cairn_client.transport import Server
from cairn_core.attachments import LocalFile
from cairn_core.content import Content
from cairn_core.errors import Forbidden, InvalidArgument, InvalidState, SecretDetected
from cairn_core.text.validation import require_storable

Plan = list[tuple[Item, Json]]  # each with an ImportChange

_EDITED = "It was edited in Cairn, so this is not the file's text."
_MAX_REMARK_CHARS = 500
_DONE: dict[str, Action] = {
    "create": "created",
    "update": "updated",
    "restore": "restore_requested",
    "withdraw": "updated",
}
_MAX_CHANGES = 50
_MAX_CHARS = 200_000  # a call then takes about a second
_MAX_FILE_BYTES = 2 * 1024 * 1024  # of the changes in one call, since text files are indexed


@dataclass(frozen=True)
class Origin:
    """The repository and commit that the batch's page shows, as the sender's claim."""

    repository: str = ""
    commit: str = ""


def in_calls(texts: Iterable[str], max_count: int, max_chars: int) -> Iterator[list[str]]:
    """Groups texts into calls, as many in each as fit."""
    part: list[str] = []
    chars = 0
    for text in texts:
        if part and (len(part) == max_count or chars + len(text) > max_chars):
            yield part
            part, chars = [], 0
        part.append(text)
        chars += len(text)
    if part:
        yield part


def change_to(entry: Json, action: str, **fields: object) -> Json:
    return {"action": action, "id": entry["id"], "expected_revision": entry["latest_revision"], **fields}


def _files_of(item: Item, change: Json) -> list[LocalFile]:
    return item.record.attached if change.get("content", {}).get("files") else []


def _in_rounds(plan: Plan) -> Iterator[Plan]:
    """Splits the plan by size of files. Uploads expire, so each part is used before the next is uploaded."""
    start = size = 0
    for end, planned in enumerate(plan, 1):
        size += sum(len(file.data) for file in _files_of(*planned))
        if size > _MAX_FILE_BYTES or end == len(plan):
            yield plan[start:end]
            start, size = end, 0


@dataclass
class Writer:
    server: Server
    scope: str
    origin: Origin
    portal_url: str
    reading: Reading  # which takes the notes and failures
    dry_run: bool
    with_secrets: dict[Item, Remark] = field(default_factory=dict)  # each with its failure
    taken: dict[Item, str] = field(default_factory=dict)  # each with the memory that another import made meanwhile

    def _apply(self, part: list[str]) -> list[Json]:
        try:
            return list(
                self.server.call("import_apply", scope=self.scope, changes=part, **vars(self.origin))["results"]
            )
        except InvalidArgument as refusal:  # such as a request that is too large, which may be one change's fault
            if len(part) == 1:
                return [{"error": refusal.code, "message": refusal.message}]
        half = len(part) // 2
        return self._apply(part[:half]) + self._apply(part[half:])

    def _results(self, changes: Sequence[Json]) -> Iterator[Json]:
        """One call at a time, since a scope takes its writes in turn anyway."""
        texts = (json.dumps(change, ensure_ascii=False) for change in changes)
        for part in in_calls(texts, _MAX_CHANGES, _MAX_CHARS):
            yield from self._apply(part)

    def note(self, item: Item, text: str) -> None:
        where = f"{quoted(item.record.title)}: " if item.record.part else ""
        self.reading.notes.append(Remark(item.record.path, where + text))

    def fail(self, item: Item, cause: str, with_title: bool = True) -> None:
        item.action = "failed"
        where = f"{quoted(item.record.title)}: " if item.record.part and with_title else ""
        self.reading.failed.append(Remark(item.record.path, where + cause))

    def show_review(self, item: Item, entry: Json) -> None:
        review, url = entry["review"] if ended_by.open_request(entry) else {}, f"{self.portal_url}/reviews"
        item.review_url = f"{url}/{review['id']}" if review else ""
        item.batch_url = f"{url}/imports/{review['batch_id']}" if review.get("batch_id") else ""

    def _take(self, item: Item, change: Json, result: Json) -> None:
        if result.get("error") == SecretDetected.code and "content" in change:
            self.fail(item, result["message"], with_title=False)
            self.with_secrets[item] = self.reading.failed[-1]
        elif "error" in result and change["action"] == "withdraw":
            self.note(item, f"A request about it no longer holds, but is another's. Reject it: {item.review_url}")
        elif "error" in result:
            self.fail(item, result["message"], with_title=result["error"] != SecretDetected.code)
        elif result.get("is_taken"):
            self.taken[item] = result["id"]
        elif self.dry_run:
            item.action = _DONE.get(change["action"], item.action)
        elif change["action"] not in ("adopt", "refer", "place"):
            if change["action"] != "create" or result.get("created"):
                item.action = _DONE.get(change["action"], item.action)
            item.memory = item.memory or {}
            item.memory.update({"review": {}} | ({"refers_to": []} if change["action"] == "update" else {}) | result)
            self.show_review(item, item.memory)

    def _with_files_sent(self, plan: Plan) -> Plan:
        """Uploads the files, and returns the plan without the changes whose files were refused."""
        try:
            send_missing(self.server, (file for planned in plan for file in _files_of(*planned)))
        except Forbidden:  # a read-only token may make a dry run
            if not self.dry_run:
                raise
        except (InvalidArgument, InvalidState, SecretDetected) as refusal:
            if len(plan) > 1:
                return [kept for planned in plan for kept in self._with_files_sent([planned])]
            self._take(*plan[0], refusal.as_json())
            return []
        return plan

    def send(self, plan: Plan, advance: Callable[[], None] = lambda: None) -> None:
        """Sends the changes. In a dry run the server only checks their texts and files."""
        for part in _in_rounds(plan):
            self._send(self._with_files_sent(part), advance)

    def _send(self, plan: Plan, advance: Callable[[], None]) -> None:
        sent, changes = [], []
        for item, change in plan:
            remarks = [_EDITED] if item.is_edited_in_cairn else item.record.warnings
            change["remark"] = " ".join(remarks)[:_MAX_REMARK_CHARS]
            try:
                require_storable("body", "".join(Content.of(change.get("content", {})).texts.values()))
            except InvalidArgument:
                self.fail(item, "It holds a NUL or a broken Unicode character. Remove it and try again.")
                continue
            if self.dry_run and "content" not in change:
                self._take(item, change, {})
            else:
                sent.append((item, change))
                changes.append(change | {"action": "check"} if self.dry_run else change)
        for (item, change), result in zip(sent, self._results(changes), strict=True):
            self._take(item, change, result)
            advance()

    def ask_approval(self, items: Sequence[Item], advance: Callable[[], None] = lambda: None) -> None:
        plan = []
        for item in items:
            entry = item.memory
            if not entry or entry["status"] != "active" or item.action == "failed" or item.batch_url:
                continue
            waiting = ended_by.open_request(entry)
            if waiting == "approve" or not (waiting or entry.get("approved_revision")):
                plan.append((item, change_to(entry, "review")))
        self.send(plan, advance)
