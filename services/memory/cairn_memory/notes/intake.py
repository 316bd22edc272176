"""Every text that is written passes through here."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from cairn_core.content import Content
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_core.text.analysis import analyze_revision
from cairn_db.database import Session
from cairn_memory.notes.policy.content import checked, checked_note
from cairn_memory.notes.store import file_store
from cairn_memory.notes.store.write_store import Draft
from cairn_runtime.settings import Limits

Result = TypeVar("Result")

# Below this, handing work to a thread costs more than the work.
_INLINE_CHARS = 8000


async def _sized(content: Content, work: Callable[[], Result]) -> Result:
    return work() if len(content.body) < _INLINE_CHARS and not content.files else await asyncio.to_thread(work)


@dataclass(frozen=True)
class Intake:
    limits: Limits
    scanner: SecretScanner

    async def content(self, raw: Content) -> Content:
        # Triggers are compiled, and tried on their examples.
        content = await asyncio.to_thread(checked, raw, self.limits) if raw.triggers else checked(raw, self.limits)
        await _sized(content, lambda: self.scanner.refuse_secrets(content.texts))
        return content

    def note(self, field: str, raw: str) -> str:
        note = checked_note(field, raw, self.limits)
        self.scanner.refuse_secrets({field: note})
        return note


async def draft(content: Content, request_key: bytes, request_id: str = "", *, session: Session | None) -> Draft:
    """The session reads the files, for their search terms. A draft that is only compared needs none."""
    files = await file_store.searched_bytes(session, content.files) if session and content.files else []
    terms = await _sized(
        content, lambda: analyze_revision(content.title, content.body, content.tags, content.anchors, files)
    )
    return Draft(content, terms, request_key, request_id)
