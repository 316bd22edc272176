"""Which events become commits, what those say, and where a memory's file lies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from cairn_core.scopes import scope_folder

# The events that change a memory's text, trust or status. Flags, links and review requests do not.
VERBS = {
    "created": "Create",
    "revised": "Revise",
    "approved": "Approve",
    "approval_withdrawn": "Withdraw the approval of",
    "edit_rejected": "Reject an edit of",
    "edit_withdrawn": "Withdraw an edit of",
    "rejected": "Reject",
    "retired": "Retire",
    "superseded": "Supersede",
    "promoted": "Promote",
    "restored": "Restore",
    "purged": "Purge",
}
# These change without a commit, so a file would show them stale.
UNMIRRORED_FIELDS = ("flags", "proposed", "supersedes", "supersedes_all", "supersedes_omitted", "pinned")

SHARD = re.compile(r"_[0-9a-f]{2}")
OWN_FOLDER = re.compile(r"[a-z0-9_][a-z0-9._-]*")
_MAX_PUSHED_FILE_BYTES = 20 * 1024 * 1024
_MAX_SAID_BYTES = 16_384
_METER = re.compile(r"(?m)(?:^|(?<=\r))[\w ]{1,40}: +\d+% \(\d+/\d+\)[^\r\n]*")
_FILE_NAME = re.compile(r"[^/]*--([0-9a-f-]{36})\.md")


@dataclass(frozen=True)
class Mirror:
    id: int
    remote: str
    ssh_key: str
    head: str | None  # '' where there is no branch yet; None until the branch has been looked at
    is_in_doubt: bool  # a push or a failure came after the branch was last seen
    unseen_s: float = 0  # since the remote last answered
    pushed_s_ago: Sequence[float] = ()


@dataclass(frozen=True)
class Event:
    scope_id: int
    scope: str
    seq: int
    type: str
    memory_id: str
    revision: int | None
    actor: dict[str, str]
    at: datetime
    memory: dict[str, Any] | None  # as it was served after the event; None once it is purged
    replays: int | None = None  # the event in the dead letters that it stands in for

    @property
    def is_commit(self) -> bool:
        return self.type == "purged" or (self.type in VERBS and self.memory is not None)

    @property
    def files(self) -> list[dict[str, Any]]:
        return list(self.memory.get("files", ())) if self.memory else []


@dataclass(frozen=True)
class Cursor:
    scope_id: int
    scope: str
    seq: int | None  # None for a scope that was deleted


def push_wait_s(pushed_s_ago: Sequence[float], a_minute: int) -> float:
    """How long to wait before a push.

    Each push doubles the wait, so the first few go at once and no minute has too many.
    """
    recent = [ago for ago in pushed_s_ago if ago < 60]
    if not recent or not a_minute:
        return 0
    if len(recent) >= a_minute:
        return 60 - max(recent)
    return max(0, 60 / a_minute / 2.0 ** min(a_minute - 2 - len(recent), 16) - min(recent))


def for_one_push(events: Sequence[Event]) -> list[Event]:
    """Returns the first events, up to the one whose files fill a push. A push is built in memory."""
    seen: set[str] = set()
    size = 0
    for count, event in enumerate(events, 1):
        size += sum(file["size"] for file in event.files if file["sha256"] not in seen)
        seen.update(file["sha256"] for file in event.files)
        if size > _MAX_PUSHED_FILE_BYTES:
            return list(events[:count])
    return list(events)


def memory_folder(event: Event) -> str:
    """Spreads a scope's files over 256 folders, since a commit rewrites the listing of each folder above its file."""
    return f"{scope_folder(event.scope)}/_{event.memory_id[:2]}"


def folders_down_to(folder: str) -> list[str]:
    """Lists the folders from the root, which is '', down to this one."""
    parts = folder.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts) + 1)]


def hosts_words(said: bytes) -> str:
    """Returns what a git host said, without progress meters and banners.

    A file's name holds a title, so it is cut to the memory's id.
    """
    lines = _METER.sub("", said[-_MAX_SAID_BYTES:].decode(errors="replace"))
    words = [_FILE_NAME.sub(r"\1", word[-300:]) for word in lines.split() if any(map(str.isalnum, word))]
    return " ".join(words)


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() and c not in "<>" else " " for c in text).strip()


def author(event: Event) -> str:
    return f"{_one_line(event.actor['name']) or 'unknown'} <cairn@cairn.invalid>"


def message(event: Event, file_name: str) -> str:
    """Returns a commit's message.

    It never quotes a title or reason, since a git host acts on phrases such as `closes #12` and `[skip ci]`.
    """
    subject = event.memory_id if event.type == "purged" else file_name.rpartition("--")[0]
    trailers = {
        "Memory": event.memory_id,
        "Revision": event.revision,
        "Trust": event.memory and event.memory["trust"],
        "Status": event.memory and event.memory["status"],
        "Via": event.actor["via"],
        "Event": f"{event.scope} {event.seq} {event.type}",
    }
    lines = [f"Cairn-{name}: {value}\n" for name, value in trailers.items() if value]
    return f"{VERBS[event.type]} {subject}\n\n{''.join(lines)}"
