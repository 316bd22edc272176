"""Managing webhooks and one's digest. The notifier delivers them."""

from collections.abc import Sequence
from uuid import UUID

from cairn_core.errors import InvalidArgument
from cairn_core.proofs import Proof
from cairn_db.database import Database, Row
from cairn_db.operator.webhooks import notifiers_networks
from cairn_memory.notes import lifecycle, write_store
from cairn_memory.notifications import store
from cairn_runtime.webhooks import MAX_WEBHOOKS_PER_SCOPE, already_added, new_webhook


async def get_notifications(db: Database, proof: Proof) -> Row:
    return await store.get_notifications(db.session(proof))


async def add_webhook(
    db: Database, proof: Proof, scope: str, url: str, its_format: str, events: Sequence[str], descendants: bool
) -> str:
    """Returns the signing secret."""
    async with db.transaction(proof) as tx:
        destination = await write_store.lock_destination(tx, scope)
        decides, webhooks = await store.standing(tx, destination)
        if not decides:
            raise lifecycle.needs_decider(destination.scope)
        if webhooks >= MAX_WEBHOOKS_PER_SCOPE:
            raise InvalidArgument(
                f"{destination.scope} already has {webhooks} webhooks. Remove one first.", field="scope"
            )
        webhook = new_webhook(url, its_format, events, descendants, await notifiers_networks(tx))
        if not (secret := await store.add_webhook(tx, destination, webhook)):
            raise already_added()
        return secret


async def remove_webhook(db: Database, proof: Proof, webhook_id: UUID) -> None:
    await store.remove_webhook(db.session(proof), webhook_id)


async def test_webhook(db: Database, proof: Proof, webhook_id: UUID) -> None:
    await store.test_webhook(db.session(proof), webhook_id)


async def set_digest(db: Database, proof: Proof, wanted: bool) -> None:
    await store.set_digest(db.session(proof), wanted)


async def stop_digest(db: Database, key: UUID) -> None:
    await store.stop_digest(db.session(None), key)
