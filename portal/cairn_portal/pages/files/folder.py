"""A revision's files as its reviewer sees them: the tree, what changed, and what can act."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from markupsafe import Markup

from cairn_api.v1.files_pb2 import ReadFilesRequest
from cairn_api.v1.types_pb2 import File, Memory
from cairn_core.attachments import IMAGE_TYPES, LocalFile, as_text, image_type
from cairn_core.kinds.skills import SKILL_FILE, Power, powers, problems
from cairn_portal.forms import Fields, url
from cairn_portal.pages.files.links import file_url
from cairn_portal.text.batch_texts import changed_lines
from cairn_portal.text.revealing import count_hidden, disguised_words, revealed
from cairn_portal.visitor import Visit

ALONE_BYTES = 1_000_000  # of text, on a memory's or a review's own page
AMONG_OTHERS_BYTES = 100_000


@dataclass
class Entry:
    file: File
    before: File | None  # the same path in the revision that this is compared with
    change: str  # added, changed or removed; empty where it is the same, or nothing is compared
    is_image: bool = False
    is_text: bool = False
    acts: bool = False
    shown: Markup | None = None  # its text, or what changed in it; none where the page has no room
    is_deceptive: bool = False

    @property
    def url(self) -> str:
        return file_url(self.file)

    @property
    def former_url(self) -> str:
        """The URL of the file's previous version. Empty if its content did not change."""
        return file_url(self.before) if self.before and self.before.sha256 != self.file.sha256 else ""

    @property
    def page_url(self) -> str:
        before = self.before.sha256 if self.before and self.former_url else ""
        return url(f"/files/{self.file.sha256}", Fields(path=self.file.path, before=before))


@dataclass(frozen=True)
class Folder:
    entries: list[Entry]  # in the order of reading
    is_compared: bool
    powers: list[tuple[Power, bool]]  # each with whether it is new
    problems: list[str]

    @property
    def to_read(self) -> list[Entry]:
        return [e for e in self.entries if e.change != "removed" and (e.change or not self.is_compared)]

    @property
    def unshown(self) -> list[Entry]:
        return [entry for entry in self.to_read if entry.shown is None and (entry.is_text or not entry.is_image)]

    @property
    def shown_chars(self) -> int:
        return sum(len(entry.shown or "") for entry in self.entries)


def needs_reading(*memories: Memory) -> bool:
    """Whether approving takes more than a look at the text: for a skill, or for files other than pictures."""
    return any(memory.kind == "skill" or not all(map(_is_picture, memory.files)) for memory in memories)


def _is_picture(file: File) -> bool:
    return PurePosixPath(file.path).suffix.lower() in IMAGE_TYPES and not file.executable


async def read_files(visit: Visit, hashes: Iterable[str]) -> dict[str, bytes]:
    wanted, begun = list(dict.fromkeys(hashes)), bytearray()
    held: dict[str, bytes] = {}
    while asked := wanted[len(held) :]:
        request = ReadFilesRequest(sha256=asked, offset=len(begun))
        for part in (await visit.call(visit.services.files.ReadFiles, request)).parts:
            begun += part.data
            if len(begun) >= part.size:
                held[part.sha256], begun = bytes(begun), bytearray()
    return held


def text_or_changes(text: str, former: bytes | None) -> Markup:
    old = None if former is None else as_text(former)
    return revealed(text) if old is None or old == text else changed_lines(old, text)


def _entries(memory: Memory, before: Memory | None) -> list[Entry]:
    former = {file.path: file for file in before.files} if before else {}
    entries = []
    for file in memory.files:
        old = former.pop(file.path, None)
        entries.append(Entry(file, old, "" if not before or old == file else "changed" if old else "added"))
    return entries + [Entry(file, None, "removed") for file in former.values()]


def _powers(memory: Memory | None, held: Mapping[str, bytes]) -> list[Power]:
    if not memory:
        return []
    found = powers(LocalFile(file.path, held.get(file.sha256, b""), file.executable) for file in memory.files)
    return found if memory.kind == "skill" else [power for power in found if power.kind == "script"]


def _folder(memory: Memory, before: Memory | None, held: Mapping[str, bytes], room: int) -> Folder:
    entries, acting, former = _entries(memory, before), _powers(memory, held), set(_powers(before, held))
    acting_paths, unloadable = {power.path for power in acting}, []
    for entry in entries:
        entry.acts = entry.file.path in acting_paths
    entries.sort(key=lambda e: (not e.change, e.file.path != SKILL_FILE, not e.acts, e.file.path))
    for entry in entries:
        data = held.get(entry.file.sha256)
        entry.is_image = data is None or bool(image_type(data))
        if data is None or (text := as_text(data)) is None:
            continue
        entry.is_text, old = True, held.get(entry.before.sha256) if entry.before else None
        if (size := max(len(data), len(old or b""))) <= room:
            room -= size
            entry.shown = text_or_changes(text, old)
            entry.is_deceptive = bool(count_hidden(text.removeprefix("\ufeff")) or disguised_words(text))
        if memory.kind == "skill" and entry.file.path == SKILL_FILE:
            unloadable = problems(text)
    return Folder(
        entries, bool(before), [(power, bool(before) and power not in former) for power in acting], unloadable
    )


async def folder_of(visit: Visit, memory: Memory, before: Memory | None, room: int = ALONE_BYTES) -> Folder | None:
    """With at most `room` bytes of text. A page's pictures are not read: the browser fetches them."""
    sides = [memory, *([before] if before else [])]
    if not (files := [file for side in sides for file in side.files]):
        return None
    held = await read_files(visit, (file.sha256 for file in files if needs_reading(*sides)))
    return await asyncio.to_thread(_folder, memory, before, held, room)
