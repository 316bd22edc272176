"""Gathers one page of a batch: what the maintainer reads in full, what is only listed, and the warnings on each."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, takewhile
from urllib.parse import unquote

from cairn_api.v1 import imports_pb2 as pb
from cairn_api.v1.types_pb2 import Memory
from cairn_portal.pages.files.folder import AMONG_OTHERS_BYTES, Folder, folder_of, needs_reading
from cairn_portal.pages.imports.doubts import doubts_of
from cairn_portal.text.batch_texts import Inspector, Texts, Warned, changes_only, in_full
from cairn_portal.visitor import Visit

MAX_ITEMS = 2000
_ASKED_AT_ONCE = 500
# A page ends with the item that passes either of these, and the rest is on the next.
_MAX_SHOWN_CHARS = 2_000_000
_MAX_READ_CHARS = 40_000_000


def _acts(memory: Memory) -> bool:
    return bool(memory.kind in ("convention", "secret") or memory.triggers or memory.spec.schedule)


@dataclass(frozen=True)
class Line:
    item: pb.BatchItem
    place: str  # the file's path where the source is at the claimed commit, or else the whole source
    size_bytes: int
    warned: Warned
    texts: Texts | None  # none where it is only listed
    doubts: Sequence[pb.Doubt]
    folder: Folder | None  # only where its files must be read

    @property
    def needs_reading(self) -> bool:
        return bool(self.doubts) or self.warned.is_grave or bool(self.folder)


@dataclass
class Sheet:
    batch: pb.Batch
    can_decide: bool
    offset: int
    groups: dict[str, list[Line]] = field(default_factory=lambda: defaultdict(list))
    shown_chars: int = 0
    read_chars: int = 0
    inspector: Inspector = field(default_factory=Inspector)

    @property
    def count(self) -> int:
        return sum(map(len, self.groups.values()))

    @property
    def review_ids(self) -> list[str]:
        return [line.item.review.id for lines in self.groups.values() for line in lines]

    @property
    def is_full(self) -> bool:
        return self.shown_chars > _MAX_SHOWN_CHARS or self.read_chars > _MAX_READ_CHARS

    def _place(self, source: str) -> str:
        for route in ("blob", "-/blob", "src", "src/commit"):
            if source.startswith(prefix := f"{self.batch.repository}/{route}/{self.batch.commit}/"):
                return unquote(source.removeprefix(prefix).partition("?revision=")[0])
        return source

    def add(
        self, items: list[pb.BatchItem], doubts: Mapping[str, Sequence[pb.Doubt]], folder: Folder | None = None
    ) -> None:
        for item in items:
            if self.is_full:
                return
            memory, before = item.memory, item.in_force if item.in_force.id else None
            group, texts = "new", None
            acts = _acts(memory) or _acts(item.in_force)
            if item.review.action == "restore":
                group, texts = "restored", in_full(memory, None) if acts else None
            elif item.review.action != "approve":
                group = "ended"
            elif folder:
                group, texts = "files", in_full(memory, before)
            elif acts:
                group, texts = "conventions", in_full(memory, before)
            elif before:
                group, texts = "edited", changes_only(memory, before)
            if (doubted := doubts.get(item.review.id, ())) and group != "ended":
                texts = in_full(memory, before)
            warned = Warned() if group == "ended" else self.inspector.warnings(memory)
            line = Line(item, self._place(memory.source), len(memory.body.encode()), warned, texts, doubted, folder)
            self.groups[group].append(line)
            self.shown_chars += len(texts.body) + sum(each.ByteSize() for each in memory.triggers) if texts else 0
            self.shown_chars += folder.shown_chars if folder else 0
            self.read_chars += sum(entry.file.size for entry in folder.entries) if folder else 0
            self.read_chars += len(memory.body) + len(item.in_force.body)
            memory.body = item.in_force.body = ""


def _has_files_to_read(item: pb.BatchItem) -> bool:
    return item.review.action in ("approve", "restore") and needs_reading(item.memory)


async def _open_items(visit: Visit, batch_id: str, review_ids: list[str]) -> AsyncIterator[list[pb.BatchItem]]:
    while review_ids:
        request = pb.GetBatchItemsRequest(id=batch_id, review_ids=review_ids[:_ASKED_AT_ONCE])
        found = await visit.call(visit.services.imports.GetBatchItems, request)
        yield [item for item in found.items if item.review.state == "open"]
        review_ids = review_ids[found.answered :]


async def get_batch(visit: Visit, batch_id: str, offset: int = 0, limit: int = 0) -> pb.GetBatchResponse:
    request = pb.GetBatchRequest(id=batch_id, offset=offset, limit=limit)
    return await visit.call(visit.services.imports.GetBatch, request)


async def gather_sheet(visit: Visit, batch_id: str, offset: int) -> Sheet:
    found = await get_batch(visit, batch_id, offset, MAX_ITEMS)
    sheet = Sheet(found.batch, found.can_decide, offset)
    async for items in _open_items(visit, batch_id, list(found.open_review_ids)):
        doubts = await doubts_of(visit, [item.review.id for item in items])
        for has_files, alike in groupby(items, _has_files_to_read):
            if not has_files:
                await asyncio.to_thread(sheet.add, list(alike), doubts)
                continue
            for item in takewhile(lambda _: not sheet.is_full, alike):
                folder = await folder_of(
                    visit, item.memory, item.in_force if item.in_force.id else None, AMONG_OTHERS_BYTES
                )
                await asyncio.to_thread(sheet.add, [item], doubts, folder)
        if sheet.is_full:
            break
    for lines in sheet.groups.values():
        lines.sort(key=lambda line: not line.needs_reading)
    return sheet
