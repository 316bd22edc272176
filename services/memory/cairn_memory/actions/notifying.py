"""Managing webhooks and one's digest. The notifier delivers them."""

from collections.abc import Sequence
from uuid import UUID

from cairn_common.errors import InvalidArgument
from cairn_common.proofs import Proof
from cairn_common.webhooks import MAX_WEBHOOKS_PER_SCOPE, already_added, new_webhook
from cairn_db.database import Database, Row
from cairn_db.webhooks import notifiers_networks
from cairn_memory.rules import lifecycle
from cairn_memory.store import memories, notifications


async def get_notifications(db: Database, proof: Proof) -> Row:
    return await notifications.get_notifications(db.session(proof))


async def add_webhook(
    db: Database, proof: Proof, scope: str, url: str, its_format: str, events: Sequence[str], descendants: bool
) -> str:
    """Returns the signing secret."""
    async with db.transaction(proof) as tx:
        destination = await memories.lock_destination(tx, scope)
        decides, webhooks = await notifications.standing(tx, destination)
        if not decides:
            raise lifecycle.needs_decider(destination.scope)
        if webhooks >= MAX_WEBHOOKS_PER_SCOPE:
            raise InvalidArgument(
                f"{destination.scope} already has {webhooks} webhooks. Remove one first.", field="scope"
            )
        webhook = new_webhook(url, its_format, events, descendants, await notifiers_networks(tx))
        if not (secret := await notifications.add_webhook(tx, destination, webhook)):
            raise already_added()
        return secret


async def remove_webhook(db: Database, proof: Proof, webhook_id: UUID) -> None:
    await notifications.remove_webhook(db.session(proof), webhook_id)


async def test_webhook(db: Database, proof: Proof, webhook_id: UUID) -> None:
    await notifications.test_webhook(db.session(proof), webhook_id)


async def set_digest(db: Database, proof: Proof, wanted: bool) -> None:
    await notifications.set_digest(db.session(proof), wanted)


async def stop_digest(db: Database, key: UUID) -> None:
    await notifications.stop_digest(db.session(None), key)
