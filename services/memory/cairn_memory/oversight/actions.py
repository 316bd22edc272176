"""What waits for a maintainer, how a scope is doing, and who did what."""

from cairn_core.proofs import Proof
from cairn_db.database import Database, Row
from cairn_memory.oversight import store
from cairn_memory.oversight.policy import AuditFilter, QueueFilter
from cairn_memory.reviews import store as reviews


async def list_queue(db: Database, proof: Proof, asked: QueueFilter) -> Row:
    return await store.list_queue(db.session(proof), asked)


async def list_reviews(db: Database, proof: Proof, scope: str, limit: int, offset: int) -> Row:
    return await reviews.list_reviews(db.session(proof), scope, limit, offset)


async def get_overview(db: Database, proof: Proof, scope: str) -> Row:
    return await store.get_overview(db.session(proof, scope), scope)


async def list_audit(db: Database, proof: Proof, asked: AuditFilter) -> tuple[list[Row], bool]:
    return await store.list_audit(db.session(proof), asked)
