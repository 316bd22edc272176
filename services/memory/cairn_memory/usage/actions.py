"""Signals of use: confirmations, counts, and the questions that found nothing."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from uuid import UUID

from cairn_core.content import digest
from cairn_core.errors import Forbidden, InvalidArgument, SecretDetected
from cairn_core.proofs import Proof
from cairn_core.text.analysis import analyze_query
from cairn_db.database import Database
from cairn_memory.notes.actions.writes import Outcome
from cairn_memory.notes.intake import Intake
from cairn_memory.notes.policy import lifecycle
from cairn_memory.notes.store import link_store, read_store, write_store
from cairn_memory.usage import store
from cairn_runtime.events import log_failure

_EXPIRY_S = 3600


async def confirm_memory(db: Database, proof: Proof, memory_id: UUID, revision: int) -> Outcome:
    async with db.transaction(proof) as tx:
        memory = await write_store.lock_memory(tx, memory_id)
        if memory.read_only:
            raise Forbidden("A read-only token cannot confirm.", needs="a token that is not read-only")
        lifecycle.require_status(memory, "active")
        shown = await read_store.get_memory(tx, memory_id, revision)
        remark = ""
        if not await store.confirm_memory(tx, memory_id, revision):
            remark = "You wrote this revision, so your confirmation does not count."
        elif revision != memory.served_revision:
            remark = f"It counts for revision {revision}, but readers get revision {memory.served_revision}."
        return Outcome((await link_store.signalled(tx, [shown]))[0], remark=remark)


async def record_use(
    db: Database, intake: Intake, proof: Proof, served: Mapping[UUID, int], unanswered: Sequence[tuple[str, str]]
) -> None:
    """Records counts of use, and questions with their scopes' paths.

    A question that seems to hold a credential is dropped.
    """
    session = db.session(proof)
    if served:
        await store.record_use(session, served)
    listening = await store.listening(session, {scope for scope, _ in unanswered}) if unanswered else {}
    for scope, typed in unanswered:
        if scope in listening:
            with suppress(InvalidArgument, SecretDetected):
                text = intake.note("question", typed)
                key = digest(sorted({terms[0].key for terms in analyze_query(text)}) or text.casefold())
                await store.record_question(session, listening[scope], key, text)


async def keep_questions(db: Database, proof: Proof, scope: str, keep: bool) -> None:
    if not await store.listen_to_questions(db.session(proof), scope, keep):
        raise lifecycle.needs_decider(scope)


async def expire_questions(db: Database) -> None:
    """Deletes expired questions, until it is cancelled. A policy hides them until they are deleted."""
    while True:
        try:
            await store.expire_questions(db.session(None))
        except Exception as failure:
            log_failure("Erasing old questions", failure)
        await asyncio.sleep(_EXPIRY_S)
