"""Receives files' bytes. A revision can name a file only once all of it has arrived and passed the checks."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from cairn_core.attachments import as_text, refusal
from cairn_core.errors import InvalidArgument, InvalidState, SecretDetected
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_db.database import Session
from cairn_memory.notes.store import file_store

_OVERLAP_BYTES = 4000


@dataclass(frozen=True)
class Part:
    path: str
    sha256: str
    size: int
    offset: int
    data: bytes

    @property
    def is_last(self) -> bool:
        return self.offset + len(self.data) == self.size


def _refuse_secrets(scanner: SecretScanner, path: str, data: bytes, with_sentences: bool) -> None:
    """Scans bytes for credentials.

    Bad bytes are replaced so that they hide nothing, and NULs are dropped so that UTF-16 reads as ASCII.
    """
    text = data.replace(b"\0", b"").decode(errors="replace")
    is_mostly_text = as_text(data) is not None or text.count("\ufffd") < len(text) / 10
    scanner.refuse_secrets({path: text}, has_sentences=with_sentences and is_mostly_text)


async def _scan_part(session: Session, scanner: SecretScanner, part: Part) -> None:
    """Scans one part of a file. Looking for passwords in sentences is too slow to do on a whole file in one call."""
    start = max(part.offset - _OVERLAP_BYTES, 0)
    lead = (await file_store.parts_before(session, part.sha256, part.offset, start))[-_OVERLAP_BYTES:]
    data = lead + part.data
    if not part.is_last and (line_end := data.rfind(b"\n", -_OVERLAP_BYTES // 2)) >= 0:
        data = data[:line_end]  # half of a placeholder may look real, and the next part's lead has the line whole
    try:
        await asyncio.to_thread(_refuse_secrets, scanner, part.path, data, True)
    except SecretDetected:  # again, for the line's number in the file
        lines = (await file_store.parts_before(session, part.sha256, part.offset))[:start].count(b"\n")
        await asyncio.to_thread(_refuse_secrets, scanner, part.path, b"\n" * lines + data, True)
        raise


def _require_whole(scanner: SecretScanner, last: Part, data: bytes) -> None:
    if sha256(data).hexdigest() != last.sha256:
        raise refusal(last.path, "did not arrive whole, or is not what its `sha256` says. Send it again")
    if last.offset:  # a private key may lie across two parts
        _refuse_secrets(scanner, last.path, data, with_sentences=False)


async def _take(session: Session, scanner: SecretScanner, part: Part) -> None:
    await _scan_part(session, scanner, part)
    if not part.is_last:
        await file_store.add_upload(session, part.sha256, part.data, part.offset, is_text=None)
        return
    data = await file_store.parts_before(session, part.sha256, part.offset) + part.data
    await asyncio.to_thread(_require_whole, scanner, part, data)
    await file_store.add_upload(session, part.sha256, data, 0, is_text=as_text(data) is not None)
    if part.offset:
        await file_store.drop_parts(session, part.sha256)


async def upload_files(session: Session, scanner: SecretScanner, parts: Sequence[Part]) -> None:
    """Stores the parts. An interrupted call keeps the earlier ones, and can be sent again."""
    held = await file_store.sizes(session, [part.sha256 for part in parts])
    for part in (part for part in parts if part.sha256 not in held):
        try:
            await _take(session, scanner, part)
        except (InvalidArgument, InvalidState, SecretDetected):
            await file_store.drop_parts(session, part.sha256)
            raise
