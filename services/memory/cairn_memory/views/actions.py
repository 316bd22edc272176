"""Saving a view."""

from uuid import UUID

from cairn_core.errors import InvalidArgument
from cairn_core.proofs import Proof
from cairn_core.scopes import PERSONAL
from cairn_db.database import Database
from cairn_memory.notes.policy import lifecycle
from cairn_memory.notes.store import write_store
from cairn_memory.views import store
from cairn_memory.views.policy import MAX_VIEWS_PER_SCOPE, View


async def save_view(db: Database, proof: Proof, kept_in: str, view: View) -> UUID:
    async with db.transaction(proof) as tx:
        destination = await write_store.lock_destination(tx, kept_in or PERSONAL)
        lifecycle.require_writer(destination)
        if twin := await store.find_view(tx, destination, view):
            return twin  # a retry
        if await store.count_views(tx, destination) >= MAX_VIEWS_PER_SCOPE:
            raise InvalidArgument(
                f"{destination.scope} already keeps {MAX_VIEWS_PER_SCOPE} views. Delete one first.", field="kept_in"
            )
        return await store.save_view(tx, destination, view)
