"""What one conversation was sent, kept between its hooks as a private log with one JSON object on each line.

It holds ids, titles, paths, checksums and errors' patterns, and no command, output or code.
"""

# ruff: noqa: PTH123

import fcntl
import json
import os
import time
import zlib
from collections import Counter
from io import BufferedRandom

from cairn_cli.hooks.place import digest, files_in, open_private, remove_file, replace_file, state_path
from cairn_cli.output import Json

_KEPT_S = 30 * 24 * 3600
_LOCK_PATIENCE_S = 1
_TASK_WAITS_S = 600  # the user may be asked before a subagent starts
_SUMMARY_MARK = b"<state_snapshot>"  # opens Gemini CLI's summary of a compressed history


def checksums(text: str, with_headings: bool = True) -> list[int]:
    """One for each line, so that a passage is recognized inside a whole rule, and a rule from its passages."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not with_headings:
        lines = [line for line in lines if line[0] != "#"] or lines
    return [zlib.crc32(line.encode(errors="replace")) for line in lines]


def logs() -> list[os.DirEntry[str]]:
    return [entry for entry in files_in(state_path("conversations")) if entry.name.endswith(".jsonl")]


def log_path(session: str, agent: str = "") -> str:
    return state_path("conversations", f"{digest(session)}-{digest(agent)}.jsonl") if session else ""


class Conversation:
    """`note` changes it in memory, and `save` appends those changes. Without a path, nothing is kept."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._file: BufferedRandom | None = None
        self._load()

    def _load(self) -> None:
        self.entries: list[Json] = []
        self.unsaved: list[Json] = []
        self.notes: Json = {}  # what `context.choices` keeps between hooks
        self.latest: Json = {}  # the last value of each fact
        self.prompts: list[str] = []  # their digests
        self.attempts: Counter[str] = Counter()  # how often each refused call was tried
        self.steps: list[Json] = []  # edits and commands, for `fixes`
        self._forget()
        self.is_owed_brief = False
        try:
            with open(self._path, "rb") as file:
                data = file.read()
        except OSError:  # without its log a hook may repeat itself, and still helps
            data = b""
        self._size = len(data)
        for line in data.splitlines():
            try:
                self._apply(json.loads(line))
            except ValueError:  # a full disk cut the line short
                continue

    def _forget(self) -> None:
        self.sent: dict[str, Json] = {}  # by memory
        self.seen: list[str] = []  # for memory_recall
        self.paths: list[str] = []
        self.touches: set[str] = set()  # digests of the files that were handled since the last prompt
        self.told: list[str] = []  # the revisions that a trigger has brought
        self.held: list[Json] = []  # entries whose text waits for a hook that the client listens to
        self.has_brief, self.is_owed_brief = False, True
        self.latest.pop("scopes", None)
        self.latest.pop("about_skills", None)
        self.latest.pop("has_stand_in", None)  # the local copy's standing rules, sent in place of the brief

    def _apply(self, entry: Json) -> None:
        self.entries.append(entry)
        self.latest |= entry
        if entry.get("is_new"):
            self.prompts, self.notes, self.attempts, self.steps = [], {}, Counter(), []
            self.latest.pop("asked_to_propose", None)
            self.latest.pop("skills_used", None)
            self.latest.pop("asked_for_lessons", None)
        if "step" in entry:
            self.steps.append(entry["step"])
        if entry.get("forgot"):
            self._forget()
        for memory_id in (item["id"] for item in entry.get("ended", ())):
            self.sent.pop(memory_id, None)
            self.seen = [key for key in self.seen if key != memory_id]
        for item in entry.get("sent", ()):
            lines = self.sent[item["id"]]["lines"] if self.has(item) else []
            self.sent[item["id"]] = item | {"lines": [*lines, *item["lines"]]}
            if item["key"] and item["key"] not in self.seen:
                self.seen.append(item["key"])
        if entry.get("has_brief"):
            self.has_brief, self.is_owed_brief = True, False
        if entry.get("released"):
            self.held = []
        if entry.get("held"):
            self.held.append(entry)
        if entry.get("prompts"):
            self.touches = set()
        self.touches.update(entry.get("touches", ()))
        self.paths += entry.get("paths", ())
        self.told += entry.get("told", ())
        self.prompts += entry.get("prompts", ())
        self.attempts.update(entry.get("attempts", ()))
        self.notes |= entry.get("notes", {})

    def note(self, **facts: object) -> None:
        if entry := {name: value for name, value in facts.items() if value is not None and value is not False}:
            self._apply(entry)
            self.unsaved.append(entry)

    def lock(self) -> bool:
        """Locks the log until `close`. If a parallel hook wrote meanwhile, this reads it again and returns True."""
        try:
            self._file = open(self._path, "ab+", opener=open_private)  # noqa: SIM115
        except OSError:
            return False
        deadline = time.monotonic() + _LOCK_PATIENCE_S
        while time.monotonic() < deadline:
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except OSError:
                time.sleep(0.005)
        if os.fstat(self._file.fileno()).st_size == self._size:
            return False
        self._load()
        return True

    def save(self, **about: object) -> bool:
        """Appends the new entries, each with these fields added. Call `lock` first."""
        data = "".join(json.dumps(about | entry) + "\n" for entry in self.unsaved).encode()
        try:
            return self._file is not None and os.write(self._file.fileno(), data) == len(data)
        except OSError:
            return False

    def close(self) -> None:
        if self._file:
            self._file.close()

    def has(self, memory: Json) -> bool:
        """Whether any of this revision was sent."""
        return memory["id"] in self.sent and self.sent[memory["id"]]["revision"] == memory["revision"]

    def holds(self, memory: Json, text: str) -> bool:
        """Whether every line of this text was sent.

        Headings are compared only if the revision has changed, since a passage may leave them out or repeat them.
        """
        sent = self.sent.get(memory["id"])
        return sent is not None and set(checksums(text, not self.has(memory))) <= set(sent["lines"])

    def notice_compression(self, transcript: str) -> None:
        """Gemini CLI has no event for a compaction, so this looks for the summary in its transcript."""
        try:
            with open(transcript, "rb") as file:
                file.seek(self.latest.get("transcript_read", 0))
                if more := file.read():
                    self.note(forgot=_SUMMARY_MARK in more, transcript_read=file.tell())
        except (OSError, ValueError):
            pass

    @staticmethod
    def drop_old_ones() -> None:
        for entry in files_in(state_path("conversations")):
            remove_file(entry, _KEPT_S)
        for entry in files_in(state_path("tasks")):
            remove_file(entry, _TASK_WAITS_S)

    @staticmethod
    def erase_all_of(account: str) -> None:
        for log in logs():
            if any(account in entry.get("place", ()) for entry in Conversation(log.path).entries):
                remove_file(log)


def leave_task(session: str, agent_type: str, task: str) -> None:
    """Saves the task of a subagent that is about to start. The event for its start does not give the task."""
    path = state_path("tasks", f"{digest(session)}-{time.time_ns()}-{digest(task)}")
    if not any(entry.name.startswith(digest(session)) and entry.name.endswith(digest(task)) for entry in _tasks()):
        replace_file(path, json.dumps([agent_type, task]))


def _tasks() -> list[os.DirEntry[str]]:
    return [entry for entry in files_in(state_path("tasks")) if not remove_file(entry, _TASK_WAITS_S)]


def take_task(session: str, agent_type: str) -> str:
    """Returns the oldest saved task for an agent of this type, and deletes it."""
    for entry in _tasks():
        if entry.name.startswith(digest(session)):
            try:
                with open(entry) as file:
                    its_type, task = json.load(file)
            except (OSError, ValueError):
                continue
            if (not (its_type and agent_type) or its_type == agent_type) and remove_file(entry):
                return str(task)
    return ""
