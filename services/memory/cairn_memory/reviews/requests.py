"""Opening the review that a change needs. The caller holds the transaction and the scope's lock."""

from cairn_core.errors import InvalidState
from cairn_db.database import Transaction
from cairn_memory.notes.policy import lifecycle
from cairn_memory.notes.policy.lifecycle import State
from cairn_memory.notes.store import write_store
from cairn_memory.reviews import store
from cairn_runtime.rows import ReviewRow


def judges(review: ReviewRow, memory: State, revision: int) -> bool:
    """Whether approving the review approves this revision."""
    if review["action"] == "approve":
        return review["revision"] == revision
    return (review["successor_id"], review["successor_revision"]) == (str(memory.id), revision)


async def approval_review(tx: Transaction, memory: State, revision: int, note: str) -> ReviewRow:
    """Returns the open review that would approve this revision, and opens one if there is none."""
    lifecycle.require_reviewable(memory, revision)
    wanted = "approved" if revision == memory.approved_revision else "open"
    for review in await store.reviews_of(tx, memory.id):
        if review["state"] == wanted and judges(review, memory, revision):
            return await store.join_request(tx, review, note)
    if revision == memory.approved_revision:
        raise InvalidState(f"Revision {revision} is already approved.", status=memory.status)
    if waiting := await store.open_review_of(tx, memory.id):
        raise lifecycle.blocked_by_review(memory, waiting["action"])
    return await store.open_review(tx, memory, "approve", revision, note)


async def ask_along(tx: Transaction, memory: State, revision: int) -> tuple[ReviewRow | None, str]:
    """Handles a write's `request_review`. Returns the review, or why there is none. It never undoes the write."""
    if revision == memory.approved_revision:
        return None, "The same text is already approved, so no review was asked for."
    if revision != memory.head_revision:
        return None, "The memory was edited since, so no review was asked for."
    try:
        return await approval_review(tx, memory, revision, ""), ""
    except InvalidState as refusal:
        return None, f"It is stored, but no review was asked for. {refusal.message}"


async def end_or_ask(
    tx: Transaction, memory: State, expected: int, status: str, reason: str, successor: State | None, by_import: bool
) -> ReviewRow | None:
    """Retires or supersedes the memory. If that needs a maintainer, it opens a review instead, and returns it."""
    successor_id = successor.id if successor else None
    if (memory.status, memory.superseded_by, memory.latest_revision) == (status, successor_id, expected):
        return None  # a retry
    lifecycle.require_status(memory, "active")
    lifecycle.require_latest(memory, expected)
    if successor and successor.status != "active":
        raise InvalidState(f"The successor is {successor.status}; it must be active.", status=successor.status)
    if not memory.replacing_needs_review(successor):
        await write_store.set_status(tx, memory, status, reason, superseded_by=successor_id, by_import=by_import)
        return None
    action = "retire" if status == "retired" else "supersede"
    known = await store.reviews_of(tx, memory.id)
    waiting = [review for review in known if review["state"] == "open" and review["memory_id"] == str(memory.id)]
    for review in waiting:
        if (review["action"], review["successor_id"]) == (action, successor_id and str(successor_id)):
            return await store.join_request(tx, review, reason)
    for review in waiting:
        # What an import asked for earlier describes a file that is now gone.
        if not (by_import and await store.is_an_imports(tx, review) and await store.withdraw_request(tx, review)):
            raise lifecycle.blocked_by_review(memory, review["action"])
    return await store.open_review(tx, memory, action, memory.served_revision, reason, successor, by_import)
