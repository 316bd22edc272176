"""Webhooks, for the operator. The database must be open as its owner."""

from collections.abc import Sequence
from ipaddress import ip_network

from cairn_core.errors import InvalidArgument, NotFound
from cairn_core.scopes import PERSONAL, scope_path, unknown_scope
from cairn_db.database import Database, Row, Session
from cairn_db.queries import load_queries
from cairn_runtime.addresses import Network
from cairn_runtime.webhooks import already_added, new_webhook

_SQL = load_queries(__file__, "webhooks.sql")


async def notifiers_networks(session: Session) -> list[Network]:
    """Returns CAIRN_WEBHOOK_NETWORKS as the notifier recorded it, so no other process needs the setting."""
    return list(map(ip_network, await session.value(_SQL["networks"])))


async def add_webhook(
    db: Database,
    typed_path: str,
    url: str,
    its_format: str = "",
    events: Sequence[str] = (),
    descendants: bool = False,
    networks: Sequence[Network] = (),
    name: str = "",
) -> str:
    """Adds a webhook, and returns its signing secret."""
    if (path := scope_path(typed_path)) == PERSONAL:
        raise InvalidArgument("Nothing personal is ever delivered. Name a shared scope.")
    async with db.transaction(None) as tx:
        webhook = new_webhook(url, its_format, events, descendants, [*networks, *await notifiers_networks(tx)], name)
        if not (scope_id := await tx.value(_SQL["shared_scope"], path=path)):
            raise unknown_scope(path)
        if not (secret := await tx.value(_SQL["add_webhook"], scope_id=scope_id, **vars(webhook))):
            raise already_added()
        return str(secret)


async def list_webhooks(db: Database) -> list[Row]:
    return await db.session(None).rows(_SQL["list_webhooks"])


async def _find(session: Session, named: str, url: str) -> list[int]:
    """Finds a webhook by its id, or by its scope. If the scope has several, the address picks one."""
    found = await session.rows(_SQL["find_webhooks"], named=named.strip(), path=scope_path(named), url=url.strip())
    if not found:
        raise NotFound("There is no such webhook: see `cairn admin webhook list`.")
    if len(found) > 1 and not url:
        raise InvalidArgument(f"{named} has several webhooks. Name one by its id, from `cairn admin webhook list`.")
    return [row["id"] for row in found]


async def resume_webhook(db: Database, named: str, url: str = "") -> None:
    async with db.transaction(None) as tx:
        await tx.rows(_SQL["resume_webhooks"], ids=await _find(tx, named, url))


async def remove_webhook(db: Database, named: str, url: str = "") -> None:
    async with db.transaction(None) as tx:
        await tx.rows(_SQL["remove_webhooks"], ids=await _find(tx, named, url))
