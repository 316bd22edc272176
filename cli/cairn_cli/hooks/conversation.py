"""What one conversation was sent, kept between its hooks as a private log with one JSON object on each line."""

import fcntl
import json
import os
import time
import zlib
from contextlib import suppress

from cairn_cli.output import Json
from cairn_client.configuration import user_folder

_KEPT_S = 30 * 24 * 3600
_SUMMARY_MARK = b"<state_snapshot>"  # opens Gemini CLI's summary of a compressed history


def checksums(text: str, with_headings: bool = True) -> list[int]:
    """By line, so that a passage is known inside the whole rule, and a rule from its passages."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not with_headings:
        lines = [line for line in lines if line[0] != "#"] or lines
    return [zlib.crc32(line.encode(errors="replace")) for line in lines]


class Conversation:
    """`note` changes it in memory, and `save` appends those changes to the log."""

    def __init__(self, name: str) -> None:
        self._folder = user_folder("state") / "conversations"
        self._path = self._folder / f"{name.encode(errors='replace').hex()[-200:]}.jsonl" if name else None
        self._unsaved: list[Json] = []
        self.notes: Json = {}
        self.transcript_read = 0
        self._forget()
        self.is_owed_brief = False
        with suppress(OSError, ValueError):  # without its log a hook may repeat itself, and still helps
            for line in self._path.read_bytes().splitlines() if self._path else []:
                self._apply(json.loads(line))

    def _forget(self) -> None:
        self.sent: dict[str, Json] = {}  # by memory
        self.seen: list[str] = []  # for memory_recall
        self.paths: list[str] = []
        self.has_brief, self.is_owed_brief = False, True

    def _apply(self, entry: Json) -> None:
        if entry.get("forgot"):
            self._forget()
        for item in entry.get("sent", ()):
            before = self.sent.get(item["id"])
            lines = before["lines"] if before and before["revision"] == item["revision"] else []
            self.sent[item["id"]] = item | {"lines": [*lines, *item["lines"]]}
            if item["key"] and item["key"] not in self.seen:
                self.seen.append(item["key"])
        if entry.get("has_brief"):
            self.has_brief, self.is_owed_brief = True, False
        self.paths += entry.get("paths", ())
        self.notes |= entry.get("notes", {})
        self.transcript_read = entry.get("transcript_read", self.transcript_read)

    def note(self, **facts: object) -> None:
        if entry := {name: value for name, value in facts.items() if value}:
            self._apply(entry)
            self._unsaved.append(entry)

    def save(self) -> None:
        if self._path and self._unsaved:
            with suppress(OSError):
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with self._path.open("a") as file:
                    fcntl.flock(file, fcntl.LOCK_EX)
                    file.write("".join(json.dumps(entry) + "\n" for entry in self._unsaved))

    def has(self, memory: Json) -> bool:
        """Whether any of this revision was sent."""
        return memory["id"] in self.sent and self.sent[memory["id"]]["revision"] == memory["revision"]

    def holds(self, memory: Json, text: str) -> bool:
        """A passage leaves out or repeats headings, so they count only where the revision has changed."""
        sent = self.sent.get(memory["id"])
        return sent is not None and set(checksums(text, not self.has(memory))) <= set(sent["lines"])

    def notice_compression(self, transcript: str) -> None:
        """Gemini CLI has no event for it, but writes the summary to its transcript."""
        with suppress(OSError), open(transcript, "rb") as file:  # noqa: PTH123
            file.seek(self.transcript_read)
            self.note(forgot=_SUMMARY_MARK in file.read(), transcript_read=file.tell())

    def drop_old_ones(self) -> None:
        with suppress(OSError), os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.stat().st_mtime < time.time() - _KEPT_S:
                    os.unlink(entry)  # noqa: PTH108
