"""Tells a form that was sent twice from one whose change someone else has made. A service takes both for a retry."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.types_pb2 import Author, Memory, Review
from cairn_core.errors import CairnError, InvalidState
from cairn_portal.forms import already_done
from cairn_portal.pages.memories.lookups import get_history
from cairn_portal.visitor import Visit

_SECOND_SENDING = timedelta(minutes=1)
_NEWEST_ROWS = 200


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
ENABLED = Outcome("enabled", "enabled", "confirmed it", lambda m: m.enabled)
RESOLVED = Outcome("resolved", "flag_resolved", "resolved it")


def state_of(served: Memory) -> str:
    """The state that a memory's page was drawn from. Its forms send this back, to detect a change since."""
    return f"{served.status} {served.trust} {served.revision} {served.pending_revision} {served.latest_revision}"


async def last_event(visit: Visit, memory_id: str, event_type: str) -> pb.Event | None:
    found = await get_history(visit, memory_id)
    return next((event for event in reversed(found.events) if event.type == event_type), None)


def _is_own(visit: Visit, author: Author) -> bool:
    return (author.name, author.via) == (visit.caller.name, "browser")


def _is_recent(moment: str) -> bool:
    return datetime.now(UTC) - datetime.fromisoformat(moment) < _SECOND_SENDING


def is_just_written(visit: Visit, memory: Memory) -> bool:
    """Whether this visitor created it a moment ago, which means that the form was sent twice."""
    return _is_own(visit, memory.author) and memory.latest_revision == 1 and _is_recent(memory.created_at)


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


async def require_own_doing(
    visit: Visit,
    action: str,
    target: str,
    did: str,
    scope: str = "",
    otherwise: CairnError | None = None,
    **details: str,
) -> None:
    """For a change that is already made. Raises unless the audit log shows that this visitor just made it."""
    asked = pb.ListAuditRequest(action=action, target=target, scope=scope, limit=_NEWEST_ROWS)
    for entry in (await visit.call(visit.services.memory.ListAudit, asked)).entries:
        if scope in ("", entry.scope) and details.items() <= dict(entry.details).items():
            if _is_own(visit, entry.actor) and _is_recent(entry.at):
                return
            raise already_done(entry.actor.name, did)
    raise otherwise or InvalidState("That was so already. Your form changed nothing.")
