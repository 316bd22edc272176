"""Claims, notes and runs. The database decides each change, and words its own refusals."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.lifecycle import not_found
from cairn_memory.notes.policy.replies import first_that_fit
from cairn_memory.notes.store.storage_cap import explained_when_full

_SQL = load_queries(__file__)
_MOST_CLAIMS = 50
_MOST_BRIEFED = 100  # so that a long backlog slows no brief


async def claim_task(session: Session, task_id: UUID | None, min_trust: str, lease: timedelta, request_id: str) -> Row:
    asked = {"id": task_id, "min_trust": min_trust, "lease": lease, "request_id": request_id}
    return dict(await session.value(_SQL["claim_task"], **asked))


async def report_task(
    session: Session, claim: UUID, state: str, note: str, exit_status: int | None, request_id: str
) -> Row:
    report = {"claim": claim, "state": state, "note": note, "exit_status": exit_status, "request_id": request_id}
    with explained_when_full():
        return dict(await session.value(_SQL["report_task"], **report))


async def reopen_task(session: Session, task_id: UUID, note: str) -> None:
    with explained_when_full():
        await session.rows(_SQL["reopen_task"], id=task_id, note=note)


async def import_task_outcome(session: Session, task_id: UUID, state: str, notes: Sequence[Row]) -> None:
    with explained_when_full():
        await session.rows(_SQL["import_task_outcome"], id=task_id, state=state, notes=json.dumps(notes))


async def accept_task(session: Session, task_id: UUID, revision: int) -> None:
    await session.rows(_SQL["accept_task"], id=task_id, revision=revision)


async def requested_run(session: Session, request_id: str) -> Row | None:
    run: Row | None = await session.value(_SQL["requested_run"], request_id=request_id)
    return run


async def due_schedules(session: Session, scope: str) -> list[Row]:
    return await session.rows(_SQL["due_schedules"], scope=scope)


async def begin_run(
    session: Session, due: Row, latest: datetime | None, following: datetime | None, lease: timedelta, request_id: str
) -> Row | None:
    times = {"latest": latest, "following": following, "lease": lease}
    run: Row | None = await session.value(_SQL["begin_run"], **due, **times, request_id=request_id)
    return run


async def take_refusals(session: Session) -> list[Row]:
    return await session.rows(_SQL["take_refusals"])


async def get_task(session: Session, task_id: UUID) -> Row:
    if not (row := await session.row(_SQL["get_task"], id=task_id, most_claims=_MOST_CLAIMS)):
        raise not_found("task")
    return row


async def list_tasks(session: Session, states: Sequence[str], limit: int, offset: int, **choices: bool) -> Row:
    (page,) = await session.rows(_SQL["list_tasks"], states=list(states), limit=limit, offset=offset, **choices)
    return page | {"results": first_that_fit(page["results"])}


async def brief_tasks(session: Session) -> Row:
    """Returns the fields of the gRPC message BriefTasksResponse."""
    rows = await session.rows(_SQL["brief_tasks"], most=_MOST_BRIEFED + 1)
    return {"results": rows[:_MOST_BRIEFED], "has_more": len(rows) > _MOST_BRIEFED}
