"""Tells a form's own change from one that was made before it, which the memory service takes for a retry."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.types_pb2 import Author, Memory, Review
from cairn_core.errors import InvalidState
from cairn_portal.forms import already_done
from cairn_portal.visitor import Visit


@dataclass(frozen=True)
class Outcome:
    done: str  # names its notice
    event: str
    did: str
    holds: Callable[[Memory], bool] = lambda _: False  # of the served revision


APPROVED = Outcome("approved", "approved", "approved it", lambda m: m.trust == "approved" and not m.pending_revision)
WITHDRAWN = Outcome("withdrawn", "approval_withdrawn", "withdrew the approval", lambda m: m.trust != "approved")
RETIRED = Outcome("retired", "retired", "retired it", lambda m: m.status == "retired")
RESTORED = Outcome("restored", "restored", "restored it", lambda m: m.status == "active")
PINNED = Outcome("pinned", "pinned", "pinned it", lambda m: m.pinned)
UNPINNED = Outcome("unpinned", "unpinned", "unpinned it", lambda m: not m.pinned)
RESOLVED = Outcome("resolved", "flag_resolved", "resolved it")


def state_of(served: Memory) -> str:
    """What a decision on a memory's page rests on."""
    return f"{served.status} {served.trust} {served.revision} {served.pending_revision} {served.latest_revision}"


async def last_event(visit: Visit, memory_id: str, event_type: str) -> pb.Event | None:
    found = await visit.call(
        visit.services.memory.GetMemory, pb.GetMemoryRequest(id=memory_id, history=True, lean_history=True)
    )
    return next((event for event in reversed(found.events) if event.type == event_type), None)


def _is_own(visit: Visit, author: Author) -> bool:
    return (author.name, author.via) == (visit.caller.name, "browser")


def is_just_written(visit: Visit, memory: Memory) -> bool:
    """By the first sending of the form that has now found it."""
    age = datetime.now(UTC) - datetime.fromisoformat(memory.created_at)
    return _is_own(visit, memory.author) and memory.latest_revision == 1 and age < timedelta(minutes=1)


def _is_kept(typed: str, stored: str) -> bool:
    return typed.strip() in ("", stored.strip())


async def require_own_change(visit: Visit, memory: Memory, outcome: Outcome, reason: str) -> None:
    if not (event := await last_event(visit, memory.id, outcome.event)):
        raise InvalidState("That does not apply to this memory as it stands, so nothing was done.")
    if not _is_own(visit, event.actor) or not _is_kept(reason, memory.status_reason):
        raise already_done(event.actor.name, outcome.did)


def require_own_request(visit: Visit, review: Review, note: str) -> None:
    if review.state != "open":
        raise already_done(review.decided_by, f"{review.state} it")
    if not _is_own(visit, review.requested_by) or not _is_kept(note, review.note):
        raise already_done(review.requested_by.name, "asked for that")


def require_own_decision(visit: Visit, review: Review, reason: str) -> None:
    if review.decided_by != visit.caller.name or not _is_kept(reason, review.reason):
        raise already_done(review.decided_by, f"{review.state} this")
