"""Moves one mirror forward by one push.

A push is recorded before it is sent, and the remote moves `main` only if it is still at the push's starting commit. So
of several pushes from one commit, at most one arrives, and whoever next reads the branch can tell which. That holds
after a crash at any point, and with any number of replicas.
"""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from enum import Enum, auto

from cairn_core.scopes import scope_folder
from cairn_db.consumers import add_dead_letter, drop_dead_letter
from cairn_db.database import Database
from cairn_mirror import policy, store
from cairn_mirror.commits import Commits
from cairn_mirror.policy import Cursor, Event, Mirror
from cairn_mirror.remotes.connect import RemoteFailed, at_remote
from cairn_mirror.settings import Settings

_BATCH_EVENTS = 200
_PACED_BATCH_EVENTS = 1000  # where pushes are few

log = logging.getLogger(__name__)


class Step(Enum):
    MOVED = auto()
    IDLE = auto()
    HELD_UP = auto()


async def advance(db: Database, settings: Settings, mirror_id: int) -> Step:
    if not (mirror := await store.find_mirror(db.session(None), mirror_id)):
        return Step.IDLE
    try:
        if (base := mirror.head) is None:
            return await _adopt_branch(db, settings, mirror)
        if not mirror.remote.startswith("/"):  # what is written meanwhile joins the push
            await asyncio.sleep(policy.push_wait_s(mirror.pushed_s_ago, settings.mirror_pushes_a_minute))
        if mirror.unseen_s >= settings.mirror_check_s:
            mirror = replace(mirror, is_in_doubt=True)
        if mirror.is_in_doubt:
            found = await at_remote(mirror, settings, lambda remote: remote.head())
            if found != mirror.head:
                return await _settle(db, mirror, found)
        return await _push_batch(db, settings, mirror, base)
    except RemoteFailed as failure:
        if await store.record_failure(db.session(None), mirror, str(failure), is_stopped=False):
            log.warning("The mirror to %s will retry: %s", mirror.remote, failure)
        return Step.HELD_UP


async def _adopt_branch(db: Database, settings: Settings, mirror: Mirror) -> Step:
    """Starts a new or resumed mirror from the branch as it is.

    Others may have committed on top of one of Cairn's pushes.
    """
    unsettled = await store.push_heads(db.session(None), mirror)
    snapshot = await at_remote(mirror, settings, lambda remote: remote.snapshot(settings.mirror_dir, unsettled))
    async with db.transaction(None) as tx:
        if await store.lock_mirror(tx, mirror):
            for head in snapshot.reached:
                await store.apply_push(tx, mirror, head)
            await store.replace_trees(tx, mirror, snapshot.trees)
            await store.move_head(tx, mirror, snapshot.head, was_pushed=False)
    return Step.MOVED


def _build(
    base: str,
    trees: Mapping[str, bytes],
    files: Mapping[str, bytes],
    deleted: Sequence[Cursor],
    events: Sequence[Event],
) -> tuple[Commits, list[tuple[Event, str]]]:
    """Builds the commits.

    Also returns the events that failed, each with its cause. A purge that fails raises instead.
    """
    commits, failed = Commits(base, trees, files), []
    for cursor in deleted:
        commits.remove_scope(cursor.scope, datetime.now(UTC))
    for event in events:
        try:
            commits.add_event(event)
        except Exception as failure:
            if event.type == "purged":
                raise
            failed.append((event, type(failure).__name__))
    return commits, failed


async def _push_batch(db: Database, settings: Settings, mirror: Mirror, base: str) -> Step:
    session, consumer = db.session(None), f"mirror:{mirror.id}"
    limit = _BATCH_EVENTS if mirror.remote.startswith("/") else _PACED_BATCH_EVENTS
    deleted, events = await store.next_events(session, mirror, limit)
    events = policy.for_one_push(events)
    cursors = [*deleted, *{e.scope_id: Cursor(e.scope_id, e.scope, e.seq) for e in events}.values()]
    if not cursors:
        if mirror.is_in_doubt:
            await store.mark_idle(session, mirror)
        return Step.IDLE

    changes = list({(event.scope_id, event.seq): event for event in events if event.is_commit}.values())
    touched = {*map(policy.memory_folder, changes), *(scope_folder(cursor.scope) for cursor in deleted)}
    trees = await store.trees(session, mirror, {above for f in touched for above in policy.folders_down_to(f)})
    files = await store.file_bytes(session, changes)
    commits, failed = await asyncio.to_thread(_build, base, trees, files, deleted, changes)
    for event, error in failed:
        await add_dead_letter(session, consumer, event.scope_id, event.replays or event.seq, error)
    step = await _push(db, settings, mirror, commits, cursors)
    if step is not Step.HELD_UP:
        for event in events:
            if event.replays and all(event is not each for each, _ in failed):
                await drop_dead_letter(session, consumer, event.scope_id, event.replays)
    return step


async def _push(db: Database, settings: Settings, mirror: Mirror, commits: Commits, cursors: Sequence[Cursor]) -> Step:
    base = mirror.head or ""
    async with db.transaction(None) as tx:
        if not await store.lock_mirror(tx, mirror):
            return Step.MOVED
        if commits.head == base:
            await store.move_cursors(tx, mirror, cursors)
            return Step.MOVED
        await store.record_push(tx, mirror, commits.head, cursors, commits.changed_trees)
    objects = list(commits.objects.values())
    found = await at_remote(mirror, settings, lambda remote: remote.push(base, commits.head, objects))
    return await _settle(db, mirror, found)


async def _settle(db: Database, mirror: Mirror, found: str) -> Step:
    """Handles a branch that has moved. A recorded push is applied, and anyone else's change stops the mirror."""
    async with db.transaction(None) as tx:
        if not await store.lock_mirror(tx, mirror):
            return Step.MOVED
        if await store.apply_push(tx, mirror, found):
            await store.move_head(tx, mirror, found, was_pushed=True)
            return Step.MOVED
        reason = (
            f"Someone else changed `main`: it is at {found[:12] or 'no commit'}, and Cairn left it at "
            f"{(mirror.head or '')[:12] or 'no commit'}. Put it back, or go on from there with "
            "`cairn admin mirror resume`."
        )
        if await store.record_failure(tx, mirror, reason, is_stopped=True):
            log.warning("The mirror to %s has stopped. %s", mirror.remote, reason)
    return Step.HELD_UP
