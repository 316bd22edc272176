"""Reads one memory, or lists many."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from uuid import UUID

from cairn_core.proofs import Proof
from cairn_core.scopes import PERSONAL
from cairn_db.database import Database, Row
from cairn_memory.notes.actions.restores import find_replacement
from cairn_memory.notes.policy.listing import Listing
from cairn_memory.notes.store import link_store, read_store
from cairn_memory.reviews import store as review_store
from cairn_runtime.rows import MemoryRow, ReviewRow


@dataclass(frozen=True)
class Found:
    memory: MemoryRow
    role: str
    review: ReviewRow | None
    open_flags: list[Row]
    history: list[MemoryRow] = field(default_factory=list)
    events: list[Row] = field(default_factory=list)
    replacement: Row | None = None
    open_reviews: list[ReviewRow] = field(default_factory=list)
    links: list[Row] = field(default_factory=list)
    links_omitted: int = 0
    served: int = 0
    last_used_at: str | None = None


async def get_memory(
    db: Database,
    proof: Proof,
    memory_id: UUID,
    revision: int,
    as_of: datetime | None,
    with_history: bool,
    with_flags: bool,
    lean_history: bool = False,
) -> Found:
    session = db.session(proof)
    row = await read_store.get_with_role(session, memory_id, revision, as_of)
    has_reviews = as_of is None and row["memory"]["scope"] != PERSONAL
    known = await review_store.reviews_of(session, memory_id) if has_reviews else []
    return Found(
        **row | ({} if as_of else await link_store.surroundings(session, row["memory"])),
        review=next(iter(known), None),
        open_reviews=[review for review in known if review["state"] == "open"],
        open_flags=await read_store.open_flags(session, memory_id) if with_flags else [],
        replacement=await find_replacement(session, row["memory"]) if with_flags else None,
        history=await read_store.history(session, memory_id, as_of, lean_history) if with_history else [],
        events=await read_store.events(session, memory_id, as_of) if with_history else [],
    )


async def list_memories(db: Database, proof: Proof, listing: Listing) -> read_store.Page:
    session = db.session(proof, "" if listing.descendants else listing.filter.scope)
    page = await read_store.list_memories(session, listing)
    return page if listing.as_of else replace(page, results=await link_store.signalled(session, page.results))
