"""What one conversation was sent, kept between its hooks. The file holds ids, paths and checksums, and no text."""

import fcntl
import json
import os
import time
import zlib
from contextlib import suppress
from typing import IO

from cairn_cli.output import Json
from cairn_client.configuration import user_folder

_KEPT_S = 30 * 24 * 3600
_SUMMARY_MARK = b"<state_snapshot>"  # opens Gemini CLI's summary of a compressed history


def _checksums(text: str) -> set[int]:
    """By line, so that a passage is known inside the whole rule, and a rule from its passages."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return {zlib.crc32(line.encode()) for line in [line for line in lines if line[0] != "#"] or lines}


class Conversation:
    """Hooks for parallel tool calls take turns: the file stays locked until it is closed."""

    def __init__(self, name: str) -> None:
        self._folder = user_folder("state") / "conversations"
        self._file: IO[str] | None = None
        kept: Json = {}
        with suppress(OSError, ValueError):  # without its notes a hook may repeat itself, and still helps
            if name:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._file = (self._folder / f"{name.encode(errors='replace').hex()[-200:]}.json").open("a+")
                fcntl.flock(self._file, fcntl.LOCK_EX)
                self._file.seek(0)
                kept = dict(json.load(self._file))
        self._saved = json.dumps(kept)
        self.lines: dict[str, list[int]] = kept.get("lines", {})  # by memory
        self.seen: list[str] = kept.get("seen", [])  # for memory_recall
        self.paths: list[str] = kept.get("paths", [])
        self.has_brief: bool = kept.get("has_brief", False)
        self.is_owed_brief: bool = kept.get("is_owed_brief", False)
        self.transcript_read: int = kept.get("transcript_read", 0)
        self.timed_out_at: float = kept.get("timed_out_at", 0)
        self.prompts: int = kept.get("prompts", 0)
        self.prompts_with_edits: list[int] = kept.get("prompts_with_edits", [])
        self.has_learned: bool = kept.get("has_learned", False)
        self.was_asked: bool = kept.get("was_asked", False)

    def _write(self, fields: Json) -> bool:
        if not self._file:
            return False
        try:
            self._file.truncate(0)
            self._file.write(text := json.dumps(fields))
            self._file.flush()
        except OSError:
            return False
        self._saved = text
        return True

    def save(self) -> bool:
        return self._write({name: value for name, value in vars(self).items() if name[0] != "_"})

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):  # a full disk
                file.close()

    def note_timeout(self) -> None:
        """And nothing else since the last save, as none of that was printed."""
        self._write(json.loads(self._saved) | {"timed_out_at": time.time()})

    def holds(self, memory_id: str, text: str) -> bool:
        return memory_id in self.lines and _checksums(text) <= set(self.lines[memory_id])

    def add(self, memory_id: str, text: str, key: str = "") -> None:
        self.lines[memory_id] = list({*self.lines.get(memory_id, []), *_checksums(text)})
        if key and key not in self.seen:
            self.seen.append(key)

    def forget(self) -> None:
        """The agent has lost what it was sent."""
        self.lines, self.seen, self.paths, self.has_brief, self.is_owed_brief = {}, [], [], False, True

    def notice_compression(self, transcript: str) -> None:
        """Gemini CLI has no event for it, but writes the summary to its transcript."""
        with suppress(OSError), open(transcript, "rb") as file:  # noqa: PTH123
            file.seek(self.transcript_read)
            if _SUMMARY_MARK in file.read():
                self.forget()
            self.transcript_read = file.tell()

    def drop_old_ones(self) -> None:
        with suppress(OSError), os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.stat().st_mtime < time.time() - _KEPT_S:
                    os.unlink(entry)  # noqa: PTH108
