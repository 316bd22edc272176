"""Which change a memory can take, and from whom."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from cairn_core.errors import Conflict, Forbidden, InvalidState, NotFound
from cairn_core.scopes import PERSONAL


@dataclass(frozen=True)
class Destination:
    scope_id: int
    scope: str
    role: str


@dataclass(frozen=True)
class State(Destination):
    """A locked memory, with the caller's role in its scope."""

    id: UUID
    status: str
    latest_revision: int
    head_revision: int
    approved_revision: int | None
    served_revision: int
    superseded_by: UUID | None
    promoted_to: UUID | None
    is_proposed: bool
    decides: bool
    read_only: bool
    is_pinned: bool = False

    @property
    def is_personal(self) -> bool:
        return self.scope == PERSONAL

    @property
    def ending_needs_review(self) -> bool:
        return self.approved_revision is not None and not self.decides

    def replacing_needs_review(self, successor: "State | None") -> bool:
        """Whether superseding needs a review. Only approved text replaces approved text, even for a maintainer."""
        is_unapproved = successor is not None and successor.approved_revision is None
        return self.ending_needs_review or (self.approved_revision is not None and is_unapproved)


def not_found(what: str = "memory") -> NotFound:
    """The error for both a missing and a hidden item, so that callers cannot tell them apart."""
    return NotFound(f"No such {what} is open to you. Check the id, or search for it again.")


def parse_id(typed: str, what: str = "memory") -> UUID:
    with suppress(ValueError):
        return UUID(typed.strip())
    raise not_found(what)


def require_writer(destination: Destination) -> None:
    if destination.role == "reader":
        raise Forbidden(f"You can read {destination.scope} but not write there.", needs="writer")


def needs_decider(scope: str) -> Forbidden:
    return Forbidden(f"Only a maintainer of {scope}, signed in to the portal, can do this.", needs="maintainer")


def require_decider(memory: State) -> None:
    if not memory.decides:
        raise needs_decider(memory.scope)


def require_status(memory: State, *allowed: str) -> None:
    if memory.status not in allowed:
        successor = memory.superseded_by or memory.promoted_to
        advice = f" Work on {successor} instead." if successor else ""
        if memory.status == "rejected":
            advice = " Edit it to propose it again."
        raise InvalidState(f"This memory is {memory.status}, so that is not possible.{advice}", status=memory.status)


def require_latest(memory: State, revision: int) -> None:
    if revision != memory.latest_revision:
        raise Conflict(
            f"The newest revision is {memory.latest_revision}, not {revision}. Read it, and try again with its number.",
            current_revision=memory.latest_revision,
        )


def require_reviewable(memory: State, revision: int) -> None:
    if memory.is_personal:
        raise InvalidState(
            "A personal memory has no reviews. Share it first, with memory_promote and a scope.", status=memory.status
        )
    require_status(memory, "active")
    if memory.approved_revision is None and revision == memory.head_revision:
        return  # which need not be the newest, after a rejected edit and a withdrawn approval
    require_latest(memory, revision)
    if revision != memory.head_revision:
        raise InvalidState(f"Revision {revision} was rejected. Propose another edit.", status=memory.status)


def require_promotable(memory: State, revision: int) -> None:
    require_status(memory, "active")
    if revision != memory.approved_revision:  # which need not be the newest, after a rejected edit
        require_latest(memory, revision)
    if "/" not in memory.scope:
        raise InvalidState(f"{memory.scope} is the top scope, so there is nowhere to promote to.", status=memory.status)
    if not revision == memory.approved_revision == memory.head_revision:
        raise InvalidState("Only an approved revision with no edit pending can be promoted.", status=memory.status)


def blocked_by_review(memory: State, action: str) -> InvalidState:
    return InvalidState(
        f"A review to {action} this memory is open. A maintainer must decide it first.", status=memory.status
    )


def require_pinnable(memory: State, revision: int) -> None:
    require_status(memory, "active")
    if memory.approved_revision is None:
        raise InvalidState("Only an approved memory can be pinned.", status=memory.status)
    if revision != memory.approved_revision:
        raise Conflict(
            f"The approved revision is now {memory.approved_revision}, so its pin was not changed.",
            current_revision=memory.latest_revision,
        )
