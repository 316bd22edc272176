"""Leases, which keep two replicas from doing the same work at once.

They only save work: nothing is wrong if one fails.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from uuid import uuid4

from cairn_core.errors import Unavailable
from cairn_db.database import Database
from cairn_runtime.background import in_background

_TERM_S = 5.0  # how long a killed replica's work waits

_TAKE = """
INSERT INTO leases AS l VALUES (%(name)s, %(holder)s, clock_timestamp() + make_interval(secs => %(term_s)s))
ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
WHERE l.holder = excluded.holder OR l.expires_at < clock_timestamp()
RETURNING true
"""
_RELEASE = "DELETE FROM leases WHERE name = %(name)s AND holder = %(holder)s"


@asynccontextmanager
async def lease(db: Database, name: str) -> AsyncIterator[bool]:
    """Tries to take a lease, and yields whether it got it.

    It holds no connection meanwhile, so slow work blocks no call.
    """
    session, holder = db.session(None), uuid4()

    async def take() -> bool:
        return bool(await session.value(_TAKE, name=name, holder=holder, term_s=_TERM_S))

    async def renew() -> None:
        while True:
            await asyncio.sleep(_TERM_S / 3)
            with suppress(Unavailable):
                await take()

    if not await take():
        yield False
        return
    try:
        async with in_background(renew()):
            yield True
    finally:
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(1):
                await session.rows(_RELEASE, name=name, holder=holder)
