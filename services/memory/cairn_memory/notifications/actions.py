"""Adding a webhook."""

from collections.abc import Sequence

from cairn_core.errors import Forbidden, InvalidArgument
from cairn_core.proofs import Proof
from cairn_db.database import Database
from cairn_db.operator.webhooks import notifiers_networks
from cairn_memory.notes.policy import lifecycle
from cairn_memory.notes.store import write_store
from cairn_memory.notifications import store
from cairn_runtime.webhooks import MAX_WEBHOOKS_PER_SCOPE, already_added, new_webhook


async def add_webhook(
    db: Database,
    proof: Proof,
    scope: str,
    url: str,
    its_format: str,
    events: Sequence[str],
    descendants: bool,
    name: str = "",
) -> str:
    """Returns the signing secret."""
    async with db.transaction(proof) as tx:
        destination = await write_store.lock_destination(tx, scope)
        decides, decides_below, webhooks = await store.standing(tx, destination)
        if not decides:
            raise lifecycle.needs_decider(destination.scope)
        if descendants and not decides_below:
            raise Forbidden(
                f"A webhook for the scopes below {destination.scope} needs a maintainer's grant that cascades to them.",
                needs="maintainer",
            )
        if webhooks >= MAX_WEBHOOKS_PER_SCOPE:
            raise InvalidArgument(
                f"{destination.scope} already has {webhooks} webhooks. Remove one first.", field="scope"
            )
        webhook = new_webhook(url, its_format, events, descendants, await notifiers_networks(tx), name)
        if not (secret := await store.add_webhook(tx, destination, webhook)):
            raise already_added()
        return secret
