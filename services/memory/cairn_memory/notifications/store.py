"""Webhooks and the digest, as far as people manage them."""

from uuid import UUID

from cairn_core.errors import Forbidden
from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.lifecycle import Destination, not_found
from cairn_runtime.webhooks import NewWebhook

_SQL = load_queries(__file__)


async def get_notifications(session: Session) -> Row:
    """Returns the fields of the gRPC message GetNotificationsResponse."""
    (row,) = await session.rows(_SQL["get_notifications"])
    return row


async def standing(session: Session, scope: Destination) -> tuple[bool, bool, int]:
    """Returns whether the caller maintains the scope, whether also all below it, and its number of webhooks."""
    (row,) = await session.rows(_SQL["standing"], scope_id=scope.scope_id)
    return row["decides"], row["decides_below"], row["webhooks"]


async def add_webhook(session: Session, scope: Destination, webhook: NewWebhook) -> str | None:
    secret: str | None = await session.value(_SQL["add_webhook"], scope_id=scope.scope_id, **vars(webhook))
    return secret


async def _change(session: Session, statement: str, webhook_id: UUID) -> None:
    if await session.value(_SQL[statement], id=webhook_id):
        return
    if await session.value(_SQL["is_visible"], id=webhook_id):
        raise Forbidden("This webhook is the operator's, or covers more than you maintain.", needs="maintainer")
    raise not_found("webhook")


async def remove_webhook(session: Session, webhook_id: UUID) -> None:
    await _change(session, "remove_webhook", webhook_id)


async def test_webhook(session: Session, webhook_id: UUID) -> None:
    await _change(session, "test_webhook", webhook_id)


async def resume_webhook(session: Session, webhook_id: UUID) -> None:
    await _change(session, "resume_webhook", webhook_id)


async def set_digest(session: Session, wanted: bool) -> None:
    if not await session.value(_SQL["set_digest"], wanted=wanted):
        raise Forbidden("Only a person in the portal has a digest.", needs="a browser")


async def address_digest(session: Session, email: str) -> None:
    await session.rows(_SQL["address_digest"], email=email)


async def stop_digest(session: Session, key: UUID) -> None:
    if not await session.value(_SQL["stop_digest"], key=key):
        raise not_found("digest")
