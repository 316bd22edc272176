"""The base class of every feature's gRPC calls."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import TypeVar

from cairn_db.database import Database, Session
from cairn_memory.notes.intake import Intake
from cairn_runtime.rpc import Context, proof_of

Result = TypeVar("Result")

_DEFAULT_ROWS = 20


@dataclass
class Servicer:
    db: Database
    intake: Intake
    written: asyncio.Event

    def session(self, context: Context, scope: str = "") -> Session:
        """Returns a session for a call that is one statement, and so needs no action."""
        return self.db.session(proof_of(context), scope)

    def page_rows(self, asked: int) -> int:
        return min(max(asked, 0) or _DEFAULT_ROWS, self.intake.limits.max_list_rows)

    async def committed(self, change: Awaitable[Result]) -> Result:
        """Awaits a change that writes events, then wakes the relay."""
        result = await change
        self.written.set()
        return result
