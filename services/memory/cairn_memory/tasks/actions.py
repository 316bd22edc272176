"""Running schedules: the occurrences are worked out here, and the database decides whether one runs."""

import asyncio
from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from cairn_db.database import Database, Row, Session
from cairn_memory.notes.policy.schedules import parse_schedule
from cairn_memory.tasks import store
from cairn_runtime.events import log_failure

_SWEEP_S = 60
_MOST_WAITING = 100


def _around(text: str, now: datetime) -> tuple[datetime | None, datetime | None]:
    schedule = parse_schedule(text)
    return schedule.latest(now), schedule.following(now)


async def _begin_run(session: Session, due: Row, lease: timedelta, request_id: str) -> Row | None:
    latest, following = await asyncio.to_thread(_around, due["schedule"], due["moment"])
    return await store.begin_run(session, due, latest, following, lease, request_id)


async def claim_run(session: Session, scope: str, skip: Collection[str], lease: timedelta, request_id: str) -> Row:
    """Returns the fields of the gRPC message ClaimRunResponse."""
    if run := await store.requested_run(session, request_id):
        return {"run": run}
    waiting = []
    for due in await store.due_schedules(session, scope):
        if due["obstacle"] not in ("", "creator_left"):
            waiting.append({"id": str(due["id"]), "reason": due["obstacle"]})
        elif str(due["id"]) not in skip and (run := await _begin_run(session, due, lease, request_id)):
            return {"run": run}
    return {"refused": await store.take_refusals(session), "waiting": waiting[:_MOST_WAITING]}


async def get_task(session: Session, task_id: UUID) -> Row:
    """Returns the fields of the gRPC message GetTaskResponse. If an occurrence is due, `next_run_at` is in the past."""
    row = await store.get_task(session, task_id)
    task: Row = row["task"]
    if row["schedule"] and task["card"]["obstacle"] != "ended":
        latest, following = await asyncio.to_thread(_around, row["schedule"], row["moment"])
        is_due = latest and (not row["last_occurrence"] or latest > row["last_occurrence"])
        if upcoming := latest if is_due else following:
            task["next_run_at"] = f"{upcoming:%Y-%m-%dT%H:%M:%SZ}"
    return task


async def refuse_runs(db: Database) -> None:
    """Records as refused the due runs of creators who have left. Their runners may never call again."""
    session = db.session(None)
    for due in await store.due_schedules(session, ""):
        await _begin_run(session, due, timedelta(), "")


async def keep_refusing_runs(db: Database) -> None:
    """Calls `refuse_runs` every minute, until it is cancelled."""
    while True:
        await asyncio.sleep(_SWEEP_S)
        try:
            await refuse_runs(db)
        except Exception as failure:
            log_failure("Recording refused runs", failure)
