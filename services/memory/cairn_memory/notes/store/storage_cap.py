"""The cap on what an organization stores, which PostgreSQL applies to each new revision."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from cairn_core.errors import InvalidState, Unavailable
from cairn_db.database import Database, StatementFailed
from cairn_runtime.replica import NotYet
from cairn_runtime.telemetry import metrics

_FULL = "CA002"


async def announce_cap(db: Database, org_bytes: int) -> None:
    metrics.LIMITED_CALLS.add(0, "org_storage")  # a rate cannot see a series' first step
    try:
        await db.session(None).rows(
            "UPDATE storage_cap SET org_bytes = %(cap)s WHERE org_bytes <> %(cap)s", cap=org_bytes
        )
    except Unavailable:
        raise NotYet("PostgreSQL closed the connection.") from None


@contextmanager
def explained_when_full() -> Iterator[None]:
    try:
        yield
    except (StatementFailed, psycopg.Error) as failure:  # inside a transaction, it is still the driver's
        if failure.sqlstate != _FULL:
            raise
        metrics.LIMITED_CALLS.add(1, "org_storage")
        raise InvalidState(
            "Your organization has no room left for this text, so it was not stored. Retiring frees no room. "
            "A maintainer can delete a scope, or the operator can raise CAIRN_ORG_STORAGE_LIMIT.",
            cap="org_storage",
        ) from None
