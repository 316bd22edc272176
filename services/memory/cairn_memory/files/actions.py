"""Taking in files' bytes. Only a whole file that passed its checks can be named by a revision."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from cairn_core.attachments import as_text, refusal
from cairn_core.secret_scan import SecretScanner
from cairn_db.database import Session
from cairn_memory.notes.store import file_store


@dataclass(frozen=True)
class Part:
    path: str
    sha256: str
    size: int
    offset: int
    data: bytes


def _require_clean(scanner: SecretScanner, last: Part, data: bytes) -> None:
    if sha256(data).hexdigest() != last.sha256:
        raise refusal(last.path, "did not arrive whole, or is not what its `sha256` says. Send it again")
    # A stray byte must not hide a file from the scanner, and without its NULs UTF-16 reads as ASCII.
    text = data.replace(b"\0", b"").decode(errors="replace")
    scanner.refuse_secrets(
        {last.path: text}, has_sentences=as_text(data) is not None or text.count("\ufffd") < len(text) / 10
    )


async def upload_files(session: Session, scanner: SecretScanner, parts: Sequence[Part]) -> None:
    held = await file_store.sizes(session, [part.sha256 for part in parts])
    for part in parts:
        if part.sha256 in held:
            continue
        if part.offset + len(part.data) < part.size:
            await file_store.add_upload(session, part.sha256, part.data, part.offset, is_text=None)
            continue
        data = (await file_store.parts_before(session, part.sha256, part.offset) if part.offset else b"") + part.data
        try:
            await asyncio.to_thread(_require_clean, scanner, part, data)
            await file_store.add_upload(session, part.sha256, data, 0, is_text=as_text(data) is not None)
        finally:
            if part.offset:
                await file_store.drop_parts(session, part.sha256)
