"""Runs the notifier's statements on the session that it is given."""

from collections.abc import Iterable

from cairn_core.proofs import stored_hash
from cairn_db.database import ParentDeleted, Session
from cairn_db.queries import load_queries
from cairn_notifier.policy import Digest, Event, Invitation, Item, Message, Setback, Webhook
from cairn_runtime.events import Notice

_SQL = load_queries(__file__)


async def announce_settings(session: Session, networks: Iterable[object], has_mail: bool) -> None:
    await session.rows(_SQL["announce_settings"], networks=list(map(str, networks)), has_mail=has_mail)


async def lagging(session: Session, scope_ids: list[int] | None = None) -> list[Notice]:
    """Returns a notice for each webhook that is behind on one of these scopes, or on any scope if none are given."""
    return [Notice(**row) for row in await session.rows(_SQL["lagging"], among=scope_ids)]


async def get_webhook(session: Session, webhook_id: int) -> Webhook | None:
    row = await session.row(_SQL["get_webhook"], id=webhook_id)
    return Webhook(**row) if row else None


async def next_events(session: Session, webhook: Webhook, limit: int) -> list[Event]:
    rows = await session.rows(_SQL["next_events"], id=webhook.id, limit=limit)
    for row in rows:
        row["items"] = [Item(**item) for item in row["items"]]
    return [Event(**row) for row in rows]


async def announced_batches(session: Session, webhook: Webhook) -> list[str]:
    return [row["batch"] for row in await session.rows(_SQL["announced_batches"], id=webhook.id)]


async def record_attempt(session: Session, webhook: Webhook, message: Message, error: str) -> int:
    """Records an attempt to send a message, and returns how many there have been."""
    about = {"type": message.type, "scope_ids": message.scope_ids, "batches": message.batches}
    about["memory_ids"] = list(message.memory_ids)
    try:
        count = await session.value(_SQL["record_attempt"], id=webhook.id, message_id=message.id, error=error, **about)
    except ParentDeleted:
        return 0
    return count or 0


async def end_test(session: Session, webhook: Webhook) -> None:
    await session.rows(_SQL["end_test"], id=webhook.id, test_id=webhook.test_id)


async def mark_failing(session: Session, webhook: Webhook, setback: Setback) -> None:
    await session.rows(_SQL["mark_failing"], id=webhook.id, **vars(setback))


async def mark_working(session: Session, webhook: Webhook) -> None:
    await session.rows(_SQL["mark_working"], id=webhook.id)


async def next_digest(session: Session, spacing_s: float, after_id: int) -> Digest | None:
    row = await session.row(_SQL["next_digest"], spacing_s=spacing_s, after_id=after_id)
    return Digest(**row) if row else None


async def mark_told(session: Session, digest: Digest) -> None:
    await session.rows(_SQL["mark_told"], principal_id=digest.principal_id, until=digest.until)


async def mark_refused(session: Session, digest: Digest, error: str, wait_s: float) -> None:
    await session.rows(_SQL["mark_refused"], principal_id=digest.principal_id, error=error, wait_s=wait_s)


async def take_invitation(session: Session, secret: str, retry_s: float) -> Invitation | None:
    row = await session.row(_SQL["take_invitation"], hash=stored_hash(secret), retry_s=retry_s)
    return Invitation(**row) if row else None


async def record_invitation_mail(session: Session, secret: str, failure: str, wait_s: float = 0) -> None:
    await session.rows(_SQL["record_invitation_mail"], hash=stored_hash(secret), failure=failure, wait_s=wait_s)


async def mail_error(session: Session) -> str:
    return str(await session.value(_SQL["mail_error"]))


async def set_mail_error(session: Session, error: str) -> None:
    await session.rows(_SQL["set_mail_error"], error=error)
