"""Recording use, and reading the inbox."""

from collections.abc import Iterable, Mapping
from uuid import UUID

from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.replies import LIST_BYTES, first_that_fit
from cairn_memory.usage.policy import CONFIRMATION_WORTH, IDLE_DAYS, JUNK_DAYS

_SQL = load_queries(__file__)


async def confirm_memory(session: Session, memory_id: UUID, revision: int) -> bool:
    return bool(await session.value(_SQL["confirm_memory"], id=memory_id, revision=revision))


async def record_use(session: Session, served: Mapping[UUID, int]) -> None:
    await session.rows(_SQL["record_use"], ids=list(served), times=list(served.values()))


async def listening(session: Session, paths: Iterable[str]) -> dict[str, int]:
    """Returns the ids of the given scopes that keep unanswered questions."""
    return {row["path"]: row["id"] for row in await session.rows(_SQL["listening"], paths=list(paths))}


async def record_question(session: Session, scope_id: int, key: bytes, text: str) -> None:
    await session.rows(_SQL["record_question"], scope_id=scope_id, key=key, text=text)


async def expire_questions(session: Session) -> None:
    await session.rows(_SQL["expire_questions"])


async def listen_to_questions(session: Session, scope: str, wanted: bool) -> bool:
    return bool(await session.value(_SQL["listen_to_questions"], scope=scope, wanted=wanted))


async def get_inbox(session: Session, scope: str, limit: int) -> Row:
    """Returns the fields of the gRPC message GetInboxResponse."""
    days = {"idle_days": IDLE_DAYS, "junk_days": JUNK_DAYS}
    (row,) = await session.rows(
        _SQL["get_inbox"], scope=scope, limit=limit, confirmation_worth=CONFIRMATION_WORTH, **days
    )
    lists: Row = row.pop("lists") or {}
    return row | {name: first_that_fit(items, LIST_BYTES // len(lists)) for name, items in lists.items()} | days
