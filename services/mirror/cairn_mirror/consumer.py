"""Runs each mirror independently, so one stuck remote delays no other."""

from collections.abc import Mapping
from dataclasses import replace

from cairn_db.database import Database
from cairn_mirror import actions, store
from cairn_mirror.actions import Step
from cairn_mirror.settings import Settings
from cairn_runtime.events import Follower, HeldUp, Notice, Subscribe

_RETRY_CAP_S = 15.0
_GATHER_S = 0.2  # a burst of writes then costs one push, not one each


class MirrorConsumer:
    """Keeps its cursors in the mirror's own tables, and moves them with each push.

    So each event is committed exactly once.
    """

    def __init__(self, db: Database, settings: Settings, subscribe: Subscribe) -> None:
        self._db = db
        self._settings = settings
        self._subscribe = subscribe

    async def run(self) -> None:
        await Follower(
            self,
            self._subscribe,
            self._settings.sweep_s,
            route=self._route,
            lanes_at_once=None,
            gather_s=_GATHER_S,
            retry_cap_s=_RETRY_CAP_S,
        ).run()

    async def _route(self, noticed: Mapping[int, Notice]) -> list[Notice]:
        scopes = await store.mirrors_of_scopes(self._db.session(None), noticed)
        return [replace(noticed[scope_id], lane=mirror_id) for mirror_id, scope_id in scopes.items()]

    async def lagging(self) -> list[Notice]:
        due = await store.due_mirrors(self._db.session(None), self._settings.mirror_check_s)
        return [Notice(0, 0, lane=mirror_id) for mirror_id in due]

    async def advance(self, notice: Notice) -> bool:
        step = await actions.advance(self._db, self._settings, notice.key)
        if step is Step.HELD_UP:
            raise HeldUp
        return step is Step.IDLE
