"""The instance that most tests share. Its heavy background work runs only while a test waits for it."""

from contextlib import asynccontextmanager

import psycopg

from tests.support.clients import eventually
from tests.support.instance import Instance

_HOLDER = "00000000-0000-0000-0000-000000000000"


class SharedInstance(Instance):
    """It takes the turns of the scrub and of the embedder's worker for long texts, as a slow replica would."""

    def __init__(self, stack, *parts):
        super().__init__(stack, *parts)
        self._orgs, self._scrubbers = [], 0
        self._turns = stack.enter_context(psycopg.connect(self.database_url, autocommit=True))
        self._turns.execute("SELECT pg_advisory_lock(hashtext('cairn scrub'))")

    @asynccontextmanager
    async def scrubbing(self):
        """A scrub rewrites and locks every table, so none may outlast the test that wants it."""

        async def takes_turn():  # a statement that waited would hold a snapshot, and so hold up the scrub
            return self._turns.execute("SELECT pg_try_advisory_lock(hashtext('cairn scrub'))").fetchone()[0]

        self._scrubbers += 1
        try:
            if self._scrubbers == 1:
                self._turns.execute("DELETE FROM cairn.scrubs; SELECT pg_advisory_unlock_all()")
            yield
        finally:
            self._scrubbers -= 1
            if not self._scrubbers:
                await eventually(takes_turn, 600)

    async def admin(self, *arguments):
        if not {"purge", "scrub", "delete"} & set(arguments) or "--no-scrub" in arguments:
            return await super().admin(*arguments)
        async with self.scrubbing():
            return await super().admin(*arguments)

    async def org(self, name=None):
        self._orgs.append(org := await super().org(name))
        return org

    async def hold_long_texts(self, scope):
        await self.sql(
            f"INSERT INTO leases SELECT 'embedder:' || id, '{_HOLDER}', now() + '1 day' FROM scopes "
            "WHERE path = %(scope)s ON CONFLICT DO NOTHING",
            scope=scope,
        )

    async def release_long_texts(self):
        await self.sql(f"DELETE FROM leases WHERE holder = '{_HOLDER}'")

    async def skip_all_backlog(self):
        while self._orgs:
            if (org := self._orgs.pop()).name not in self._finished_orgs:
                await self.skip_backlog(org)
        await self.release_long_texts()
